#include "points/characteristics/error_norm.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/array_sums.hpp"

namespace mirrorflow {
namespace {

const Points& coordinates_of(const PointSet& set, int space) {
  return space == 0 ? set.omegas : set.thetas;
}

/// Σ term(k), in four chains that overlap.
template <class Term>
double sum_of(std::size_t count, const Term& term) {
  std::array<double, 4> sums{};
  std::size_t k = 0;
  for (; k + 4 <= count; k += 4) {
    for (std::size_t j = 0; j < 4; ++j) sums[j] += term(k + j);
  }
  for (; k < count; ++k) sums[0] += term(k);
  return sums[0] + sums[1] + sums[2] + sums[3];
}

}  // namespace

double time_tolerance(const Dynamics& dynamics) {
  const Case& problem = dynamics.problem();
  // Its error is measured with steps that are twice as long, so a noisy run must have a few.
  if (dynamics.noisy()) return std::min(problem.steps.tolerance.value_or(1e-3), 0.01);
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
    for (int c = 0; c < size * spaces; ++c) {
      const WeightedSums found =
          weighted_sums(from[r].masses, coordinates_of(from[r], c / size).axis(c % size),
                        coordinates_of(to[r], c / size).axis(c % size));
      sums[3 * c] += found.first;
      sums[3 * c + 1] += found.second;
      sums[3 * c + 2] += found.change;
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
  for (std::size_t r = 0; r < from.size(); ++r) {
    const double* masses = from[r].masses.data();
    const std::size_t count = from[r].masses.size();
    for (int c = 0; c < size * spaces; ++c) {
      const double* errors = (c < size ? in_omega : in_theta)[r].data() + c % size * count;
      const double factor = 1 / allowed_[c / size][c % size];
      // At a cusp, any error in ω is a large one in θ. It counts only if many points have it.
      const double most = c >= size && dynamics_.cusped() ? 10 : HUGE_VAL;
      const auto length = [&](auto k) {
        return masses[k] * std::min(std::abs(factor * errors[k]), most);
      };
      sums[c] += smooth_ ? weighted_sums(from[r].masses, errors, errors, factor).second
                         : sum_of(count, length);
    }
  }
  dynamics_.ranks().sum(sums);
  if (!std::isfinite(std::reduce(sums.begin(), sums.end()))) return HUGE_VAL;
  const double mean = std::ranges::max(sums) / static_cast<double>(from.size());
  return smooth_ ? std::sqrt(mean) : mean;
}

}  // namespace mirrorflow
