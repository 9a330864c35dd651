#include "points/characteristics/error_norm.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "points/characteristics/step_passes.hpp"

namespace mirrorflow {
namespace {

const Points& coordinates_of(const PointSet& set, int space) {
  return space == 0 ? set.omegas : set.thetas;
}

void add_to(std::span<double> sums, const std::vector<double>& terms) {
  std::ranges::transform(terms, sums, sums.begin(), std::plus());
}

}  // namespace

double time_tolerance(const Dynamics& dynamics) {
  const Case& problem = dynamics.problem();
  // Its error is measured with steps that are twice as long, so a noisy run must have a few.
  if (dynamics.noisy()) return std::min(problem.steps.tolerance.value_or(1e-3), 0.04);
  // The points of a large network leave an error of a thousandth or so, however short the steps.
  const Model& model = problem.model();
  if (model.data && model.parameters > most_mesh_dimensions && dynamics.smooth() &&
      !is_one_point(model) &&
      1.0 * problem.scheme.points * model.parameters * dynamics.examples(0).size() > 1e7)
    return problem.steps.tolerance.value_or(problem.refine.tolerance.value_or(1e-3) / 2);
  // A single point has no error of sampling that would hide that of the steps.
  const double share = is_one_point(model) ? 0.01 : 1;
  return problem.steps.tolerance.value_or(dynamics.kinked()   ? 1e-4
                                          : dynamics.cusped() ? 1e-4 * share
                                                              : 1e-6 * share);
}

ErrorNorm::ErrorNorm(const Dynamics& dynamics, double tolerance)
    : dynamics_(dynamics),
      tolerance_(tolerance),
      smooth_(dynamics.smooth()),
      // A point that slides along a kink crosses it in every step, however short. That error does
      // not add up, and must not count against the vanishing change of a state at rest.
      least_scale_(dynamics.kinked()   ? 0.3
                   : dynamics.cusped() ? 0.01
                                       : std::clamp(1e-11 / tolerance, 1e-6, 1.0)) {}

void ErrorNorm::find_scales(const PointSets& from, const PointSets& to) {
  const int size = dynamics_.problem().model().parameters;
  const int spaces = needs_theta() ? 2 : 1;
  std::vector<double> sums(3 * size * spaces);
  for (std::size_t r = 0; r < from.size(); ++r) {
    for (int space = 0; space < spaces; ++space) {
      add_to(std::span(sums).subspan(3 * size * space),
             for_all<passes::spread_and_change>(axes_of(from[r].omegas), from[r].masses,
                                                coordinates_of(from[r], space),
                                                coordinates_of(to[r], space)));
    }
  }
  dynamics_.ranks().sum(sums);
  for (double& sum : sums) sum /= static_cast<double>(from.size());
  for (int space = 0; space < spaces; ++space) {
    std::vector<double>& scales = allowed_[space];
    scales.clear();
    sizes_[space] = 0;
    for (int d = 0; d < size; ++d) {
      const double* moments = &sums[3 * (space * size + d)];
      sizes_[space] = std::max(sizes_[space], std::sqrt(moments[1] + moments[2]));
      // The order of the arguments lets a NaN in the change through.
      scales.push_back(std::sqrt(std::max(moments[2], moments[1] - moments[0] * moments[0])));
    }
    const double least = std::max(least_scale_ * std::max(sizes_[space], peaks_[space]), 1e-290);
    for (double& scale : scales)
      scale = std::isfinite(scale) ? tolerance_ * std::max(scale, least) : NAN;
  }
}

double ErrorNorm::measure(const PointSets& from, const Errors& in_omega,
                          const Errors& in_theta) const {
  const int size = dynamics_.problem().model().parameters;
  const int spaces = needs_theta() ? 2 : 1;
  std::vector<double> sums(size * spaces);
  for (int space = 0; space < spaces; ++space) {
    std::vector<double> inverses = allowed_[space];
    for (double& entry : inverses) entry = 1 / entry;
    const DeviceArray factors(inverses, from[0].masses.device());
    // At a cusp, any error in ω is a large one in θ. It counts only if many points have it.
    const double most = space == 1 && dynamics_.cusped() ? 10 : HUGE_VAL;
    for (std::size_t r = 0; r < from.size(); ++r) {
      add_to(std::span(sums).subspan(size * space),
             for_all<passes::scaled_error>(axes_of(from[r].omegas), smooth_, most, from[r].masses,
                                           factors, (space == 0 ? in_omega : in_theta)[r]));
    }
  }
  dynamics_.ranks().sum(sums);
  if (!std::isfinite(std::reduce(sums.begin(), sums.end()))) return HUGE_VAL;
  const double mean = std::ranges::max(sums) / static_cast<double>(from.size());
  return smooth_ ? std::sqrt(mean) : mean;
}

}  // namespace mirrorflow
