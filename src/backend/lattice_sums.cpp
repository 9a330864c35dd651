#include "backend/lattice_sums.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "backend/backend_passes.hpp"
#include "core/array_sums.hpp"
#include "model/piecewise.hpp"

namespace mirrorflow {
namespace {

constexpr int stencil = Lattice::stencil;
constexpr double most_nodes = 4e6;
// The nanoseconds of a node with one example: from the table, and if that has no room for it.
constexpr double a_kept_term = 0.08;
constexpr double a_new_term = 1.6;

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

/// Row `d` of Φ's Hessian is minus the gradient of that component of the velocity.
void add_hessian_row(int d, const Points& slopes, Curvature& curvature) {
  const std::size_t count = slopes.size();
  curvature.add_diagonal(d, -1, slopes.axis(d));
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

std::unique_ptr<LatticeSums> LatticeSums::of(const Unit& unit, const Samples& examples,
                                             double tolerance, const Workload& workload, int rank,
                                             const Cost& rival) {
  const std::optional<UnitForm> form = form_of(unit);
  if (!form || form->width || form->outputs > 1 || form->weights() > Lattice::most_dimensions)
    return nullptr;
  std::unique_ptr<LatticeSums> sums(new LatticeSums(*form, examples, workload, rank, rival));
  const double fewest = std::pow(stencil + 1, form->weights());
  if (!sums->beats_rival(sums->cost_of(fewest, fewest, a_kept_term))) return nullptr;
  const double derivative = ninth_derivative(*form);
  if (std::isinf(derivative)) return nullptr;
  sums->set_spacing(derivative, tolerance);
  return sums;
}

LatticeSums::LatticeSums(UnitForm form, const Samples& examples, const Workload& workload, int rank,
                         const Cost& rival)
    : form_(std::move(form)),
      examples_(examples),
      workload_(workload),
      rank_(rank),
      rival_(rival),
      table_(form_),
      lattice_{static_cast<int>(form_.weights())} {}

/// Between the middle two of eight nodes, Lagrange's remainder is at most (105/16)² h⁸ |g⁽⁸⁾| / 8!.
void LatticeSums::set_spacing(double derivative, double tolerance) {
  constexpr double remainder = 1.07e-3;
  for (std::size_t d = 0; d < form_.weights(); ++d) {
    double eighth_power = d == form_.inputs ? 1 : 0;  // of the input, in the mean
    for (std::size_t q = 0; q < examples_.size() && d < form_.inputs; ++q)
      eighth_power += examples_.weights[q] * std::pow(examples_.x(q)[d], stencil);
    const double bound = remainder * derivative * eighth_power;
    spacing_.push_back(std::pow(tolerance / bound, 1.0 / stencil));
  }
  may_round_ = tolerance >= 1e-7;
}

Cost LatticeSums::cost_of(double nodes, double used, double a_term) const {
  const auto rows = static_cast<double>(examples_.size());
  return {.a_point = std::array{7.0, 19.0, 105.0}.at(lattice_.dimension - 1),
          .a_row = 4 + used * a_term + (0.07 * nodes + 10 * used) / rows,
          .curved = 1.3};
}

Cost LatticeSums::usual_cost() const {
  const double nodes = std::pow(40, lattice_.dimension);
  return cost_of(nodes, nodes, a_kept_term);
}

/// By a margin, which pays for filling the table.
bool LatticeSums::beats_rival(const Cost& own) const {
  return own.seconds(workload_.rows, workload_.points, true) <
         0.8 * rival_.seconds(workload_.rows, workload_.points, true);
}

std::vector<double> LatticeSums::reach_of(const Points& thetas) const {
  const passes::Range weights{Device::cpu, thetas.size(), lattice_.dimension};
  std::vector<double> reach = for_all<passes::signed_reach>(weights, -1, thetas);
  std::ranges::copy(for_all<passes::signed_reach>(weights, 1, thetas), std::back_inserter(reach));
  return reach;
}

std::span<unsigned char> LatticeSums::mark_nodes(std::span<const double> reach,
                                                 const Points& thetas) {
  double nodes = 1;
  for (int d = 0; d < lattice_.dimension; ++d) {
    const double highest = reach[lattice_.dimension + d];
    const double largest = std::max(reach[d], highest);
    if (!std::isnormal(largest)) return {};
    // A power of 2, so that rounding in the points does not move the nodes.
    const double spacing = std::min(spacing_[d], std::ldexp(2.0, std::ilogb(largest)));
    nodes *= lattice_.cover(d, -reach[d], highest, spacing);
  }
  if (!(nodes <= most_nodes) || !beats_rival(cost_of(2 * nodes, 0, 0))) return {};
  marks_.assign(lattice_.size(), 0);
  mark_stencils(lattice_, thetas, marks_);
  return marks_;
}

bool LatticeSums::select_nodes() {
  find_used_nodes();
  choose_layout();
  const double a_term =
      layout_.count < examples_.size() ? a_new_term : (layout_.single ? 1 : 2) * a_kept_term;
  cost = cost_of(lattice_.size(), used_.size(), a_term);
  return layout_.count > 0 && beats_rival(cost);
}

/// A node always belongs to the same rank as its opposite, and that rank keeps their row.
void LatticeSums::find_used_nodes() {
  used_.clear();
  mine_.clear();
  my_nodes_.clear();
  const auto owners = static_cast<unsigned>(workload_.ranks);
  const auto me = static_cast<unsigned>(rank_);
  const auto index = [&](int d, long k) { return static_cast<int>(lattice_.first[d] + k); };
  const long length = lattice_.counts[0];
  for (long row = 0; row < lattice_.counts[1] * lattice_.counts[2]; ++row) {
    const unsigned char* begin = &marks_[row * length];
    NodeTable::Node node{0, index(1, row % lattice_.counts[1]), index(2, row / lattice_.counts[1])};
    for (const unsigned char* at = begin; (at = static_cast<const unsigned char*>(std::memchr(
                                               at, 1, begin + length - at))) != nullptr;) {
      for (; at < begin + length && *at != 0; ++at) {
        node[0] = index(0, at - begin);
        if (static_cast<unsigned>(std::abs(node[0] + 61 * node[1] + 3727 * node[2])) % owners ==
            me) {
          mine_.push_back(used_.size());
          my_nodes_.push_back(node);
        }
        used_.push_back(at - marks_.data());
      }
    }
  }
}

/// All the examples at once if the table then has room for the other sets' nodes too, and otherwise
/// a few at a time. Where the points are narrow beside the activation's bends, the velocity may be
/// a small difference of its terms, and needs double precision.
void LatticeSums::choose_layout() {
  const bool wide = std::equal(spacing_.begin(), spacing_.end(), lattice_.spacing.begin());
  layout_ = {lattice_.spacing, 0, examples_.size(), wide && may_round_};
  if (3 * used_.size() * layout_.row_bytes() <= NodeTable::most_bytes) return;
  layout_.count = widest_vector;
  layout_.count *=
      std::min<std::size_t>(NodeTable::most_bytes / (used_.size() * layout_.row_bytes()), 16);
}

void LatticeSums::prepare() {
  on_lattice_.resize(std::max(on_lattice_.size(), thetas_->dimension() * lattice_.size()));
  for (const std::size_t place : used_) on_lattice_[place] = 0;
  std::vector<double> amounts(form_.amplitude ? masses_.size() : 0);
  std::transform(masses_.data(), masses_.data() + amounts.size(), thetas_->axis(lattice_.dimension),
                 amounts.begin(), std::multiplies());
  if (!masses_.empty())
    spread_to_lattice(lattice_, *thetas_, form_.amplitude ? amounts : masses_, on_lattice_);
  node_masses_.clear();
  for (const std::size_t place : used_) node_masses_.push_back(form_.scale * on_lattice_[place]);
  node_velocities_.assign(form_.parameters() * used_.size(), 0);
  rows_done_ = 0;
}

void LatticeSums::predict(Inputs block, std::span<double> sums, bool /*keep*/) {
  table_.select(examples_, {layout_.spacing, rows_done_, block.size(), layout_.single}, my_nodes_);
  rows_done_ += block.size();
  std::vector<double> masses(mine_.size());
  for (std::size_t k = 0; k < mine_.size(); ++k) masses[k] = node_masses_[mine_[k]];
  const bool massless = std::ranges::all_of(masses, [](double mass) { return mass == 0; });
  std::ranges::copy(massless ? std::vector<double>(sums.size()) : table_.integrate(masses),
                    sums.begin());
}

void LatticeSums::pull_back(std::span<const double> coefficients, Points& /*velocities*/) {
  const std::vector<double> part = table_.combine(coefficients);
  for (std::size_t d = 0; d < form_.parameters(); ++d) {
    for (std::size_t k = 0; k < mine_.size(); ++k)
      node_velocities_[d * used_.size() + mine_[k]] -= form_.scale * part[d * mine_.size() + k];
  }
}

/// With an amplitude a, the velocity of the weights is a G(w), and that of a has the gradient G.
void LatticeSums::finish(Points& velocities) {
  const int size = thetas_->dimension();
  const int weights = lattice_.dimension;
  const std::size_t count = thetas_->size();
  for (int d = 0; d < size; ++d) {
    for (std::size_t k = 0; k < used_.size(); ++k)
      on_lattice_[d * lattice_.size() + used_[k]] = node_velocities_[d * used_.size() + k];
  }
  Points values = thetas_->blank();
  std::vector<Points> slopes(curvature_ != nullptr ? size : 0);
  for (Points& row : slopes) row = form_.amplitude ? Points(count, size) : thetas_->blank();
  interpolate_lattice(lattice_, on_lattice_.data(), *thetas_, values, slopes);
  const auto amplify = [&](double* entries) {
    const double* amplitudes = thetas_->axis(weights);
    for (std::size_t k = 0; k < count; ++k) entries[k] *= amplitudes[k];
  };
  for (int d = 0; d < weights && form_.amplitude; ++d) {
    if (curvature_ != nullptr) {
      for (int j = 0; j < weights; ++j) amplify(slopes[d].axis(j));
      std::copy_n(values.axis(d), count, slopes[d].axis(weights));
    }
    amplify(values.axis(d));
  }
  add_multiple(1, values, velocities);
  for (int d = 0; d < std::ssize(slopes); ++d) add_hessian_row(d, slopes[d], *curvature_);
}

}  // namespace mirrorflow
