#include "backend/curvature.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace mirrorflow {
namespace {

/// `second` gets θ + s, θ − s and s, and returns sᵀ∇²Φ s at each point. No coordinate moves by more
/// than `fraction` of its own size, but for a little where that is near zero.
template <class Second>
void add_differences(double fraction, const Second& second, const Points& thetas,
                     Curvature& curvature) {
  const std::size_t count = thetas.size();
  const int size = thetas.dimension();
  const auto room = [&](int d, std::size_t k) {
    return fraction * (std::abs(thetas.axis(d)[k]) + 0.03);
  };
  Points ahead = thetas;
  Points behind = thetas;
  Points shift(count, size);
  const auto move = [&](int d, std::size_t k, double by) {
    shift.axis(d)[k] = by;
    ahead.axis(d)[k] = thetas.axis(d)[k] + by;
    behind.axis(d)[k] = thetas.axis(d)[k] - by;
  };
  for (int d = 0; d < size; ++d) {
    for (std::size_t k = 0; k < count; ++k) move(d, k, room(d, k));
    const std::vector<double> found = second(ahead, behind, shift);
    for (std::size_t k = 0; k < count; ++k) {
      curvature.add_diagonal(d, k, found[k] / (room(d, k) * room(d, k)));
      move(d, k, 0);
    }
  }
  for (const Points& direction : curvature.metric.directions) {
    std::vector<double> lengths(count);  // of the direction, in steps
    for (std::size_t k = 0; k < count; ++k) {
      for (int d = 0; d < size; ++d)
        lengths[k] = std::max(lengths[k], std::abs(curvature.entry(direction, d, k)) / room(d, k));
      for (int d = 0; d < size; ++d)
        move(d, k, lengths[k] > 0 ? curvature.entry(direction, d, k) / lengths[k] : 0);
    }
    const std::vector<double> found = second(ahead, behind, shift);
    for (std::size_t k = 0; k < count; ++k)
      curvature.rest[k] += curvature.metric.factor * found[k] * lengths[k] * lengths[k];
  }
}

}  // namespace

void Curvature::add_isotropic(double value) {
  for (double& entry : diagonal.coordinates) entry += value;
  const std::vector<double>& entries = metric.diagonal.coordinates;
  const double trace = has_diagonal() ? 0 : std::accumulate(entries.begin(), entries.end(), 0.0);
  const std::size_t distinct = constant ? 1 : rest.size();
  std::vector<double> squares(distinct);
  for (const Points& direction : metric.directions) {
    for (int d = 0; d < direction.dimension(); ++d) {
      for (std::size_t k = 0; k < distinct; ++k) squares[k] += std::pow(direction.axis(d)[k], 2);
    }
  }
  for (std::size_t k = 0; k < rest.size(); ++k)
    rest[k] += value * (trace + metric.factor * squares[constant ? 0 : k]);
}

void add_curvature_of_values(const std::function<std::vector<double>(const Points&)>& values,
                             const Points& thetas, Curvature& curvature) {
  const std::vector<double> middle = values(thetas);
  const auto second = [&](const Points& ahead, const Points& behind, const Points& /*shift*/) {
    std::vector<double> sums = values(ahead);
    const std::vector<double> others = values(behind);
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += others[k] - 2 * middle[k];
    return sums;
  };
  add_differences(3e-4, second, thetas, curvature);
}

void add_curvature_of_velocity(const std::function<Points(const Points&)>& velocity,
                               const Points& thetas, Curvature& curvature) {
  const auto second = [&](const Points& ahead, const Points& behind, const Points& shift) {
    const Points first = velocity(ahead);
    const Points last = velocity(behind);
    std::vector<double> sums(thetas.size());
    for (int d = 0; d < thetas.dimension(); ++d) {
      for (std::size_t k = 0; k < sums.size(); ++k)
        sums[k] += shift.axis(d)[k] * (last.axis(d)[k] - first.axis(d)[k]) / 2;
    }
    return sums;
  };
  add_differences(1e-5, second, thetas, curvature);
}

}  // namespace mirrorflow
