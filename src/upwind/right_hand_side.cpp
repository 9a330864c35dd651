#include "upwind/right_hand_side.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "upwind/scheme.hpp"

namespace mirrorflow {

RightHandSide::RightHandSide(const Case& problem, const Mesh& mesh, const Geometry& geometry,
                             FieldPlan plan, bool with_external, Phases& phases)
    : mesh_(mesh),
      geometry_(geometry),
      phases_(phases),
      field_(problem.model, mesh, std::move(plan), problem.scheme.order, with_external, phases),
      transport_(geometry, kernel_of(problem), problem.scheme.limiter),
      tiles_(make_tiles(geometry.cells)) {
  if (kernel_of(problem) == Kernel::hancock) forecast_.emplace(field_, mesh.ranks());
}

void RightHandSide::set_masses(const Plane& masses, double time) {
  field_.spreader().restart();
  for (const Block& tile : tiles_) field_.spreader().add(tile, masses.rows());
  update_velocity(masses, time);
}

double RightHandSide::apply(Plane& masses, const Stage& stage, CellSums* sums) {
  exchange_halos(masses);
  const double rate = advance_tiles(stage, sums);
  return largest_over_ranks(result_is_finite() ? rate : INFINITY);
}

void RightHandSide::exchange_halos(Plane& masses) {
  const auto timer = phases_.time(Phase::halo);
  mesh_.fill_ghosts(masses);
}

/// For each tile: interpolate the velocity, apply the fluxes, add up the diagnostics, and spread
/// the new masses to the nodes.
double RightHandSide::advance_tiles(const Stage& stage, CellSums* sums) {
  const auto timer = phases_.time(Phase::tiles);
  field_.spreader().restart();
  double rate = 0;
  for (const Block& tile : tiles_) {
    const TileVelocity velocity = forecast_ ? forecast_->velocity(tile) : field_.velocity(tile);
    rate = std::max(rate, transport_.advance(tile, velocity, stage));
    if (sums != nullptr)
      add_cell_sums(geometry_, tile, forecast_ ? field_.velocity(tile) : velocity, stage.masses,
                    *sums);
    field_.spreader().add(tile, stage.result.out);
  }
  return rate;
}

/// A NaN or an infinity in any cell spreads to a node, so checking the nodes is enough.
bool RightHandSide::result_is_finite() {
  const auto timer = phases_.time(Phase::tiles);
  const std::span<const double> nodes = field_.spreader().finish();
  return std::isfinite(std::reduce(nodes.begin(), nodes.end())) && !field_.broken_node();
}

double RightHandSide::largest_over_ranks(double rate) {
  const auto timer = phases_.time(Phase::reduce);
  return mesh_.ranks().max(rate);
}

void RightHandSide::for_each_velocity(const std::function<void(int, int, const Point&)>& visit) {
  for (const Block& tile : tiles_) {
    const TileVelocity v = field_.velocity(tile);
    for_each({{0, 0}, tile.count}, [&](int i, int j) {
      const auto mean = [&](int d) {
        return (v[d][j][i] + v[d][j][i + 1] + v[d][j + 1][i] + v[d][j + 1][i + 1]) / 4;
      };
      visit(tile.first[0] + i, tile.first[1] + j, {mean(0), mean(1)});
    });
  }
}

}  // namespace mirrorflow
