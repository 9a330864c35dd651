#include "field/lattice_velocity.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {
namespace {

constexpr int stencil = Lattice::stencil;

/// max |f⁽⁹⁾| / max |f′|, rounded up. It is infinite at a kink, and unknown for a formula.
double ninth_derivative(Activation f) {
  switch (f) {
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
    case Activation::relu:
    case Activation::formula:
      break;
  }
  return HUGE_VAL;
}

/// This rank's even share of the nodes.
Points nodes_of(const Lattice& lattice, std::size_t first, std::size_t last) {
  Points nodes(last - first, lattice.dimension);
  std::size_t stride = 1;
  for (int d = 0; d < lattice.dimension; stride *= lattice.counts[d++]) {
    double* x = nodes.axis(d);
    for (std::size_t k = first; k < last; ++k) {
      const auto index = static_cast<double>(k / stride % lattice.counts[d]);
      x[k - first] = (lattice.first[d] + index) * lattice.spacing[d];
    }
  }
  return nodes;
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

/// Between the middle two of eight nodes, Lagrange's remainder is at most (105/16)² h⁸ |g⁽⁸⁾| / 8!.
std::optional<LatticeVelocity> LatticeVelocity::of(const Unit& unit, const Samples& examples,
                                                   double tolerance) {
  const std::optional<UnitForm> form = form_of(unit);
  if (!form || form->width || !unit.smooth() || form->parameters() > Lattice::most_dimensions)
    return std::nullopt;
  constexpr double remainder = 1.07e-3;
  LatticeVelocity velocity;
  velocity.examples_ = examples.size();
  for (std::size_t d = 0; d < form->parameters(); ++d) {
    double eighth_power = form->bias && d == form->inputs ? 1 : 0;  // of the input, in the mean
    for (std::size_t q = 0; q < examples.size() && d < form->inputs; ++q)
      eighth_power += examples.weights[q] * std::pow(examples.x(q)[d], stencil);
    const double bound = remainder * ninth_derivative(form->activation) * eighth_power;
    velocity.spacing_.push_back(std::pow(tolerance / bound, 1.0 / stencil));
  }
  return velocity;
}

std::optional<Lattice> LatticeVelocity::plan(const Points& thetas, std::size_t total,
                                             const Communicator& ranks) const {
  // Costs are in units of one point and one example of the direct sum.
  const int size = thetas.dimension();
  const double a_point = std::array{8.0, 25.0, 150.0}.at(size - 1);
  const double a_node = static_cast<double>(examples_) + 10;
  const double most_nodes = std::min(
      0.8 * static_cast<double>(total) * (static_cast<double>(examples_) - a_point) / a_node, 4e6);
  if (most_nodes < std::pow(stencil + 1, size)) return std::nullopt;

  std::vector<double> reach(2 * size, -HUGE_VAL);
  for (int d = 0; d < size; ++d) {
    double below = -HUGE_VAL;
    double above = -HUGE_VAL;
    bool finite = true;
    for (const double x : std::span(thetas.axis(d), thetas.size())) {
      below = std::max(below, -x);
      above = std::max(above, x);
      finite &= std::isfinite(x);
    }
    reach[2 * d] = finite ? below : HUGE_VAL;
    reach[2 * d + 1] = finite ? above : HUGE_VAL;
  }
  ranks.max(reach);
  Lattice lattice{size};
  double nodes = 1;
  for (int d = 0; d < size; ++d) {
    const double largest = std::max(reach[2 * d], reach[2 * d + 1]);
    if (!std::isnormal(largest)) return std::nullopt;
    // A power of 2, so that rounding in the points does not move the nodes.
    const double spacing = std::min(spacing_[d], std::ldexp(2.0, std::ilogb(largest)));
    const double lowest = std::floor(-reach[2 * d] / spacing);
    const double count = std::floor(reach[2 * d + 1] / spacing) - lowest + stencil;
    nodes *= count;
    if (!(nodes <= most_nodes && largest < 1e9 * spacing)) return std::nullopt;
    lattice.spacing[d] = spacing;
    lattice.first[d] = lowest + 1 - stencil / 2.0;
    lattice.counts[d] = std::lround(count);
  }
  return lattice;
}

void add_through_lattice(const Lattice& lattice, RiskVelocity& risk, const Samples& examples,
                         const Points& thetas, std::span<const double> masses,
                         const Communicator& ranks, std::vector<double>& predictions,
                         Points& velocities, Curvature* curvature) {
  const auto [first, last] = ranks.share(lattice.size());
  const Points nodes = nodes_of(lattice, first, last);
  Points mine(nodes.size(), lattice.dimension);
  if (predictions.empty()) {
    std::vector<double> node_masses(lattice.size());
    spread_to_lattice(lattice, thetas, masses, node_masses);
    ranks.sum(node_masses);
    predictions = risk.add(examples, nodes, std::span(node_masses).subspan(first, last - first),
                           lattice.size(), ranks, mine, nullptr);
  } else {
    risk.add(examples, predictions, nodes, mine, nullptr);
  }
  Points all(lattice.size(), lattice.dimension);
  for (int d = 0; d < lattice.dimension; ++d)
    std::copy_n(mine.axis(d), mine.size(), all.axis(d) + first);
  ranks.sum(all.coordinates);

  Points slopes(curvature != nullptr ? thetas.size() : 0, lattice.dimension);
  for (int d = 0; d < lattice.dimension; ++d) {
    interpolate_lattice(lattice, all.axis(d), thetas, velocities.axis(d),
                        slopes.size() > 0 ? &slopes : nullptr);
    if (slopes.size() > 0) add_hessian_row(d, slopes, *curvature);
  }
}

}  // namespace mirrorflow
