#include "refinement/ways.hpp"

#include <algorithm>
#include <utility>

#include "core/device.hpp"
#include "input/chosen_keys.hpp"
#include "model/inverse_hessian.hpp"
#include "model/region.hpp"
#include "points/characteristics/set_up.hpp"

namespace mirrorflow {
namespace {

/// A key that only the mesh has is obeyed by using the mesh.
bool may_use_points(const Case& problem) {
  constexpr std::array of_mesh{"scheme.method",     "scheme.order", "scheme.limiter",
                               "scheme.cfl",        "scheme.drift", "scheme.integrator",
                               "scheme.max_peclet", "mesh.grading", "mesh.focus"};
  const auto given = [&](const char* key) { return problem.refine.gives(key); };
  // With noise the density stays smooth, and points gain digits far too slowly.
  return chooses_size(problem) && !problem.model().manufactured &&
         problem.model().energy.temperature == 0 && problem.steps.method == TimeMethod::march &&
         std::ranges::none_of(of_mesh, given) &&
         (problem.device == Device::cpu || why_not_on_card(problem.model()).empty()) &&
         (problem.domain().box || !given("mesh.coordinates"));
}

std::vector<Coordinates> open_coordinates(const Case& problem) {
  const Model& model = problem.model();
  const Potential& potential = *model.potential;
  if (!chooses_box(problem) || problem.refine.gives("mesh.coordinates") || potential.quadratic() ||
      (model.parameters == 3 && !potential.separable()))
    return {problem.mesh.coordinates};
  // Without noise the velocity is that of ω. With it the density tends to one that is smooth in θ,
  // unless θ has a boundary, which ω puts at infinity. An interaction's FFT needs θ.
  const bool unbounded = is_everything(
      model.parameters, [&](std::span<const double> theta) { return potential.contains(theta); });
  const bool primal = !chooses_size(problem) ||
                      (unbounded && (model.energy.temperature > 0 || model.energy.interaction));
  return primal ? std::vector{Coordinates::primal, Coordinates::mirror}
                : std::vector{Coordinates::mirror, Coordinates::primal};
}

}  // namespace

std::string why_points_first(const Model& model) {
  if (model.initial->point()) return "a point stays a point without noise";
  if (model.kinked_unit()) return "the unit's kinks would cost a mesh its order";
  if (model.parameters == 3 && exponent_at_zero(*model.potential) != 1)
    return "the mirror map's singularity would cost a mesh of three dimensions its order";
  return {};
}

std::vector<Case> ways_to_solve(const Case& problem) {
  if (problem.scheme.on_points()) return {problem};
  std::vector<Case> ways;
  for (const Coordinates coordinates : open_coordinates(problem)) {
    MeshSettings& mesh = ways.emplace_back(problem).mesh;
    if (std::exchange(mesh.coordinates, coordinates) != coordinates) mesh.box.reset();
  }
  if (!may_use_points(problem)) return ways;
  const bool points_first = !why_points_first(problem.model()).empty();
  ways.insert(points_first ? ways.begin() : ways.end(), problem)->scheme.method =
      SchemeMethod::characteristics;
  return ways;
}

bool same_way(const Case& one, const Case& other) {
  return one.scheme.method == other.scheme.method &&
         (one.scheme.on_points() || one.mesh.coordinates == other.mesh.coordinates);
}

}  // namespace mirrorflow
