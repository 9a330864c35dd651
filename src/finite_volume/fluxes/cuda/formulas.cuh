// What the card's kernels of the transport share.
#pragma once

#include "mesh/cuda/lanes.cuh"

#include "finite_volume/fluxes/cell_sums.hpp"
#include "finite_volume/fluxes/linear-inl.hpp"
#include "finite_volume/fluxes/primal-inl.hpp"

namespace mirrorflow::cuda::cells {

/// Chooses as the kernel runs, since all threads choose alike and each kernel is slow to compile.
struct AnySlope {
  explicit AnySlope(Limiter which, bool is_flat = false)
      : limiter(which),
        flat(is_flat),
        limited(limiter != Limiter::none),
        excess(flat ? Flat::excess : with_slope(limiter, [](auto slope) { return slope.excess; })) {
  }

  HWY_INLINE Real offset(Real behind, Real ahead) const {
    if (flat) return Flat::offset(behind, ahead);
    return limiter == Limiter::mc         ? MonotonisedCentral::offset(behind, ahead)
           : limiter == Limiter::minmod   ? Minmod::offset(behind, ahead)
           : limiter == Limiter::van_leer ? VanLeer::offset(behind, ahead)
           : limiter == Limiter::koren    ? Koren::offset(behind, ahead)
                                          : Unlimited::offset(behind, ahead);
  }

  Limiter limiter;
  bool flat;
  bool limited;
  double excess;
};

/// The four of `CellSums`, and the largest rate.
struct RowTotals : Sums<3, 2> {
  /// `power` is that of `PrimalCells`.
  template <class Cells>
  HWY_INLINE void add_cell(const Cells& cells, const Index& cell, Real mass, Real power) {
    const Real density = mass * cells.inverse_volume(cell);
    Real exponent = 0;
    const Real z = reduced(density, exponent);
    add(0, mass);
    add(1, mass * power * (1.0 / Cells::scale));
    add(2, -positive_part(mass) * fma(exponent, std::numbers::ln2, z * series(z)));
    values[3] = hn::Max(-density, values[3]);
  }
  HWY_INLINE void raise_rate(Real rate) { values[4] = hn::Max(rate, values[4]); }

  double rate() const { return max(1); }
  void add_to(CellSums& sums) const {
    sums = {sums.mass + sum(0), sums.dissipation + sum(1), sums.entropy + sum(2),
            std::min(sums.min_density, -max(0))};
  }
};

}  // namespace mirrorflow::cuda::cells
