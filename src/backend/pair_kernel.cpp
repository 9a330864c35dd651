#include "backend/pair_kernel.hpp"

#include <algorithm>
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
/// Nearer to zero, the slope of a smooth W such as sin(r)/r is lost in rounding.
constexpr double smallest_resolved_square = 0x1p-27;

std::uint64_t node_below(double square) {
  return std::bit_cast<std::uint64_t>(square) >> dropped_bits;
}
double square_at(std::uint64_t node) { return std::bit_cast<double>(node << dropped_bits); }

double nearest_image(double gap, double period) {
  return period > 0 ? gap - period * std::nearbyint(gap / period) : gap;
}

std::vector<double> period_of(const Case& problem) {
  Region box = problem.domain().box.value();
  if (problem.mesh.coordinates == Coordinates::mirror) {
    problem.model().potential->inverse_gradient(problem.domain().box->lower, box.lower);
    problem.model().potential->inverse_gradient(problem.domain().box->upper, box.upper);
  }
  for (std::size_t d = 0; d < box.lower.size(); ++d)
    box.upper[d] = problem.domain().periodic(d) ? box.upper[d] - box.lower[d] : 0;
  return box.upper;
}

}  // namespace

PairKernel::PairKernel(const Case& problem, double step)
    : energy_(problem.model().energy),
      size_(problem.model().parameters),
      step_(step),
      table_(node_below(most_square) - node_below(least_square) + 1, std::nan("")),
      values_(table_) {
  if (problem.domain().any_periodic()) period_ = period_of(problem);
  smooth_ = is_smooth();
}

bool PairKernel::is_smooth() const {
  // The largest component of the force, over the length of the gap.
  const auto stiffness = [&](std::vector<double> gap) {
    std::vector<double> force(gap.size());
    energy_.kernel_gradient(gap, force);
    double largest = 0;
    for (const double entry : force) largest = std::max(std::abs(entry), largest);
    return largest / std::sqrt(std::inner_product(gap.begin(), gap.end(), gap.begin(), 0.0));
  };
  const auto on_diagonal = [&](double length) { return stiffness(std::vector(size_, length)); };
  double largest = 0;
  for (int halving = 0; halving < 11; ++halving)
    largest = std::max(largest, on_diagonal(std::ldexp(1.0, -halving)));
  const double near = std::sqrt(smallest_resolved_square);
  if (!(std::abs(on_diagonal(near) - on_diagonal(10 * near)) <= 0.01 * largest)) return false;
  // The force must not jump where the nearest image changes.
  for (std::size_t d = 0; d < period_.size(); ++d) {
    std::array<std::vector<double>, 2> forces;
    for (int side = 0; side < 2; ++side) {
      std::vector gap(size_, 0.1 * period_[d]);
      gap[d] = (side - 0.5) * period_[d];
      forces[side].resize(size_);
      energy_.kernel_gradient(gap, forces[side]);
    }
    for (std::size_t j = 0; j < size_; ++j) {
      if (!(std::abs(forces[0][j] - forces[1][j]) <= 1e-5 * largest * period_[d])) return false;
    }
  }
  return energy_.interaction.value().smooth();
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

PairKernel::Radial PairKernel::radial(double square) {
  const auto kernel = [&](double r) { return energy_.interaction.value()({r, 0, 0, 0}); };
  if (smooth_ && square < smallest_resolved_square) {
    const Radial near = radial(smallest_resolved_square);
    return {near.value - near.slope * (smallest_resolved_square - square) / 2, near.slope, 0};
  }
  const double slope = slope_over_distance(square);
  if (!(square >= least_square && square < most_square)) {
    const double value = kernel(std::sqrt(square));
    return {square == 0 && !std::isfinite(value) ? 0 : value, slope, 0};
  }
  const std::uint64_t node = node_below(square);
  const std::size_t index = node - node_below(least_square);
  const double below = square_at(node);
  if (std::isnan(values_[index])) values_[index] = kernel(std::sqrt(below));
  // dW/d(r²) is half the slope, which the table makes linear between two nodes.
  return {values_[index] + (table_[index] + slope) * (square - below) / 4, slope,
          (table_[index + 1] - table_[index]) / (square_at(node + 1) - below)};
}

std::vector<double> PairKernel::directed_values(ConstVector partner, double weight,
                                                const Points& thetas) const {
  std::vector<double> values(thetas.size());
  std::vector<double> gap(size_);
  for (std::size_t k = 0; k < values.size(); ++k) {
    thetas.load(k, gap);
    const bool same = std::ranges::equal(gap, partner);
    for (std::size_t d = 0; d < size_; ++d)
      gap[d] = nearest_image(gap[d] - partner[d], period_.empty() ? 0 : period_[d]);
    const double value = energy_.kernel(gap);
    values[k] = same && !std::isfinite(value) ? 0 : weight * value;
  }
  return values;
}

/// ∇²W = g I + 2 g′ z zᵀ, where z = θ − partner and g(r²) = W′(r)/r.
double PairKernel::add_all(ConstVector partner, double weight, const Points& thetas,
                           std::span<const double> masses, Points& sums, Curvature* curvature) {
  separate(partner, thetas);
  if (energy_.directional) {
    add_directed_velocity(weight, sums);
    const auto values = [&](const Points& at) { return directed_values(partner, weight, at); };
    if (curvature != nullptr && smooth_) add_curvature_of_values(values, thetas, *curvature);
    return std::inner_product(masses.begin(), masses.end(),
                              directed_values(partner, 1, thetas).begin(), 0.0);
  }
  const std::size_t count = thetas.size();
  bends_.resize(count);
  std::vector<double>& slopes = squares_;
  double energy = 0;
  for (std::size_t k = 0; k < count; ++k) {
    const Radial found = radial(squares_[k]);
    energy += masses[k] * found.value;
    slopes[k] = weight * found.slope;
    bends_[k] = 2 * weight * found.bend;
  }
  for (int d = 0; d < thetas.dimension(); ++d) {
    const double* gaps = gaps_.data() + d * count;
    double* out = sums.axis(d);
    for (std::size_t k = 0; k < count; ++k) out[k] -= slopes[k] * gaps[k];
    if (curvature == nullptr) continue;
    const bool apart = curvature->has_diagonal();
    const double factor = apart ? 1 : curvature->entry(curvature->metric.diagonal, d, 0);
    out = apart ? curvature->diagonal.axis(d) : curvature->rest.data();
    for (std::size_t k = 0; k < count; ++k)
      out[k] += factor * (slopes[k] + bends_[k] * gaps[k] * gaps[k]);
  }
  if (curvature == nullptr) return energy;
  for (const Points& direction : curvature->metric.directions) {
    for (std::size_t k = 0; k < count; ++k) {
      double square = 0;
      double along = 0;
      for (int d = 0; d < thetas.dimension(); ++d) {
        const double entry = curvature->entry(direction, d, k);
        square += entry * entry;
        along += entry * gaps_[d * count + k];
      }
      curvature->rest[k] +=
          curvature->metric.factor * (slopes[k] * square + bends_[k] * along * along);
    }
  }
  return energy;
}

}  // namespace mirrorflow
