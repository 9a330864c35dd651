#include "particles/start_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

constexpr std::size_t side = 512;
/// The mass that the grid may leave out.
constexpr double tail = 1e-9;

/// Chebyshev spacing, which resolves a density that is cut off or singular at the region's sides.
std::array<std::vector<double>, mesh_dimensions> edges_over(const Region& region) {
  std::array<std::vector<double>, mesh_dimensions> edges;
  for (int d = 0; d < mesh_dimensions; ++d) {
    for (std::size_t k = 0; k <= side; ++k) {
      const double fraction = (1 - std::cos(std::numbers::pi * k / side)) / 2;
      edges[d].push_back(std::lerp(region.lower[d], region.upper[d], fraction));
    }
  }
  return edges;
}

/// Cells in proportion to their distance from the origin, to find a density of unknown scale.
std::array<std::vector<double>, mesh_dimensions> edges_out_to(double radius) {
  constexpr double stretch = 12;
  std::vector<double> edges(side + 1);
  for (std::size_t k = 0; k <= side; ++k) {
    edges[k] = radius * std::sinh(stretch * (2.0 * k / side - 1)) / std::sinh(stretch);
  }
  // Exactly, since mass that reaches them is found by comparing with the radius.
  edges.front() = -radius;
  edges.back() = radius;
  return {edges, edges};
}

/// A box in θ around the mesh's box.
Region theta_region(const Case& problem) {
  const Region& box = problem.mesh.box.value();
  if (problem.mesh.coordinates == Coordinates::primal) return box;
  Region region{{HUGE_VAL, HUGE_VAL}, {-HUGE_VAL, -HUGE_VAL}};
  const auto edges = edges_over(box);
  for (std::size_t k = 0; k <= side; ++k) {
    for (const Point& omega :
         {Point{edges[0][k], box.lower[1]}, Point{edges[0][k], box.upper[1]},
          Point{box.lower[0], edges[1][k]}, Point{box.upper[0], edges[1][k]}}) {
      Point theta{};
      problem.model.potential->inverse_gradient(omega, theta);
      for (int d = 0; d < mesh_dimensions; ++d) {
        region.lower[d] = std::min(region.lower[d], theta[d]);
        region.upper[d] = std::max(region.upper[d], theta[d]);
      }
    }
  }
  return region;
}

}  // namespace

bool may_start_at(const Case& problem, const Point& theta) {
  const Potential& potential = *problem.model.potential;
  if (!potential.contains(theta)) return false;
  const MeshSettings& mesh = problem.mesh;
  if (!mesh.box || (problem.model.initial->normalised() && mesh.boundary == Boundary::closed)) {
    return true;
  }
  Point point = theta;
  if (mesh.coordinates == Coordinates::mirror) potential.gradient(theta, point);
  for (int d = 0; d < mesh_dimensions; ++d) {
    if (!(point[d] >= mesh.box->lower[d] && point[d] <= mesh.box->upper[d])) return false;
  }
  return true;
}

StartTable::StartTable(const Case& problem) {
  if (const std::optional<Region> support = problem.model.initial->support(tail)) {
    fill(problem, edges_over(*support));
  } else if (problem.mesh.box) {
    fill(problem, edges_over(theta_region(problem)));
  } else {
    search(problem);
  }
  for (int zoom = 0; zoom < 3; ++zoom) fill(problem, edges_over(occupied()));
}

void StartTable::search(const Case& problem) {
  // A formula may overflow far from its mass, so the search falls back on smaller squares.
  for (const double radius : {4096.0, 256.0, 16.0}) {
    try {
      fill(problem, edges_out_to(radius));
    } catch (const InputError& error) {
      if (radius > 16) continue;
      throw InputError(
          fmt::format("{}. Give mesh.lower and mesh.upper to say where it applies", error.what()));
    }
    const Region found = occupied();
    if (std::max({-found.lower[0], -found.lower[1], found.upper[0], found.upper[1]}) < radius)
      return;
    throw InputError(
        fmt::format("the initial density still has mass {:g} away from the origin. Give "
                    "mesh.lower and mesh.upper to say where it ends",
                    radius));
  }
}

void StartTable::fill(const Case& problem, Edges edges) {
  edges_ = std::move(edges);
  std::vector<std::size_t> cells;
  for (std::size_t cell = 0; cell < side * side; ++cell) {
    if (may_start_at(problem, within(cell, {0.5, 0.5}))) cells.push_back(cell);
  }
  Points centres(cells.size());
  for (std::size_t k = 0; k < cells.size(); ++k) centres.set(k, within(cells[k], {0.5, 0.5}));
  std::vector<double> densities(cells.size());
  problem.model.initial->evaluate(centres, densities);

  masses_.assign(side * side, 0);
  for (std::size_t k = 0; k < cells.size(); ++k) {
    const Point lower = within(cells[k], {0, 0});
    const Point upper = within(cells[k], {1, 1});
    masses_[cells[k]] = densities[k] * (upper[0] - lower[0]) * (upper[1] - lower[1]);
  }
  const double total = std::accumulate(masses_.begin(), masses_.end(), 0.0);
  if (!std::isnormal(total)) {
    throw InputError(fmt::format(
        "no finite, positive mass of the initial density was found {}",
        problem.mesh.box ? "between mesh.lower and mesh.upper" : "inside the potential's domain"));
  }
  for (double& mass : masses_) mass /= total;
}

/// With a cell to spare on each side.
Region StartTable::occupied() const {
  Region region{{0, 0}, {0, 0}};
  for (int d = 0; d < mesh_dimensions; ++d) {
    std::vector<double> marginal(side);
    for (std::size_t cell = 0; cell < masses_.size(); ++cell) {
      marginal[d == 0 ? cell % side : cell / side] += masses_[cell];
    }
    std::size_t first = 0;
    std::size_t last = side - 1;
    for (double cut = marginal[first]; cut < tail / 16;) cut += marginal[++first];
    for (double cut = marginal[last]; cut < tail / 16;) cut += marginal[--last];
    region.lower[d] = edges_[d][std::max<std::size_t>(first, 1) - 1];
    region.upper[d] = edges_[d][std::min(last + 2, side)];
  }
  return region;
}

Point StartTable::within(std::size_t cell, const Point& fractions) const {
  const std::size_t i = cell % side;
  const std::size_t j = cell / side;
  return {std::lerp(edges_[0][i], edges_[0][i + 1], fractions[0]),
          std::lerp(edges_[1][j], edges_[1][j + 1], fractions[1])};
}

}  // namespace mirrorflow
