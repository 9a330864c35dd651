// The diagnostics that are summed over a tile while its velocities are at hand.
#include <algorithm>

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "transport/cell_sums.cpp"
#include <hwy/foreach_target.h>

#include "transport/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

/// log x to 2e-14 for a normal x > 0, and something finite for 0. With x = 2ᵉy and y within √2 of
/// 1, log y = 2 atanh z for z = (y − 1) / (y + 1).
HWY_INLINE Lanes logarithm(Lanes x) {
  const hn::RebindToUnsigned<Tag> bits;
  const auto root_half = hn::Set(bits, 0x3FE6A09E667F3BCDULL);
  const auto shifted = hn::BitCast(bits, x) + (hn::BitCast(bits, all(1)) - root_half);
  const Lanes y = hn::BitCast(Tag(), hn::And(shifted, hn::Set(bits, (1ULL << 52) - 1)) + root_half);
  // The exponent's bits, read as the last places of 2⁵².
  const Lanes exponent =
      hn::Or(hn::BitCast(Tag(), hn::ShiftRight<52>(shifted)), all(0x1p52)) - all(0x1p52 + 1023);
  const Lanes z = (y - all(1)) / (y + all(1));
  const Lanes z2 = z * z;
  const Lanes z4 = z2 * z2;
  const auto pair = [&](int k) { return hn::MulAdd(z2, all(2.0 / (k + 2)), all(2.0 / k)); };
  const Lanes series =
      hn::MulAdd(z4 * z4, hn::MulAdd(z4, pair(13), pair(9)), hn::MulAdd(z4, pair(5), pair(1)));
  return hn::MulAdd(z, series, exponent * all(0.6931471805599453));
}

/// Geometry::inverse_hessian is the same arithmetic for one cell.
template <Shape shape>
HWY_NOINLINE void sum_tile(const Geometry& geometry, const Block& tile,
                           const TileVelocity& velocity, ConstRows plane, CellSums& sums) {
  const TileVelocity v = velocity;
  const ConstRows masses = in_tile(tile, plane);
  const ConstRows inverse_curved = in_tile(tile, geometry.inverse_curved_area.rows());
  const std::array vertex{in_tile(tile, geometry.curved_vertex[0].rows()),
                          in_tile(tile, geometry.curved_vertex[1].rows())};
  std::array<const double*, mesh_dimensions> length{};
  std::array<const double*, mesh_dimensions> inverse{};
  std::array<const double*, mesh_dimensions> inverse_omega{};
  for (int d = 0; d < mesh_dimensions; ++d) {
    if (shape != Shape::curved_in_theta) {
      length[d] = geometry.theta[d].length.at(tile.first[d]);
      inverse[d] = geometry.theta[d].inverse.at(tile.first[d]);
    }
    if (shape != Shape::curved_in_omega)
      inverse_omega[d] = geometry.omega[d].inverse.at(tile.first[d]);
  }

  const int width = tile.count[0];
  const double infinity = std::numeric_limits<double>::infinity();
  Lanes all_mass = all(0);
  Lanes dissipation = all(0);
  Lanes entropy = all(0);
  Lanes lowest = all(infinity);
  for (int j = 0; j < tile.count[1]; ++j) {
    for (int i = 0; i < width; i += lanes) {
      const auto corners = [&](int c) {  // four times the cell's velocity
        return (load(v[c][j] + i) + load(v[c][j] + i + 1)) +
               (load(v[c][j + 1] + i) + load(v[c][j + 1] + i + 1));
      };
      const Lanes v1 = corners(0);
      const Lanes v2 = corners(1);
      Lanes power;
      if constexpr (shape == Shape::rectangles) {
        power = hn::MulAdd(v1 * v1, load(length[0] + i) * load(inverse_omega[0] + i),
                           v2 * v2 * all(length[1][j] * inverse_omega[1][j]));
      } else {
        // The cell's two diagonals; their sum and difference are twice its mean sides.
        const auto rising = [&](int c) {
          return load(vertex[c][j + 1] + i + 1) - load(vertex[c][j] + i);
        };
        const auto falling = [&](int c) {
          return load(vertex[c][j] + i + 1) - load(vertex[c][j + 1] + i);
        };
        if constexpr (shape == Shape::curved_in_theta) {
          const Lanes a = hn::MulAdd(v1, rising(0), v2 * rising(1));
          const Lanes b = hn::MulAdd(v1, falling(0), v2 * falling(1));
          power = hn::MulAdd((a + b) * v1, load(inverse_omega[0] + i),
                             (a - b) * v2 * all(inverse_omega[1][j]));
        } else {
          const Lanes a = hn::MulSub(v1, rising(1), v2 * rising(0));
          const Lanes b = hn::MulSub(v1, falling(1), v2 * falling(0));
          power = hn::MulSub((a - b) * v1, load(length[0] + i), (a + b) * v2 * all(length[1][j])) *
                  load(inverse_curved[j] + i);
        }
      }
      dissipation = dissipation + within(width - i, load(masses[j] + i) * power);
    }
    for (int i = 0; i < width; i += lanes) {
      if constexpr (shape == Shape::curved_in_theta) {
        for (const ConstRows& next : {vertex[0], vertex[1], inverse_curved})
          hwy::Prefetch(next[j + 2] + i);
      }
      const Lanes mass = within(width - i, load(masses[j] + i));
      all_mass = all_mass + mass;
      const Lanes density =
          mass * (shape == Shape::curved_in_theta ? load(inverse_curved[j] + i)
                                                  : load(inverse[0] + i) * all(inverse[1][j]));
      lowest = hn::Min(lowest, within(width - i, density, infinity));
      entropy = hn::NegMulAdd(positive_part(mass), logarithm(density), entropy);
    }
  }
  sums.dissipation += total(dissipation) / (shape == Shape::rectangles ? 16 : 32);
  sums.mass += total(all_mass);
  sums.entropy += total(entropy);
  sums.min_density = std::min(sums.min_density, -largest(hn::Neg(lowest)));
}

void cell_sums(const Geometry& geometry, const Block& tile, const TileVelocity& velocity,
               ConstRows masses, CellSums& sums) {
  switch (geometry.shape) {
    case Shape::rectangles:
      return sum_tile<Shape::rectangles>(geometry, tile, velocity, masses, sums);
    case Shape::curved_in_omega:
      return sum_tile<Shape::curved_in_omega>(geometry, tile, velocity, masses, sums);
    case Shape::curved_in_theta:
      return sum_tile<Shape::curved_in_theta>(geometry, tile, velocity, masses, sums);
  }
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(cell_sums);

void add_cell_sums(const Geometry& geometry, const Block& tile, const TileVelocity& velocity,
                   ConstRows masses, CellSums& sums) {
  HWY_DYNAMIC_DISPATCH(cell_sums)(geometry, tile, velocity, masses, sums);
}

}  // namespace mirrorflow
#endif
