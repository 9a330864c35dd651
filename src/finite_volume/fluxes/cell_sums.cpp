// The diagnostics that are summed over a tile while its velocities are at hand.
#include <algorithm>
#include <numbers>

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "finite_volume/fluxes/cell_sums.cpp"
#include <hwy/foreach_target.h>

#include "finite_volume/fluxes/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

/// With x = 2ᵉy and y within √2 of 1, log x = e log 2 + 2 atanh z for z = (y − 1) / (y + 1). For
/// x = 0 both e and z are finite.
struct ReducedArgument {
  Lanes exponent;
  Lanes z;
};

HWY_INLINE ReducedArgument reduced(Lanes x) {
  const hn::RebindToUnsigned<Tag> bits;
  const auto root_half = hn::Set(bits, 0x3FE6A09E667F3BCDULL);
  const auto shifted = hn::BitCast(bits, x) + (hn::BitCast(bits, all(1)) - root_half);
  const Lanes y = hn::BitCast(Tag(), hn::And(shifted, hn::Set(bits, (1ULL << 52) - 1)) + root_half);
  // The exponent's bits, read as the last places of 2⁵².
  const Lanes exponent =
      hn::Or(hn::BitCast(Tag(), hn::ShiftRight<52>(shifted)), all(0x1p52)) - all(0x1p52 + 1023);
  return {exponent, (y - all(1)) / (y + all(1))};
}

/// 2 atanh z / z, to 2e-14.
HWY_INLINE Lanes series(Lanes z) {
  const Lanes z2 = z * z;
  const Lanes z4 = z2 * z2;
  const auto pair = [&](int k) { return hn::MulAdd(z2, all(2.0 / (k + 2)), all(2.0 / k)); };
  return hn::MulAdd(z4 * z4, hn::MulAdd(z4, pair(13), pair(9)), hn::MulAdd(z4, pair(5), pair(1)));
}

/// A tile's cells in θ.
template <int D, Shape shape>
class PrimalCells {
 public:
  HWY_INLINE PrimalCells(const Geometry& geometry, const Block& tile)
      : inverse_curved_(geometry.inverse_curved_volume.view().from(tile.first)) {
    for (int d = 0; d < D; ++d) vertex_[d] = geometry.curved_vertex[d].view().from(tile.first);
    if (shape != Shape::curved_in_theta) {
      length_ = {geometry.theta, &Sides::length, tile};
      inverse_ = {geometry.theta, &Sides::inverse, tile};
    }
    if (shape != Shape::curved_in_omega) inverse_omega_ = {geometry.omega, &Sides::inverse, tile};
  }

  HWY_INLINE Lanes inverse_volume(const Index& cell) const {
    if constexpr (shape != Shape::curved_in_theta) return inverse_.product(cell);
    for (int d = 0; d < D; ++d) hwy::Prefetch(vertex_[d].at(cell + along(1, 2)));
    hwy::Prefetch(inverse_curved_.at(cell + along(1, 2)));
    return load(inverse_curved_, cell);
  }

  /// vᵀH⁻¹v, times `scale`. Geometry::inverse_hessian is the same arithmetic for one cell.
  HWY_INLINE Lanes power(const TileVelocity& velocity, const Index& cell) const {
    Lanes v[D];
    unrolled<D>([&](auto d) MIRRORFLOW_INLINED {
      v[d] = corner_sum<all_directions<D>>(velocity[d], cell);
    });
    // The change of the curved coordinate a along direction b, summed over the cell's edges.
    const auto side = [&](int a, auto b) MIRRORFLOW_INLINED {
      return corner_sum<face_directions<D, b>>(vertex_[a], cell + along(b)) -
             corner_sum<face_directions<D, b>>(vertex_[a], cell);
    };
    return sum_of<D>([&](auto b) MIRRORFLOW_INLINED {
      if constexpr (shape == Shape::rectangles) {
        return v[b] * v[b] * (length_.template at<b>(cell) * inverse_omega_.template at<b>(cell));
      } else if constexpr (shape == Shape::curved_in_theta) {
        return sum_of<D>([&](auto a) MIRRORFLOW_INLINED { return v[a] * side(a, b); }) * v[b] *
               inverse_omega_.template at<b>(cell);
      } else {
        constexpr Constant<1 - b> other;
        return hn::MulSub(v[b], side(other, other), v[other] * side(b, other)) * v[b] *
               length_.template at<b>(cell) * load(inverse_curved_, cell);
      }
    });
  }
  static constexpr int scale = (1 << 2 * D) * (shape == Shape::rectangles ? 1 : face_corners<D>);

 private:
  ConstView inverse_curved_;
  ConstView vertex_[D];
  TileLines<D> length_;
  TileLines<D> inverse_;
  TileLines<D> inverse_omega_;
};

