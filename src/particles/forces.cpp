#include "particles/forces.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "core/dense.hpp"

namespace mirrorflow {
namespace {

void add_multiple(double factor, const Points& points, Points& sums) {
  add_transposed_product(1, static_cast<int>(points.coordinates.size()), {points.axis(0), 0},
                         &factor, sums.axis(0));
}

// W'(r)/r is tabulated at the values of r² whose mantissa has ten bits, so that the bits of r² are
// the index. Linear interpolation then leaves about seven digits.
constexpr int dropped_bits = 42;
constexpr double least_square = 0x1p-60;
constexpr double most_square = 0x1p40;

std::uint64_t node_below(double square) {
  return std::bit_cast<std::uint64_t>(square) >> dropped_bits;
}
double square_at(std::uint64_t node) { return std::bit_cast<double>(node << dropped_bits); }

}  // namespace

double ExampleForce::evaluate(const Unit& unit, ConstVector x, const Points& thetas,
                              std::size_t sources, bool with_slopes) {
  unit.evaluate_many(x, thetas.size(), thetas.coordinates, values_,
                     with_slopes ? Vector(slopes_.coordinates) : Vector());
  double sum = 0;
  add_product(1, static_cast<int>(sources), {values_.data(), 0}, ones_.data(), &sum);
  return sum;
}

void ExampleForce::add(double weight, Points& sums) const { add_multiple(weight, slopes_, sums); }

void add_external_force(const Energy& energy, const Points& thetas, double weight, Points& sums) {
  if (!energy.confinement) {
    if (energy.weight_decay != 0) add_multiple(-weight * energy.weight_decay, thetas, sums);
    return;
  }
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    const Point slope = energy.external_gradient(thetas[k]);
    for (int d = 0; d < mesh_dimensions; ++d) sums.axis(d)[k] -= weight * slope[d];
  }
}

PairForce::PairForce(const Case& problem, double step)
    : energy_(problem.model.energy),
      step_(step),
      table_(node_below(most_square) - node_below(least_square) + 1, std::nan("")) {
  if (problem.mesh.boundary != Boundary::periodic) return;
  Region box = problem.mesh.box.value();
  if (problem.mesh.coordinates == Coordinates::mirror) {
    problem.model.potential->inverse_gradient(problem.mesh.box->lower, box.lower);
    problem.model.potential->inverse_gradient(problem.mesh.box->upper, box.upper);
  }
  period_ = Point{box.upper[0] - box.lower[0], box.upper[1] - box.lower[1]};
}

Point PairForce::separation(const Point& theta, const Point& partner) const {
  Point gap{theta[0] - partner[0], theta[1] - partner[1]};
  for (int d = 0; period_ && d < mesh_dimensions; ++d) {
    gap[d] -= (*period_)[d] * std::nearbyint(gap[d] / (*period_)[d]);
  }
  return gap;
}

double PairForce::slope_over_distance(double square) {
  const auto exact = [&](double at) {
    const double slope = energy_.interaction_slope(std::sqrt(at)) / std::sqrt(at);
    return slope / std::hypot(1.0, step_ * slope);
  };
  if (!(square >= least_square && square < most_square)) return square == 0 ? 0 : exact(square);
  const std::uint64_t node = node_below(square);
  double* values = &table_[node - node_below(least_square)];
  for (int k = 0; k < 2; ++k) {
    if (std::isnan(values[k])) values[k] = exact(square_at(node + k));
  }
  const double fraction = (square - square_at(node)) / (square_at(node + 1) - square_at(node));
  return values[0] + fraction * (values[1] - values[0]);
}

void PairForce::add(const Point& partner, const Points& thetas, double weight, Points& sums) {
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    const Point gap = separation(thetas[k], partner);
    const double factor = weight * slope_over_distance(gap[0] * gap[0] + gap[1] * gap[1]);
    for (int d = 0; d < mesh_dimensions; ++d) sums.axis(d)[k] -= factor * gap[d];
  }
}

}  // namespace mirrorflow
