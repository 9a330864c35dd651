#include "refinement/wells.hpp"

#include <algorithm>
#include <cmath>

#include "core/block.hpp"
#include "model/region.hpp"

namespace mirrorflow {
namespace {

/// A point at which the external potential is this many temperatures above its least holds no mass.
constexpr double depth = 16;

struct Place {
  Region cell;
  double energy;
  /// How low the energy may be nearby. A well may be narrower than the grid.
  double floor;
};

/// The points of a grid over the region, made that many times as wide. Empty if the energy is least
/// at its edge and lower there than `least`, since it may then fall for ever.
std::vector<Place> search(const Case& problem, const Region& region, double factor, double least) {
  const int dimension = problem.mesh.dimension();
  const int side = std::array{4096, 256, 48}.at(dimension - 1);
  const Energy energy = problem.model().energy.at(problem.times().end);
  const Potential& potential = *problem.model().potential;
  const bool mirror = problem.mesh.coordinates == Coordinates::mirror;
  GridLines lines(dimension);
  for (int d = 0; d < dimension; ++d) {
    for (int k = 0; k < side; ++k)
      lines[d].push_back(
          std::lerp(region.lower[d], region.upper[d], 0.5 + factor * (k / (side - 1.0) - 0.5)));
  }
  const Points grid = tensor_points(lines);
  Points thetas = grid;
  if (mirror) potential.inverse_gradient_many(grid.size(), grid.coordinates, thetas.coordinates);
  std::vector<double> values = energy.external(thetas);
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (!std::isfinite(values[k]) || !potential.contains(thetas[k]) ||
        (mirror && !potential.contains_mirror(grid[k])))
      values[k] = HUGE_VAL;
  }

  const Block all = Block::cube(dimension, side);
  const double lowest = std::ranges::min(values);
  std::vector<Place> places;
  bool open = false;
  for_each(all, [&](const Index& at) {
    const double value = values[all.place(at)];
    Place place{{std::vector<double>(dimension), std::vector<double>(dimension)}, value, value};
    bool bottom = true;
    double rise = 0;
    for (int d = 0; d < dimension; ++d) {
      if (at[d] == 0 || at[d] == side - 1) {
        open = open || (value == lowest && value < least);
        return;
      }
      place.cell.lower[d] = lines[d][at[d] - 1];
      place.cell.upper[d] = lines[d][at[d] + 1];
      const auto [less, more] =
          std::minmax(values[all.place(at - along(d))], values[all.place(at + along(d))]);
      if (std::isinf(more)) return;
      bottom = bottom && value <= less;
      rise +=
          (less + more - 2 * value) / 8;  // the most by which a parabola dips between the points
    }
    if (bottom) place.floor -= rise;
    if (place.floor <= std::min(least, lowest) + depth * energy.temperature)
      places.push_back(std::move(place));
  });
  return open ? std::vector<Place>() : places;
}

}  // namespace

Region with_deepest_wells(const Case& problem, Region region) {
  const Model& model = problem.model();
  // With data or an interaction the steady state may depend on the start.
  if (problem.steps.method != TimeMethod::steady || model.data || model.energy.interaction ||
      !model.energy.has_external())
    return region;
  const Region reached = region;
  const double temperature = model.energy.at(problem.times().end).temperature;
  std::vector<Place> places;
  double least = HUGE_VAL;
  for (double factor = 1; factor < 300; factor *= 3) {
    for (Place& place : search(problem, reached, factor, least)) {
      least = std::min(least, place.energy);
      // What a finer grid has seen need not be blurred by a coarser one.
      bool seen = factor > 1;
      for (std::size_t d = 0; d < reached.lower.size(); ++d) {
        const double centre =
            (place.cell.lower[d] + place.cell.upper[d] - reached.lower[d] - reached.upper[d]) / 2;
        seen = seen && std::abs(centre) < 0.95 * factor / 6 * (reached.upper[d] - reached.lower[d]);
      }
      if (!seen) places.push_back(std::move(place));
    }
  }
  for (const Place& place : places) {
    if (place.floor > least + depth * temperature) continue;
    widen(region, place.cell.lower);
    widen(region, place.cell.upper);
  }
  return region;
}

}  // namespace mirrorflow
