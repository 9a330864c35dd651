#include "upwind/start.hpp"

#include <fmt/core.h>

#include <cmath>

#include "mesh/integrate.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

/// Whether the box holds the region, given in θ.
bool covers(const Chart& chart, const Region& region) {
  constexpr int steps = 16;
  std::array<std::vector<double>, mesh_dimensions> along;
  for (int d = 0; d < mesh_dimensions; ++d) {
    for (int k = 0; k <= steps; ++k)
      along[d].push_back(std::lerp(region.lower[d], region.upper[d], 1.0 * k / steps));
  }
  const Points thetas = tensor_points(along[0], along[1]);
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    Point point = thetas[k];
    if (!chart.potential().contains(point)) return false;
    if (chart.mirror()) chart.potential().gradient(thetas[k], point);
    for (int d = 0; d < mesh_dimensions; ++d) {
      if (point[d] < chart.axis(d).lower() || point[d] > chart.axis(d).upper()) return false;
    }
  }
  return true;
}

}  // namespace

int start_points(const InitialDensity& initial, int order) {
  if (!initial.smooth()) return 6;
  return order == 4 ? 3 : 2;
}

Plane initial_masses(const Case& problem, const Mesh& mesh, std::vector<std::string>& warnings) {
  const InitialDensity& initial = *problem.model.initial;
  Plane masses;
  mesh.ranks().agree([&] {
    masses = cell_masses(
        mesh,
        [&](const Points& thetas, std::span<double> values) { initial.evaluate(thetas, values); },
        start_points(initial, problem.scheme.order));
  });
  const double captured = normalise(mesh, masses);
  if (!std::isnormal(captured)) {
    throw InputError(
        "the initial density has no finite, positive mass on the mesh: move mesh.lower and "
        "mesh.upper over it, or use more cells if it is narrower than one");
  }
  if (!initial.normalised() || std::abs(captured - 1) < 1e-4) return masses;

  const std::optional<Region> support = initial.support(1e-5);
  if (captured < 1 && !(support && covers(mesh.chart(), *support))) {
    warnings.push_back(fmt::format(
        "the mesh cuts off {:.3g} % of the initial mass, and the rest was normalised. Widen "
        "mesh.lower and mesh.upper, or leave them out to have them chosen",
        100 * (1 - captured)));
  } else if (std::abs(captured - 1) > 1e-2) {
    warnings.push_back(fmt::format(
        "the cells are too coarse for the initial density, which sums to {:.3g} on them. Use more "
        "cells or a smaller box",
        captured));
  }
  return masses;
}

}  // namespace mirrorflow
