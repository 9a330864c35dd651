// The diagnostics that are summed over a tile while its velocities are at hand.
#include "finite_volume/fluxes/cell_sums.hpp"

#include "core/device.hpp"
#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "finite_volume/fluxes/cell_sums.cpp"
#include <hwy/foreach_target.h>

#include "finite_volume/fluxes/cell_sums-inl.hpp"
#include "finite_volume/fluxes/slabs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

template <int D, Shape shape>
HWY_NOINLINE void sum_tile(const Geometry& geometry, const Block& tile,
                           const TileVelocity& velocity, ConstView array, CellSums& sums) {
  const PrimalCells<D, shape> cells(geometry, tile);
  const TileVelocity v = velocity;
  const ConstView masses = array.from(tile.first);
  const int width = tile.count[0];
  const double infinity = std::numeric_limits<double>::infinity();
  Real all_mass = all(0);
  Real dissipation = all(0);
  Real entropy = all(0);
  Real exponents = all(0);
  HWY_ALIGN double zs[padded(tile_size(D)[0])];
  Real lowest = all(infinity);
  const Slabs<D> slabs(tile);
  for (int k = 0; k < slabs.rows * slabs.count; ++k) {
    const Index row = slabs.cell(0, k % slabs.rows, k / slabs.rows);
    for (int i = 0; i < width; i += lanes) {
      const Index cell = row + along(0, i);
      dissipation = dissipation + within(width - i, load(masses, cell) * cells.power(v, cell));
    }
    for (int i = 0; i < width; i += lanes) {
      const Index cell = row + along(0, i);
      const Real mass = within(width - i, load(masses, cell));
      all_mass = all_mass + mass;
      const Real density = mass * cells.inverse_volume(cell);
      lowest = hn::Min(lowest, within(width - i, density, all(infinity)));
      Real exponent;
      store(&zs[i], reduced(density, exponent));
      exponents = hn::MulAdd(positive_part(mass), exponent, exponents);
    }
    // In the loop above, the long chain of dependent instructions would leave the processor idle.
    for (int i = 0; i < width; i += lanes) {
      const Real mass = positive_part(within(width - i, load(masses, row + along(0, i))));
      entropy = hn::NegMulAdd(mass * load(&zs[i]), series(load(&zs[i])), entropy);
    }
  }
  sums.dissipation += total(dissipation) / cells.scale;
  sums.mass += total(all_mass);
  sums.entropy += total(entropy) - std::numbers::ln2 * total(exponents);
  sums.min_density = std::min(sums.min_density, -largest(hn::Neg(lowest)));
}

void cell_sums(const Geometry& geometry, const Block& tile, const TileVelocity& velocity,
               ConstView masses, CellSums& sums) {
  with_shape(geometry, [&](auto dimension, auto shape) {
    sum_tile<dimension, shape>(geometry, tile, velocity, masses, sums);
  });
}

const SumKernels& sum_table() {
  static constexpr SumKernels table{cell_sums, least_density, excess_entropy, second_differences};
  return table;
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(sum_table);

const SumKernels& sum_kernels(Device device) {
  return device == Device::cuda ? cuda_part<SumKernels>() : HWY_DYNAMIC_DISPATCH(sum_table)();
}

}  // namespace mirrorflow
#endif
