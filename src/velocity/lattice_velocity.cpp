#include "velocity/lattice_velocity.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "model/piecewise.hpp"

namespace mirrorflow {
namespace {

constexpr int stencil = Lattice::stencil;

/// max |f⁽⁹⁾| from differences of the slope, over max |f′| for |z| ≤ 2. It is infinite if the
/// differences are largest far out, where they may go on growing.
double ninth_derivative(const Piecewise& f) {
  constexpr double step = 1.0 / 32;
  constexpr int reach = 2048;  // in steps
  std::vector<double> differences;
  double slope = 0;
  for (int k = -reach; k <= reach; ++k) {
    differences.push_back(f.exact(k * step).slope);
    if (std::abs(k * step) <= 2) slope = std::max(slope, std::abs(differences.back()));
  }
  for (int order = 0; order < stencil; ++order) {
    std::adjacent_difference(differences.begin(), differences.end(), differences.begin());
    differences.erase(differences.begin());
  }
  if (!std::isfinite(std::reduce(differences.begin(), differences.end()))) return HUGE_VAL;
  const auto peak = std::ranges::max_element(differences, {}, [](double x) { return std::abs(x); });
  if (std::abs(peak - differences.begin() - reach) > reach / 2 || slope == 0) return HUGE_VAL;
  return std::abs(*peak) / std::pow(step, stencil) / slope;
}

double ninth_derivative(const UnitForm& form);

/// Differences fall a little short of a derivative. An estimate just below a built-in activation's
/// bound gets that one, so that twins are summed on the same lattice.
double rounded_up(double estimate) {
  for (const Activation f :
       {Activation::erf, Activation::tanh, Activation::sigmoid, Activation::softplus}) {
    const double known = ninth_derivative(UnitForm{.activation = f});
    if (estimate <= known && known <= 1.1 * estimate) return known;
  }
  return 1.1 * estimate;
}

/// max |f⁽⁹⁾| / max |f′|, rounded up. It is infinite at a kink.
double ninth_derivative(const UnitForm& form) {
  switch (form.activation) {
    case Activation::erf:
      return 1680;
    case Activation::tanh:
      return 7936;
    case Activation::sigmoid:
      return 31;
    case Activation::softplus:
      return 2.5;
    case Activation::linear:
      return 0;
    case Activation::formula:
      if (!form.smooth) break;
      return rounded_up(ninth_derivative(*form.formula));
    case Activation::relu:
      break;
  }
  return HUGE_VAL;
}

/// The least and the greatest value, or −∞ and ∞ if one is not finite.
std::array<double, 2> finite_range(std::span<const double> values) {
  std::array range{HUGE_VAL, -HUGE_VAL};
  bool finite = true;
  for (const double x : values) {
    range = {std::min(range[0], x), std::max(range[1], x)};
    finite &= std::isfinite(x);
  }
  return finite ? range : std::array{-HUGE_VAL, HUGE_VAL};
}

/// Row `d` of Φ's Hessian is minus the gradient of that component of the velocity.
void add_hessian_row(int d, const Points& slopes, Curvature& curvature) {
  const std::size_t count = slopes.size();
  const double* own = slopes.axis(d);
  const bool apart = curvature.has_diagonal();
  const double factor = apart ? 1 : curvature.entry(curvature.metric.diagonal, d, 0);
  double* sums = apart ? curvature.diagonal.axis(d) : curvature.rest.data();
  for (std::size_t k = 0; k < count; ++k) sums[k] -= factor * own[k];
  for (const Points& direction : curvature.metric.directions) {
    for (int j = 0; j < slopes.dimension(); ++j) {
      const double* other = slopes.axis(j);
      for (std::size_t k = 0; k < count; ++k) {
        curvature.rest[k] -= curvature.metric.factor * curvature.entry(direction, d, k) *
                             curvature.entry(direction, j, k) * other[k];
      }
    }
  }
}

}  // namespace

std::optional<LatticeVelocity> LatticeVelocity::of(const Unit& unit, const Loss& loss,
                                                   const Samples& examples, double tolerance) {
  const std::optional<UnitForm> form = form_of(unit);
  if (!form || form->width || form->outputs > 1 || form->weights() > Lattice::most_dimensions ||
      std::isinf(ninth_derivative(*form))) {
    return std::nullopt;
  }
  return LatticeVelocity(*form, loss, examples, tolerance);
}

/// Between the middle two of eight nodes, Lagrange's remainder is at most (105/16)² h⁸ |g⁽⁸⁾| / 8!.
LatticeVelocity::LatticeVelocity(const UnitForm& form, const Loss& loss, const Samples& examples,
                                 double tolerance)
    : form_(form), loss_(&loss), examples_(&examples), tolerance_(tolerance), table_(form) {
  constexpr double remainder = 1.07e-3;
  const double derivative = ninth_derivative(form);
  for (std::size_t d = 0; d < form.inputs + (form.bias ? 1 : 0); ++d) {
    double eighth_power = d == form.inputs ? 1 : 0;  // of the input, in the mean
    for (std::size_t q = 0; q < examples.size() && d < form.inputs; ++q)
      eighth_power += examples.weights[q] * std::pow(examples.x(q)[d], stencil);
    const double bound = remainder * derivative * eighth_power;
    spacing_.push_back(std::pow(tolerance / bound, 1.0 / stencil));
  }
}

std::optional<Lattice> LatticeVelocity::lattice_round(const Points& thetas, double most_nodes,
                                                      const Communicator& ranks) const {
  const int size = static_cast<int>(spacing_.size());
  std::vector<double> reach;
  for (int d = 0; d < size; ++d) {
    const auto [lowest, highest] = finite_range({thetas.axis(d), thetas.size()});
    reach.insert(reach.end(), {-lowest, highest});
  }
  ranks.max(reach);
  Lattice lattice{size};
  double nodes = 1;
  for (int d = 0; d < size; ++d) {
    const double largest = std::max(reach[2 * d], reach[2 * d + 1]);
    if (!std::isnormal(largest)) return std::nullopt;
    // A power of 2, so that rounding in the points does not move the nodes.
    const double spacing = std::min(spacing_[d], std::ldexp(2.0, std::ilogb(largest)));
    nodes *= lattice.cover(d, -reach[2 * d], reach[2 * d + 1], spacing);
    if (!(nodes <= most_nodes)) return std::nullopt;
  }
  return lattice;
}

/// A node always belongs to the same rank as its opposite, and that rank keeps their row.
void LatticeVelocity::find_used_nodes(const Lattice& lattice, const Points& thetas,
                                      const Communicator& ranks) {
  std::vector<unsigned char> marks(lattice.size());
  mark_stencils(lattice, thetas, marks);
  if (ranks.size() > 1) {
    MPI_Allreduce(MPI_IN_PLACE, marks.data(), static_cast<int>(marks.size()), MPI_UNSIGNED_CHAR,
                  MPI_BOR, ranks.handle());
  }
  used_.clear();
  mine_.clear();
  my_nodes_.clear();
  const auto owners = static_cast<unsigned>(ranks.size());
  const auto me = static_cast<unsigned>(ranks.rank());
  const auto index = [&](int d, long k) { return static_cast<int>(lattice.first[d] + k); };
  const long length = lattice.counts[0];
  for (long row = 0; row < lattice.counts[1] * lattice.counts[2]; ++row) {
    const unsigned char* begin = &marks[row * length];
    NodeTable::Node node{0, index(1, row % lattice.counts[1]), index(2, row / lattice.counts[1])};
    for (const unsigned char* at = begin; (at = static_cast<const unsigned char*>(std::memchr(
                                               at, 1, begin + length - at))) != nullptr;) {
      for (; at < begin + length && *at != 0; ++at) {
        node[0] = index(0, at - begin);
        if (static_cast<unsigned>(std::abs(node[0] + 61 * node[1] + 3727 * node[2])) % owners ==
            me) {
          mine_.push_back(used_.size());
          my_nodes_.push_back(node);
        }
        used_.push_back(at - marks.data());
      }
    }
  }
}

/// All the examples at once if the table then has room for the other sets' nodes too, and otherwise
/// a few at a time. Where the points are narrow beside the activation's bends, the velocity may be
/// a small difference of its terms, and needs double precision.
NodeTable::Layout LatticeVelocity::layout_for(const Lattice& lattice) const {
  const bool wide = std::equal(spacing_.begin(), spacing_.end(), lattice.spacing.begin());
  NodeTable::Layout layout{lattice.spacing, 0, examples_->size(), wide && tolerance_ >= 1e-7};
  if (3 * used_.size() * layout.row_bytes() <= NodeTable::most_bytes) return layout;
  layout.count = widest_vector;
  layout.count *=
      std::min<std::size_t>(NodeTable::most_bytes / (used_.size() * layout.row_bytes()), 16);
  return layout;
}

std::vector<double> LatticeVelocity::my_node_masses(const Lattice& lattice, const Points& thetas,
                                                    std::span<const double> masses,
                                                    const Communicator& ranks) {
  std::vector<double> amounts(masses.begin(), masses.end());
  for (std::size_t k = 0; k < amounts.size() && form_.amplitude; ++k)
    amounts[k] *= thetas.axis(lattice.dimension)[k];
  for (const std::size_t place : used_) on_lattice_[place] = 0;
  spread_to_lattice(lattice, thetas, amounts, on_lattice_);
  amounts.clear();
  for (const std::size_t place : used_) amounts.push_back(form_.scale * on_lattice_[place]);
  ranks.sum(amounts);
  for (std::size_t k = 0; k < mine_.size(); ++k) amounts[k] = amounts[mine_[k]];
  amounts.resize(mine_.size());
  return amounts;
}

/// The velocity at the used nodes, one coordinate after the other, for an amplitude of 1.
std::vector<double> LatticeVelocity::node_sums(NodeTable::Layout layout,
                                               std::span<const double> node_masses,
                                               const Communicator& ranks,
                                               std::vector<double>& predictions) {
  const Samples& examples = *examples_;
  const bool own = predictions.empty();
  std::vector<double> sums(form_.parameters() * used_.size());
  for (; layout.first < examples.size(); layout.first += layout.count) {
    layout.count = std::min(layout.count, examples.size() - layout.first);
    table_.select(examples, layout, my_nodes_);
    if (own) {
      std::vector<double> part = table_.integrate(node_masses);
      ranks.sum(part);
      predictions.insert(predictions.end(), part.begin(), part.end());
    }
    std::vector<double> coefficients;
    for (std::size_t q = layout.first; q < layout.first + layout.count; ++q) {
      coefficients.push_back(-form_.scale * examples.weights[q] *
                             loss_->derivative(examples.labels[q], predictions[q]));
    }
    const std::vector<double> part = table_.combine(coefficients);
    for (std::size_t d = 0; d < form_.parameters(); ++d) {
      for (std::size_t k = 0; k < mine_.size(); ++k)
        sums[d * used_.size() + mine_[k]] += part[d * mine_.size() + k];
    }
  }
  ranks.sum(sums);
  return sums;
}

/// With an amplitude a, the velocity of the weights is a G(w), and that of a has the gradient G.
void LatticeVelocity::interpolate(const Lattice& lattice, std::span<const double> sums,
                                  const Points& thetas, Points& velocities, Curvature* curvature) {
  const int size = thetas.dimension();
  const int weights = lattice.dimension;
  const std::size_t count = thetas.size();
  for (int d = 0; d < size; ++d) {
    for (std::size_t k = 0; k < used_.size(); ++k)
      on_lattice_[d * lattice.size() + used_[k]] = sums[d * used_.size() + k];
  }
  Points values(count, size);
  std::vector<Points> slopes(curvature != nullptr ? size : 0);
  for (Points& row : slopes) row = Points(count, size);
  interpolate_lattice(lattice, on_lattice_.data(), thetas, values, slopes);
  const auto amplify = [&](double* entries) {
    const double* amplitudes = thetas.axis(weights);
    for (std::size_t k = 0; k < count; ++k) entries[k] *= amplitudes[k];
  };
  for (int d = 0; d < weights && form_.amplitude; ++d) {
    if (curvature != nullptr) {
      for (int j = 0; j < weights; ++j) amplify(slopes[d].axis(j));
      std::copy_n(values.axis(d), count, slopes[d].axis(weights));
    }
    amplify(values.axis(d));
  }
  for (std::size_t e = 0; e < values.coordinates.size(); ++e)
    velocities.coordinates[e] += values.coordinates[e];
  for (int d = 0; d < size && curvature != nullptr && count > 0; ++d)
    add_hessian_row(d, slopes[d], *curvature);
}

bool LatticeVelocity::add(const Points& thetas, std::span<const double> masses, std::size_t total,
                          const Communicator& ranks, std::vector<double>& predictions,
                          Points& velocities, Curvature* curvature, double direct_cost) {
  // Costs are in units of one point and one example of the direct sum in double precision.
  const auto examples = static_cast<double>(examples_->size());
  const double a_point = std::array{6.0, 16.0, 120.0}.at(spacing_.size() - 1);
  const double a_kept_node = 0.12 * examples + 10;
  const double a_new_node = 2 * examples;
  const double an_idle_node = 0.05;
  double left = static_cast<double>(total) * (0.8 * direct_cost * examples - a_point);
  if (left < a_kept_node * std::pow(stencil + 1, spacing_.size())) return false;

  const std::optional<Lattice> lattice =
      lattice_round(thetas, std::min(left / 2 / an_idle_node, 4e6), ranks);
  if (!lattice) return false;
  left -= an_idle_node * static_cast<double>(lattice->size());
  find_used_nodes(*lattice, thetas, ranks);
  const NodeTable::Layout layout = layout_for(*lattice);
  const double a_node = layout.count >= examples_->size() ? a_kept_node : a_new_node;
  if (layout.count == 0 || left < a_node * static_cast<double>(used_.size())) return false;

  on_lattice_.resize(std::max(on_lattice_.size(), thetas.dimension() * lattice->size()));
  std::vector<double> node_masses;
  if (predictions.empty()) node_masses = my_node_masses(*lattice, thetas, masses, ranks);
  interpolate(*lattice, node_sums(layout, node_masses, ranks, predictions), thetas, velocities,
              curvature);
  return true;
}

}  // namespace mirrorflow
