// The formulas of the history's sums over the cells, for any target.
#if defined(MIRRORFLOW_PRIMAL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_PRIMAL_INL
#undef MIRRORFLOW_PRIMAL_INL
#else
#define MIRRORFLOW_PRIMAL_INL
#endif

#include <numbers>

#include "finite_volume/fluxes/cells-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {

/// log x = e log 2 + 2 atanh z, with z = (y − 1) / (y + 1) for the y of `split_exponent`.
HWY_INLINE Real reduced(Real x, Real& exponent) {
  const Real y = split_exponent(x, exponent);
  return (y - all(1)) / (y + all(1));
}

/// 2 atanh z / z, to 2e-14.
HWY_INLINE Real series(Real z) {
  const Real z2 = z * z;
  const Real z4 = z2 * z2;
  const auto pair = [&](int k) { return hn::MulAdd(z2, all(2.0 / (k + 2)), all(2.0 / k)); };
  return hn::MulAdd(z4 * z4, hn::MulAdd(z4, pair(13), pair(9)), hn::MulAdd(z4, pair(5), pair(1)));
}

/// A tile's cells in θ.
template <int D, Shape shape>
class PrimalCells {
 public:
  PrimalCells(const Geometry& geometry, const Block& tile)
      : inverse_curved_(geometry.inverse_curved_volume.view().from(tile.first)) {
    for (int d = 0; d < D; ++d) vertex_[d] = geometry.curved_vertex[d].view().from(tile.first);
    if (shape != Shape::curved_in_theta) {
      length_ = {geometry.theta, &Sides::length, tile};
      inverse_ = {geometry.theta, &Sides::inverse, tile};
    }
    if (shape != Shape::curved_in_omega) inverse_omega_ = {geometry.omega, &Sides::inverse, tile};
  }

  HWY_INLINE Real inverse_volume(const Index& cell) const {
    if (shape != Shape::curved_in_theta) return inverse_.product(cell);
    if constexpr (lanes > 1) {  // the card has no need to look ahead
      for (int d = 0; d < D; ++d) prefetch(vertex_[d].at(cell + along(1, 2)));
      prefetch(inverse_curved_.at(cell + along(1, 2)));
    }
    return load(inverse_curved_, cell);
  }

  /// vᵀH⁻¹v, times `scale`. Geometry::inverse_hessian is the same arithmetic for one cell.
  HWY_INLINE Real power(const TileVelocity& velocity, const Index& cell) const {
    Real v[D];
    unrolled<D>([&](auto d) MIRRORFLOW_INLINED {
      v[d] = corner_sum<all_directions<D>>(velocity[d], cell);
    });
    return power(v, cell);
  }
  /// From the sums of v over the cell's corners.
  HWY_INLINE Real power(const Real (&v)[D], const Index& cell) const {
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

/// Calls kernel(Constant<D>(), the shape as a constant) for the mesh at hand.
template <class Kernel>
void with_shape(const Geometry& geometry, const Kernel& kernel) {
  with_mesh(geometry, [&](auto dimension, auto curved_in_omega) {
    if constexpr (curved_in_omega) {
      kernel(dimension, std::integral_constant<Shape, Shape::curved_in_omega>());
    } else if (geometry.shape == Shape::rectangles) {
      kernel(dimension, std::integral_constant<Shape, Shape::rectangles>());
    } else {
      kernel(dimension, std::integral_constant<Shape, Shape::curved_in_theta>());
    }
  });
}

}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
