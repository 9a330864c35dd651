#include "field/pair_kernel.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace mirrorflow {
namespace {

// W'(r)/r is tabulated at the values of r² whose mantissa has ten bits, so that the bits of r² are
// the index. Linear interpolation then leaves about seven digits.
constexpr int dropped_bits = 42;
constexpr double least_square = 0x1p-60;
constexpr double most_square = 0x1p40;

std::uint64_t node_below(double square) {
  return std::bit_cast<std::uint64_t>(square) >> dropped_bits;
}
double square_at(std::uint64_t node) { return std::bit_cast<double>(node << dropped_bits); }

double nearest_image(double gap, double period) {
  return period > 0 ? gap - period * std::nearbyint(gap / period) : gap;
}

}  // namespace

PairKernel::PairKernel(const Case& problem, double step)
    : energy_(problem.model.energy),
      step_(step),
      table_(node_below(most_square) - node_below(least_square) + 1, std::nan("")) {
  if (!problem.mesh.any_periodic()) return;
  Region box = problem.mesh.box.value();
  if (problem.mesh.coordinates == Coordinates::mirror) {
    problem.model.potential->inverse_gradient(problem.mesh.box->lower, box.lower);
    problem.model.potential->inverse_gradient(problem.mesh.box->upper, box.upper);
  }
  for (std::size_t d = 0; d < box.lower.size(); ++d)
    period_.push_back(problem.mesh.periodic(d) ? box.upper[d] - box.lower[d] : 0);
}

double PairKernel::operator()(ConstVector theta, ConstVector partner) const {
  std::vector<double> gap(theta.size());
  for (std::size_t d = 0; d < theta.size(); ++d)
    gap[d] = nearest_image(theta[d] - partner[d], period_.empty() ? 0 : period_[d]);
  return energy_.kernel(gap);
}

void PairKernel::separate(ConstVector partner, const Points& thetas) {
  const std::size_t count = thetas.size();
  gaps_.resize(thetas.coordinates.size());
  squares_.assign(count, 0);
  for (std::size_t d = 0; d < partner.size(); ++d) {
    const double* theta = thetas.coordinates.data() + d * count;
    double* gaps = gaps_.data() + d * count;
    const double origin = partner[d];
    for (std::size_t k = 0; k < count; ++k) gaps[k] = theta[k] - origin;
    for (std::size_t k = 0; k < count && !period_.empty(); ++k) {
      gaps[k] = nearest_image(gaps[k], period_[d]);
    }
    for (std::size_t k = 0; k < count; ++k) squares_[k] += gaps[k] * gaps[k];
  }
}

double PairKernel::slope_over_distance(double square) {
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

void PairKernel::add_directed_velocity(double weight, Points& sums) const {
  const std::size_t count = sums.size();
  std::vector<double> gap(sums.dimension());
  std::vector<double> slope(sums.dimension());
  for (std::size_t k = 0; k < count; ++k) {
    if (squares_[k] == 0) continue;
    for (std::size_t d = 0; d < gap.size(); ++d) gap[d] = gaps_[d * count + k];
    energy_.kernel_gradient(gap, slope);
    const double force = std::inner_product(slope.begin(), slope.end(), slope.begin(), 0.0);
    const double softened = weight / std::sqrt(1 + step_ * step_ * force / squares_[k]);
    for (std::size_t d = 0; d < gap.size(); ++d)
      sums.coordinates[d * count + k] -= softened * slope[d];
  }
}

void PairKernel::add_velocity(ConstVector partner, double weight, const Points& thetas,
                              Points& sums) {
  separate(partner, thetas);
  if (energy_.directional) return add_directed_velocity(weight, sums);
  for (double& entry : squares_) entry = weight * slope_over_distance(entry);
  const std::size_t count = thetas.size();
  for (std::size_t first = 0; first < gaps_.size(); first += count) {
    for (std::size_t k = 0; k < count; ++k) {
      sums.coordinates[first + k] -= squares_[k] * gaps_[first + k];
    }
  }
}

}  // namespace mirrorflow
