// The sums that need no velocity. Included once for each target.
#include "finite_volume/fluxes/cell_sums.hpp"
#include "finite_volume/fluxes/primal-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

/// 1 over the cells' volumes in θ, or in ω.
class InverseVolumes {
 public:
  InverseVolumes(const Geometry& geometry, bool in_omega) {
    if (geometry.shape == (in_omega ? Shape::curved_in_omega : Shape::curved_in_theta)) {
      curved_ = geometry.inverse_curved_volume;
    } else {
      lines_ = {in_omega ? geometry.omega : geometry.theta, &Sides::inverse, {}};
    }
  }
  HWY_INLINE Real operator()(const Index& cell) const {
    return curved_.first != nullptr ? load(curved_, cell) : lines_.product(cell);
  }

 private:
  ConstView curved_;
  TileLines<most_mesh_dimensions> lines_;
};

/// Averaging over a cell adds m (δ log ρ)² / 24 along each direction. Across a face that is taken
/// as δρ δ log ρ, by two terms of its series in t = δρ / Σρ, which stay bounded beside an empty
/// cell.
double excess_entropy(const Geometry& geometry, const Block& tile, ConstView masses) {
  const InverseVolumes inverse(geometry, false);
  const int dimension = geometry.dimension;
  return sum_over<1>(
             tile,
             [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<1>& sums) {
               const Real mass = positive_part(load(masses, cell));
               const Real density = mass * inverse(cell);
               unrolled<most_mesh_dimensions>([&](auto d) MIRRORFLOW_INLINED {
                 if (d >= dimension) return;
                 const Real next_mass = positive_part(load(masses, cell + along(d)));
                 const Real next = next_mass * inverse(cell + along(d));
                 const Real t = (next - density) / (next + density + all(1e-300));
                 sums.add(0, within(left, (mass + next_mass) * (t * t) * hn::MulAdd(t, t, all(3))));
               });
             })[0] /
         36;
}

std::array<double, 3> second_differences(const Geometry& geometry, bool in_omega,
                                         ConstView masses) {
  const InverseVolumes inverse(geometry, in_omega);
  const int dimension = geometry.dimension;
  const Block cells{{}, geometry.cells};
  return sum_over<3>(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<3>& sums) {
    const auto density = [&](const Index& at)
                             MIRRORFLOW_INLINED { return load(masses, at) * inverse(at); };
    const Real volume = all(1) / inverse(cell);
    unrolled<most_mesh_dimensions>([&](auto d) MIRRORFLOW_INLINED {
      if (d >= dimension) return;
      const Real bend =
          density(cell - along(d)) + density(cell + along(d)) - all(2) * density(cell);
      sums.add(d, within(left, hn::Abs(bend) * volume));
    });
  });
}

double least_density(const Geometry& geometry, ConstView masses) {
  const InverseVolumes inverse(geometry, false);
  const Block cells{{}, geometry.cells};
  return -sum_over<0, 1>(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<0, 1>& sums) {
    sums.raise(0, within(left, hn::Neg(load(masses, cell)) * inverse(cell), all(-HUGE_VAL)));
  })[0];
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
