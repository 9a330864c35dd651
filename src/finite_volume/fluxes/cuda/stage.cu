// A stage on the card, and its sums, from a velocity that is stored. Each thread works out all the
// faces of one cell.
#include "finite_volume/fluxes/cuda/formulas.cuh"

#include "finite_volume/fluxes/cell_sums-inl.hpp"
#include "finite_volume/fluxes/fourth_order-inl.hpp"

namespace mirrorflow::cuda::cells {
namespace {

/// What the threads need of a `TileWork`.
template <int D, bool curved>
struct Work {
  explicit Work(const TileWork& work)
      : cells(work), walls(work), v(work.velocity), stage(work.stage), tile(work.tile) {}

  HWY_INLINE Real density(const Index& cell) const {
    return stage.masses[cell] * cells.inverse_capacity(cell);
  }
  template <int d>
  HWY_INLINE Real volume_flux(const Index& cell) const {
    return walls.at(d, cell[d]) ? 0 : summed_volume_flux<d>(cells, v, cell);
  }

  MirrorCells<D, curved> cells;
  Walls walls;
  TileVelocity v;
  Stage stage;
  Block tile;
};

template <int D, bool curved>
Outflow muscl(const Work<D, curved>& work, const AnySlope& slope) {
  const double step = work.stage.step / face_corners<D>;
  const Blend result = work.stage.result;
  const auto [rate] =
      sum_over<0, 1>(work.tile, [=] __device__(const Index& cell, int, Sums<0, 1>& sums) {
        Real outflow = 0;
        const Real net = sum_of<D>([&](auto d) {
          const auto at = [&](int k) { return work.density(cell + along(d, k)); };
          const Real lower = work.template volume_flux<d>(cell);
          const Real upper = work.template volume_flux<d>(cell + along(d));
          outflow += positive_part(upper) + positive_part(-lower);
          return upper * upwind(slope, upper, at(-1), at(0), at(1), at(2)) -
                 lower * upwind(slope, lower, at(-2), at(-1), at(0), at(1));
        });
        result.out[cell] = blended(result, cell, hn::NegMulAdd(step, net, work.stage.masses[cell]));
        sums.raise(0, outflow * work.cells.inverse_capacity(cell));
      });
  return {slope.excess * rate / face_corners<D>};
}

/// Each cell stores what it sends through each face, and then gathers what it is sent.
template <int D, bool curved>
Outflow hancock(const Work<D, curved>& work, const AnySlope& slope, CellArray* scratch) {
  std::array<View<double>, 2 * D> sent;
  std::copy_n(scratch, sent.size(), sent.begin());
  const double step = work.stage.step / face_corners<D>;
  const auto [rate] = sum_over<0, 1>(
      work.tile.grown(D, 1, 1), [=] __device__(const Index& cell, int, Sums<0, 1>& sums) {
        Faces<D> beside;
        Faces<D> volume_flux;
        unrolled<D>([&](auto d) {
          beside.lower[d] = work.density(cell - along(d));
          beside.upper[d] = work.density(cell + along(d));
          volume_flux.lower[d] = work.template volume_flux<d>(cell);
          volume_flux.upper[d] = work.template volume_flux<d>(cell + along(d));
        });
        const Sending<D> mine =
            sending(slope, work.density(cell), beside, volume_flux,
                    work.cells.inverse_capacity(cell), work.stage.masses[cell], step);
        for (int d = 0; d < D; ++d) {
          sent[d][cell] = mine.out.lower[d];
          sent[D + d][cell] = mine.out.upper[d];
        }
        if (work.tile.contains(cell)) sums.raise(0, mine.rate);
      });
  const Stage stage = work.stage;
  for_each_cell(work.tile, [=] __device__(const Index& cell) {
    const Real inflow = sum_of<D>([&](auto d) {
      return (sent[D + d][cell - along(d)] + sent[d][cell + along(d)]) -
             (sent[d][cell] + sent[D + d][cell]);
    });
    stage.result.out[cell] = hn::MulAdd(step, inflow, stage.masses[cell]);
  });
  return {rate / face_corners<D>};
}

template <int D, bool curved>
Outflow fourth_order(const Work<D, curved>& work, bool even_capacity, CellArray* scratch) {
  const View<double> density = scratch[0];
  const View<double> mean = scratch[even_capacity ? 0 : 1];
  for_each_cell(work.tile.grown(D, 4, 4),
                [=] __device__(const Index& cell) { density[cell] = work.density(cell); });
  for_each_cell(even_capacity ? Block{} : work.tile.grown(D, 3, 3),
                [=] __device__(const Index& cell) {
                  mean[cell] = unweighted_mean(work.cells, density, cell);
                });
  const auto [mean_rate, deficit, rate] =
      sum_over<2, 1>(work.tile, [=] __device__(const Index& cell, int, Sums<2, 1>& sums) {
        Real outflow = 0;
        const Real net = sum_of<D>([&](auto d) {
          const auto below = [&](const Index& at) {
            return work.walls.at(d, at[d]) ? Face{}
                                           : face<d>(work.cells, work.v, density, mean, at);
          };
          const Face lower = below(cell);
          const Face upper = below(cell + along(d));
          outflow += upper.forward + lower.backward;
          return upper.flux - lower.flux;
        });
        const Stage& stage = work.stage;
        const Real euler = hn::NegMulAdd(stage.step, net, stage.masses[cell]);
        outflow *= work.cells.inverse_capacity(cell);
        sums.add(0, outflow * stage.masses[cell]);
        sums.add(1, put_results(stage, cell, 1, euler));
        sums.raise(0, outflow);
      });
  return {excess * rate, excess * mean_rate, deficit};
}

Outflow advance(const TileWork& given, Kernel kernel, Limiter limiter,
                std::vector<CellArray>& scratch) {
  const int arrays = kernel == Kernel::hancock        ? 2 * given.geometry.dimension
                     : kernel == Kernel::fourth_order ? 2
                                                      : 0;
  while (scratch.size() < arrays) scratch.emplace_back(given.geometry.cells, Device::cuda);
  const AnySlope slope(limiter, kernel == Kernel::first_order);
  return with_mesh(given.geometry, [&](auto dimension, auto curved) {
    const Work<dimension, curved> work(given);
    if (kernel == Kernel::fourth_order)
      return fourth_order(work, given.geometry.even_capacity, scratch.data());
    return kernel == Kernel::hancock ? hancock(work, slope, scratch.data()) : muscl(work, slope);
  });
}

template <class Cells>
RowTotals sum_cells(const Cells& cells, const Block& tile, const TileVelocity& v,
                    ConstView masses) {
  return reduce_cells<RowTotals>(tile, [=] __device__(const Index& cell, int, RowTotals& totals) {
    totals.add_cell(cells, cell, masses[cell], cells.power(v, cell));
  });
}

void cell_sums(const Geometry& geometry, const Block& tile, const TileVelocity& velocity,
               ConstView masses, CellSums& sums) {
  with_shape(geometry, [&](auto dimension, auto shape) {
    sum_cells(PrimalCells<dimension, shape>(geometry, tile), tile, velocity, masses).add_to(sums);
  });
}

}  // namespace

extern "C" const CardTransport mirrorflow_transport{advance};
extern "C" const SumKernels mirrorflow_sum_kernels{cell_sums, least_density, excess_entropy,
                                                   second_differences};

}  // namespace mirrorflow::cuda::cells