template <int D, Shape shape>
HWY_NOINLINE void sum_tile(const Geometry& geometry, const Block& tile,
                           const TileVelocity& velocity, ConstView array, CellSums& sums) {
  const PrimalCells<D, shape> cells(geometry, tile);
  const TileVelocity v = velocity;
  const ConstView masses = array.from(tile.first);
  const int width = tile.count[0];
  const double infinity = std::numeric_limits<double>::infinity();
  Lanes all_mass = all(0);
  Lanes dissipation = all(0);
  Lanes entropy = all(0);
  Lanes exponents = all(0);
  HWY_ALIGN double zs[padded(tile_size(D)[0])];
  Lanes lowest = all(infinity);
  const Slabs<D> slabs(tile);
  for (int k = 0; k < slabs.rows * slabs.count; ++k) {
    const Index row = slabs.cell(0, k % slabs.rows, k / slabs.rows);
    for (int i = 0; i < width; i += lanes) {
      const Index cell = row + along(0, i);
      dissipation = dissipation + within(width - i, load(masses, cell) * cells.power(v, cell));
    }
    for (int i = 0; i < width; i += lanes) {
      const Index cell = row + along(0, i);
      const Lanes mass = within(width - i, load(masses, cell));
      all_mass = all_mass + mass;
      const Lanes density = mass * cells.inverse_volume(cell);
      lowest = hn::Min(lowest, within(width - i, density, infinity));
      const ReducedArgument argument = reduced(density);
      exponents = hn::MulAdd(positive_part(mass), argument.exponent, exponents);
      store(&zs[i], argument.z);
    }
    // In the loop above, the long chain of dependent instructions would leave the processor idle.
    for (int i = 0; i < width; i += lanes) {
      const Lanes mass = positive_part(within(width - i, load(masses, row + along(0, i))));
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
  with_mesh(geometry, [&](auto dimension, auto curved_in_omega) {
    if constexpr (curved_in_omega) {
      sum_tile<dimension, Shape::curved_in_omega>(geometry, tile, velocity, masses, sums);
    } else if (geometry.shape == Shape::rectangles) {
      sum_tile<dimension, Shape::rectangles>(geometry, tile, velocity, masses, sums);
    } else {
      sum_tile<dimension, Shape::curved_in_theta>(geometry, tile, velocity, masses, sums);
    }
  });
}

/// Averaging over a cell adds m (δ log ρ)² / 24 along each direction. Across a face that is taken
/// as δρ δ log ρ, by two terms of its series in t = δρ / Σρ, which stay bounded beside an empty
/// cell.
template <int D, Shape shape>
HWY_NOINLINE double excess_of_tile(const Geometry& geometry, const Block& tile, ConstView array) {
  const PrimalCells<D, shape> cells(geometry, tile);
  const ConstView masses = array.from(tile.first);
  const int width = tile.count[0];
  Lanes sum = all(0);
  const Slabs<D> slabs(tile);
  for (int k = 0; k < slabs.rows * slabs.count; ++k) {
    for (int i = 0; i < width; i += lanes) {
      const Index cell = slabs.cell(i, k % slabs.rows, k / slabs.rows);
      const Lanes mass = positive_part(load(masses, cell));
      const Lanes density = mass * cells.inverse_volume(cell);
      const Lanes faces = sum_of<D>([&](auto d) MIRRORFLOW_INLINED {
        const Lanes next_mass = positive_part(load(masses, cell + along(d)));
        const Lanes next = next_mass * cells.inverse_volume(cell + along(d));
        const Lanes t = (next - density) / (next + density + all(1e-300));
        return (mass + next_mass) * (t * t) * hn::MulAdd(t, t, all(3));
      });
      sum = sum + within(width - i, faces);
    }
  }
  return total(sum) / 36;
}

double entropy_of_averaging(const Geometry& geometry, const Block& tile, ConstView masses) {
  return with_mesh(geometry, [&](auto dimension, auto /*curved_in_omega*/) {
    return geometry.shape == Shape::curved_in_theta
               ? excess_of_tile<dimension, Shape::curved_in_theta>(geometry, tile, masses)
               : excess_of_tile<dimension, Shape::curved_in_omega>(geometry, tile, masses);
  });
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(cell_sums);
HWY_EXPORT(entropy_of_averaging);

void add_cell_sums(const Geometry& geometry, const Block& tile, const TileVelocity& velocity,
                   ConstView masses, CellSums& sums) {
  HWY_DYNAMIC_DISPATCH(cell_sums)(geometry, tile, velocity, masses, sums);
}

double excess_entropy(const Geometry& geometry, const Block& tile, ConstView masses) {
  return HWY_DYNAMIC_DISPATCH(entropy_of_averaging)(geometry, tile, masses);
}

}  // namespace mirrorflow
#endif
