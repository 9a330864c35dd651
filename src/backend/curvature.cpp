#include "backend/curvature.hpp"

#include <cmath>

#include "backend/backend_passes.hpp"
#include "core/array_passes.hpp"
#include "core/array_sums.hpp"

namespace mirrorflow {
namespace {

using passes::Coefficients;

/// `second` gets θ + s, θ − s and s, and returns sᵀ∇²Φ s at each point. The `fraction` is that of
/// `room_at`.
template <class Second>
void add_differences(double fraction, const Second& second, const Points& thetas,
                     Curvature& curvature) {
  Points ahead = thetas;
  Points behind = thetas;
  Points shift(thetas.size(), thetas.dimension(), thetas.device());
  const bool apart = curvature.has_diagonal();
  for (int d = 0; d < thetas.dimension() && thetas.size() > 0; ++d) {
    const auto move = [&](double by) {
      for_all<passes::shift_by_room>(points_of(thetas), by, thetas.axis(d), shift.axis(d),
                                     ahead.axis(d), behind.axis(d));
    };
    move(fraction);
    for_all<passes::add_over_square>(points_of(thetas),
                                     apart ? 1 : curvature.metric.diagonal.coordinates[d],
                                     second(ahead, behind, shift), shift.axis(d),
                                     apart ? curvature.diagonal.axis(d) : curvature.rest.data());
    move(0);
  }
  for (const Points& direction : curvature.metric.directions) {
    const DeviceArray entries(direction.coordinates, thetas.device());
    const Coefficients u{entries.data(), curvature.constant};
    DeviceArray lengths(thetas.size(), thetas.device());
    for_all<passes::raise_length>(axes_in_turn(thetas), fraction, thetas, u, lengths);
    for_all<passes::shift_along>(axes_of(thetas), u, lengths, thetas, shift, ahead, behind);
    const DeviceArray found = second(ahead, behind, shift);
    for_all<passes::add_squares>(points_of(thetas), curvature.metric.factor,
                                 Coefficients{found.data(), false},
                                 Coefficients{lengths.data(), false}, curvature.rest);
  }
}

}  // namespace

void Curvature::add_diagonal(int d, double factor, const double* numbers) {
  if (rest.empty()) return;
  double* sums = has_diagonal() ? diagonal.axis(d) : rest.data();
  if (!has_diagonal()) factor *= metric.diagonal.coordinates[d];
  combine_arrays({{{1, sums}, {factor, numbers}}}, {sums, rest.size()}, rest.device());
}

void Curvature::add_constant(std::span<const double> entries) {
  const DeviceArray bends(entries, rest.device());
  const Coefficients bend{bends.data(), true};
  if (has_diagonal()) for_all<passes::add_coefficients>(axes_of(diagonal), 1, bend, diagonal);
  if (!constant) {
    for (const Points& u : metric.directions) {
      for_all<passes::add_squares>(axes_in_turn(u), metric.factor, bend,
                                   Coefficients{u.coordinates.data(), false}, rest);
    }
    return;
  }
  double trace = 0;
  for (std::size_t d = 0; d < entries.size(); ++d) {
    if (!has_diagonal()) trace += entries[d] * metric.diagonal.coordinates[d];
    for (const Points& u : metric.directions)
      trace += entries[d] * metric.factor * std::pow(u.coordinates[d], 2);
  }
  const DeviceArray traces({&trace, 1}, rest.device());
  for_all<passes::add_coefficients>(entries_of(rest), 1, Coefficients{traces.data(), true}, rest);
}

void add_curvature_of_values(const std::function<DeviceArray(const Points&)>& values,
                             const Points& thetas, Curvature& curvature) {
  const DeviceArray middle = values(thetas);
  const auto second = [&](const Points& ahead, const Points& behind, const Points& /*shift*/) {
    DeviceArray sums = values(ahead);
    combine_arrays({{{1, values(behind).data()}, {-2, middle.data()}, {1, sums.data()}}}, sums);
    return sums;
  };
  add_differences(3e-4, second, thetas, curvature);
}

void add_curvature_of_velocity(const std::function<Points(const Points&)>& velocity,
                               const Points& thetas, Curvature& curvature) {
  const auto second = [&](const Points& ahead, const Points& behind, const Points& shift) {
    Points change = velocity(behind);
    combine_arrays({{{0.5, change.axis(0)}, {-0.5, velocity(ahead).axis(0)}}}, change.coordinates);
    return dot_products(shift, change);
  };
  add_differences(1e-5, second, thetas, curvature);
}

}  // namespace mirrorflow
