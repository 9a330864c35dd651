#include "finite_volume/right_hand_side.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/dense.hpp"
#include "finite_volume/row_sums.hpp"
#include "finite_volume/scheme_choice.hpp"

namespace mirrorflow {
namespace {

void add_source(const Block& tile, const Stage& stage) {
  for (const Blend& blend : {stage.result, stage.second_output}) {
    for_each(blend.out.first != nullptr ? tile : Block{}, [&](const Index& cell) {
      blend.out[cell] += (1 - blend.keep) * stage.step * stage.source[cell];
    });
  }
}

}  // namespace

RightHandSide::RightHandSide(const Case& problem, const Mesh& mesh, const Geometry& geometry,
                             FieldPlan plan, bool needs_slopes, Phases& phases,
                             const RightHandSide* finer)
    : mesh_(mesh),
      geometry_(geometry),
      phases_(phases),
      field_(problem.model(), mesh, std::move(plan), problem.scheme.order, needs_slopes, phases,
             finer != nullptr ? &finer->field_ : nullptr),
      transport_(geometry, kernel_of(problem), problem.scheme.limiter),
      tiles_(make_tiles(geometry.dimension, geometry.cells, mesh.device())) {
  if (mesh.device() == Device::cuda && kernel_of(problem) == Kernel::hancock) {
    fused_ = cuda_part<CardFusion>().make(geometry, field_.velocity_grid(), field_.mass_grid(),
                                          field_.spreader(), problem.scheme.limiter);
  }
  if (problem.model().manufactured)
    source_ = std::make_unique<ManufacturedSource>(problem, mesh, geometry, field_.plan(), phases);
}

void RightHandSide::spread(const CellArray& masses) {
  field_.spreader().restart();
  for (const Block& tile : tiles_) field_.spreader().add(tile, masses.view());
  Reduction reduction;
  field_.integrate(reduction);
  reduction.run(mesh_.ranks());
}

void RightHandSide::set_masses(const CellArray& masses, double time) {
  spread(masses);
  update_velocity(masses, time);
}

double RightHandSide::couple(const CellArray& masses, double time, CellArray& potential) {
  spread(masses);
  return field_.couple(masses, time, potential);
}

Outflow RightHandSide::apply(CellArray& masses, const Stage& stage, Forecast* forecast,
                             RowSums* sums) {
  field_.spreader().restart();
  if (sums != nullptr) sums->restart();
  {
    const auto timer = phases_.time(Phase::halo);
    mesh_.fill_ghosts(masses);
  }
  Outflow outflow = advance_tiles(stage, forecast, sums);
  if (!result_is_finite()) outflow.rate = INFINITY;

  Reduction reduction;
  reduction.max(outflow.rate);
  reduction.sum(outflow.mean_rate);
  reduction.sum(outflow.deficit);
  field_.integrate(reduction);
  const auto timer = phases_.time(Phase::reduce);
  if (sums != nullptr) sums->finish(masses, reduction);
  reduction.run(mesh_.ranks());
  return outflow;
}

/// For each tile: interpolate the velocity, apply the fluxes, add up the diagnostics, and spread
/// the new masses to the nodes.
Outflow RightHandSide::advance_tiles(const Stage& stage, Forecast* forecast, RowSums* sums) {
  const auto timer = phases_.time(Phase::tiles);
  Outflow outflow;
  for (const Block& tile : tiles_) {
    if (sums != nullptr) sums->add(tile, stage.masses);
    if (fused_) {
      return fused_->take(stage, forecast->node_velocities(), field_.node_velocities(),
                          sums != nullptr ? &sums->cells() : nullptr);
    }
    const TileVelocity velocity =
        forecast != nullptr ? forecast->velocity(tile) : field_.velocity(tile);
    outflow.join(transport_.advance(tile, velocity, stage));
    if (stage.source.first != nullptr) add_source(tile, stage);
    if (sums != nullptr) {
      sum_kernels(mesh_.device())
          .add_cell_sums(geometry_, tile, forecast != nullptr ? field_.velocity(tile) : velocity,
                         stage.masses, sums->cells());
    }
    field_.spreader().add(tile, stage.result.out);
  }
  return outflow;
}

/// A NaN or an infinity in any cell spreads to a node, so checking the nodes is enough.
bool RightHandSide::result_is_finite() {
  const auto timer = phases_.time(Phase::tiles);
  const std::span<const double> nodes = field_.spreader().finish();
  return std::isfinite(std::reduce(nodes.begin(), nodes.end())) && !field_.broken_node();
}

void RightHandSide::mark_velocity() {
  marked_nodes_ = field_.node_velocities();
  for (int d = 0; d < mesh_.dimension() && field_.convolution() != nullptr; ++d) {
    if (d == marked_convolution_.size()) marked_convolution_.push_back(mesh_.make_array());
    mesh_.combine(marked_convolution_[d], {{1, field_.convolution()->velocity(d)}});
  }
}

/// The nodes count by their largest value, since ranks share some of them. The convolution counts
/// by its root mean square, since under a singular kernel it changes at once wherever a front
/// passes.
RightHandSide::Movement RightHandSide::movement() const {
  const double* now = field_.node_velocities().data();
  const double* before = marked_nodes_.data();
  const std::size_t count = marked_nodes_.size();
  Movement movement{{largest_difference(count, now, before),
                     std::max(largest_size(count, now), largest_size(count, before))}};
  for (int d = 0; d < marked_convolution_.size(); ++d) {
    const std::array squares = mesh_.kernels().squares(
        mesh_.cells(), field_.convolution()->velocity(d), marked_convolution_[d]);
    for (std::size_t s = 0; s < squares.size(); ++s) movement.squares[s] += squares[s];
  }
  return movement;
}

std::array<double, 2> RightHandSide::Movement::sizes(double cells) const {
  return {std::max(largest[0], std::sqrt(squares[0] / cells)),
          std::max(largest[1], std::sqrt(std::max(squares[1], squares[2]) / cells))};
}

void RightHandSide::for_each_velocity(
    const std::function<void(const Index&, const Point&)>& visit) {
  const Block corners = Block::cube(mesh_.dimension(), 2);
  for (const Block& tile : tiles_) {
    const TileVelocity v = field_.velocity(tile);
    wait_for(mesh_.device());
    for_each({{}, tile.count}, [&](const Index& cell) {
      Point mean = Point::filled(mesh_.dimension());
      for (std::size_t d = 0; d < mean.size(); ++d) {
        for_each(corners, [&](const Index& corner) { mean[d] += v[d][cell + corner]; });
        mean[d] /= static_cast<double>(corners.size());
      }
      visit(tile.first + cell, mean);
    });
  }
}

}  // namespace mirrorflow
