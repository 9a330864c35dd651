// Included once for each target.
#include "finite_volume/fluxes/point_kernels.hpp"
#include "mesh/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

HWY_INLINE Real clamped(Real x, double most) { return hn::Min(hn::Max(x, all(-most)), all(most)); }

void rises(const Block& links, ConstView potential, ConstView falls, double temperature,
           const LinkArrays& arrays) {
  const double inverse = 1 / temperature;
  for_each_real(links, [=] MIRRORFLOW_BODY(const Index& cell, int left) {
    const std::ptrdiff_t at = potential.offset(cell);
    Real rise = load(potential.first + at + arrays.step) - load(potential.first + at);
    if (falls.first != nullptr) rise = rise - load(falls.first + at);
    store(arrays.rise.first + at, within(left, rise * all(inverse)));
  });
}

void fit(const Block& links, const LinkArrays& arrays, FluxTerms terms, const LinkFit& out) {
  const std::ptrdiff_t step = arrays.step;
  for_each_real(links, [=] MIRRORFLOW_BODY(const Index& cell, int left) {
    const bool fourth_order = terms != FluxTerms::second_order;
    const std::ptrdiff_t at = arrays.conductance.offset(cell);
    const double* conductances = arrays.conductance.first + at;
    const double* all_rises = arrays.rise.first + at;
    const Real k = within(left, load(conductances));
    const auto linked = k > all(0);
    const Real rise = hn::IfThenElseZero(linked, load(all_rises));

    const Real p = hn::Abs(rise);
    const Real p2 = p * p;
    const Real decay =
        hn::IfThenZeroElse(p > all(700), hn::Exp(Tag(), hn::Neg(hn::Min(p, all(700)))));
    const auto small = p < all(0.1);
    const Real filled = all(1) - decay;
    const Real series = hn::MulAdd(
        hn::MulAdd(hn::MulAdd(all(-1.0 / 1209600), p2, all(1.0 / 30240)), p2, all(-1.0 / 720)), p2,
        all(1.0 / 12));
    const Real even = hn::MulAdd(p, all(0.5), all(1));
    const Real kappa = hn::IfThenElse(
        small, series, hn::NegMulAdd(filled, even, p) / hn::IfThenElse(small, all(1), filled * p2));
    Real downhill = k * hn::MulAdd(p2, kappa, even);

    Real offset = all(0);
    Real share = all(0);
    if (fourth_order) {
      const Real k_before = load(conductances - step);
      const Real k_after = load(conductances + step);
      const auto has_before = k_before > all(0);
      const auto has_after = k_after > all(0);
      const Real before = hn::IfThenElse(has_before, load(all_rises - step), rise);
      const Real after = hn::IfThenElse(has_after, load(all_rises + step), rise);
      // The series in Φ's derivatives mean nothing beside a jump, and fade out there.
      const Real scale = hn::MulAdd(hn::Min(hn::Abs(before), hn::Abs(after)), all(2), all(2));
      const Real rough = clamped(((before + after) - (rise + rise)) / scale, 1e30);
      const Real smooth = all(1) / hn::MulAdd(rough * rough, rough * rough, all(1));
      const Real low = hn::IfThenElse(has_before, k_before, k);
      const Real high = hn::IfThenElse(has_after, k_after, k);
      const Real growth = (high - low) / hn::MulAdd(high + low, all(0.5), k);
      const Real x =
          clamped(smooth * kappa * hn::MulAdd(rise, growth, (after - before) * all(0.5)), 1);
      downhill = downhill * hn::MulAdd(hn::MulAdd(hn::MulAdd(x, all(1.0 / 6), all(0.5)), x, all(1)),
                                       x, all(1));
      // The mean of the weight exp(Φ/τ) / k over the link, to first order in δP and δ log k.
      const Real mean = kappa * rise;
      const Real variance = all(0.25) - hn::MulAdd(mean, mean, kappa + kappa);
      const Real skew = rise * hn::IfThenElse(small, all(1.0 / 720), (all(1.0 / 12) - kappa) / p2);
      const Real by_curvature =
          hn::MulSub(all(3), skew, kappa * mean) * ((after - before) * all(0.5));
      offset = hn::IfThenElseZero(
          linked, clamped(mean - smooth * hn::MulAdd(variance, growth, by_curvature), 0.5));
      const auto regular =
          hn::Min(hn::Min(k_before, k_after), k) * all(5) > hn::Max(hn::Max(k_before, k_after), k);
      if (terms == FluxTerms::all) share = hn::IfThenElseZero(regular, smooth);
    }
    downhill = hn::IfThenElseZero(linked, downhill);
    const Real uphill = downhill * decay;
    store(out.a.first + at, hn::IfThenElse(rise > all(0), uphill, downhill));
    store(out.b.first + at, hn::IfThenElse(rise > all(0), downhill, uphill));
    store(out.kappa.first + at, fourth_order ? hn::IfThenElseZero(linked, kappa) : all(0));
    store(out.offset.first + at, offset);
    store(out.share.first + at, share);
  });
}

void weigh(const Block& links, const LinkFit& fit, ConstView shrink, double temperature,
           const LinkArrays& arrays) {
  const std::ptrdiff_t step = arrays.step;
  for_each_real(links, [=] MIRRORFLOW_BODY(const Index& cell, int left) {
    const std::ptrdiff_t at = shrink.offset(cell);
    const Real k = load(arrays.conductance.first + at);
    const Real kappa = load(fit.kappa.first + at);
    // κ over k at the point that the link shares with another. The harmonic mean of κ keeps the
    // flux across a jump from taking its neighbour's.
    const auto at_end = [&](std::ptrdiff_t other) MIRRORFLOW_INLINED {
      const Real k_other = load(arrays.conductance.first + other);
      const auto linked = k_other > all(0);
      const Real kappa_other = hn::IfThenElse(linked, load(fit.kappa.first + other), kappa);
      const Real below = (kappa + kappa_other) * (k + hn::IfThenElse(linked, k_other, k));
      return hn::IfThenElseZero(kappa > all(0), all(4) * kappa * kappa_other / below);
    };
    const Real a = load(fit.a.first + at);
    const Real b = load(fit.b.first + at);
    const Real m = load(fit.offset.first + at);
    const Real spread = load(fit.offset.first + at + step) - load(fit.offset.first + at - step);
    const Real odd = m * hn::NegMulAdd(spread, all(0.25), all(0.5));
    const Real even = hn::MulAdd(m, m, kappa - all(1.0 / 6));
    const Real share = load(fit.share.first + at);
    const auto blend = [&](Real skew, Real symmetric) MIRRORFLOW_INLINED {
      return hn::MulAdd(share, skew + symmetric, hn::Neg(symmetric));
    };
    const Real lower = blend(even + odd, a * at_end(at - step));
    const Real upper = blend(even - odd, b * at_end(at + step));
    const Real middle = all(1) - (lower + upper);

    // A link along a wall also carries the flux of the wall's end correction.
    const Real from = load(shrink.first + at);
    const Real to = load(shrink.first + at + step);
    const auto across = hn::Or(from == all(1), to == all(1));
    const Real factor =
        hn::IfThenElse(across, all(temperature), all(2 * temperature) / (from + to));
    const auto put = [&](const View<double>& array, Real value, Real end) MIRRORFLOW_INLINED {
      store(array.first + at, within(left, hn::IfThenElseZero(k > all(0), factor * value * end)));
    };
    put(arrays.forward, a, from);
    put(arrays.backward, b, to);
    put(arrays.weights[0], lower * load(fit.a.first + at - step),
        load(shrink.first + at - arrays.outer_step));
    put(arrays.weights[1], middle * a - lower * load(fit.b.first + at - step), from);
    put(arrays.weights[2], upper * load(fit.a.first + at + step) - middle * b, to);
    put(arrays.weights[3], hn::Neg(upper) * load(fit.b.first + at + step),
        load(shrink.first + at + step + arrays.outer_step));
  });
}

/// Both ends of a link compute the same bits, so what one loses the other gains.
HWY_INLINE Real flux(const LinkArrays& links, const double* density, std::ptrdiff_t at) {
  const auto weight = [&](int m) MIRRORFLOW_INLINED { return load(links.weights[m].first + at); };
  const double* here = density + at;
  return hn::MulAdd(weight(0), load(here - links.outer_step), weight(1) * load(here)) +
         hn::MulAdd(weight(3), load(here + links.step + links.outer_step),
                    weight(2) * load(here + links.step));
}

HWY_INLINE Real net_flux(LinkKinds kinds, const double* density, std::ptrdiff_t at) {
  Real sum = all(0);
  for (const LinkArrays& links : kinds)
    sum = sum + (flux(links, density, at - links.step) - flux(links, density, at));
  return sum;
}

void inflow(const Block& cells, LinkKinds kinds, ConstView density, ConstView scale,
            View<double> out) {
  for_each_real(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left) {
    const std::ptrdiff_t at = density.offset(cell);
    store(out.first + at,
          within(left, net_flux(kinds, density.first, at) * load(scale.first + at)));
  });
}

double row_sum(const Block& cells, LinkKinds kinds, ConstView scale) {
  return sum_over<0, 1>(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<0, 1>& sums) {
    const std::ptrdiff_t at = scale.offset(cell);
    Real sum = all(0);
    for (const LinkArrays& links : kinds) {
      const auto in = [&](int m) MIRRORFLOW_INLINED {
        return load(links.weights[m].first + at - links.step);
      };
      const auto out = [&](int m) MIRRORFLOW_INLINED { return load(links.weights[m].first + at); };
      sum = sum + hn::Abs(in(0)) + hn::Abs(in(1) - out(0)) + hn::Abs(in(2) - out(1)) +
            hn::Abs(in(3) - out(2)) + hn::Abs(out(3));
    }
    sums.raise(0, within(left, sum * load(scale.first + at)));
  })[0];
}

void series_term(const Block& cells, LinkKinds kinds, ConstView scale, const SeriesTerm& term) {
  for_each_real(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left) {
    const std::ptrdiff_t at = scale.offset(cell);
    Real next =
        hn::MulSub(net_flux(kinds, term.current.first, at),
                   all(term.reach) * load(scale.first + at), load(term.previous.first + at));
    unrolled<4>([&](auto k) MIRRORFLOW_INLINED {
      if (term.arrays[k].first != nullptr)
        next = hn::MulAdd(all(term.factors[k]), load(term.arrays[k].first + at), next);
    });
    next = within(left, next);
    store(term.previous.first + at, next);
    store(term.sum.first + at, hn::MulAdd(all(term.coefficient), next, load(term.sum.first + at)));
  });
}

std::array<double, 2> activity(const Block& cells, LinkKinds kinds, ConstView density,
                               ConstView logarithm) {
  return sum_over<2>(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<2>& sums) {
    const std::ptrdiff_t at = density.offset(cell);
    const Real from = load(density.first + at);
    for (const LinkArrays& links : kinds) {
      const Real to = load(density.first + at + links.step);
      const Real force = load(links.rise.first + at) +
                         (load(logarithm.first + at + links.step) - load(logarithm.first + at));
      sums.add(0,
               within(left, hn::IfThenElseZero(hn::Min(from, to) > all(0),
                                               hn::Neg(flux(links, density.first, at)) * force)));
      sums.add(1, within(left, from * (load(links.forward.first + at) +
                                       load(links.backward.first + at - links.step))));
    }
  });
}

double size(const Block& cells, ConstView weights, ConstView values) {
  return sum_over<1>(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<1>& sums) {
    sums.add(0, within(left, load(weights, cell) * hn::Abs(load(values, cell))));
  })[0];
}

void advance(const Block& cells, ConstView start, ConstView weights, ConstView change,
             View<double> masses, View<double> density) {
  for_each_real(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left) {
    const Real mass = load(start, cell) + load(weights, cell) * load(change, cell);
    store(masses, cell, left, mass);
    store(density, cell, left, mass / load(weights, cell));
  });
}

std::array<double, 2> local_energy(const Block& cells, const LocalEnergy& of) {
  return sum_over<2>(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<2>& sums) {
    const Real mass = load(of.masses, cell);
    const Real corrected = load(of.corrected, cell);
    const Real density = mass / load(of.weights, cell);
    const Real logarithm = hn::Log(Tag(), hn::Max(density * load(of.shrink, cell), all(1e-300)));
    store(of.density, cell, left, density);
    store(of.logarithm, cell, left, logarithm);
    const Real local = load(of.external, cell) + all(of.temperature) * logarithm;
    sums.add(0,
             within(left, of.gradient ? mass * local - (corrected - mass) * load(of.coupled, cell)
                                      : corrected * local));
    sums.add(1, within(left, hn::Neg(corrected) * logarithm));
  });
}

/// The tilt is the gap at the seam between the cubics through the four points on each side.
void open_seam(const Block& cells, Index inward, View<double> potential) {
  const std::ptrdiff_t step = potential.offset(inward);
  for_each_cell(cells, [=] MIRRORFLOW_BODY(const Index& cell) {
    constexpr std::array to_seam{35.0 / 16, -35.0 / 16, 21.0 / 16, -5.0 / 16};
    double* at = potential.at(cell);
    double tilt = 0;
    for (int k = 0; k < 4; ++k) tilt += to_seam[k] * (at[(-1 - k) * step] - at[k * step]);
    for (int k = 0; k < 4; ++k) at[(-1 - k) * step] -= tilt;
  });
}

/// No flux crosses a wall, so the density's slope there is that of the Gibbs state.
void weigh_wall(const PointWall& wall, ConstView rises, View<double> shrink) {
  for_each_cell(wall.cells, [=] MIRRORFLOW_BODY(const Index& cell) {
    const auto rise = [&](int depth) {
      return wall.inward * rises[cell + along(wall.normal, wall.inward > 0 ? depth : -1 - depth)];
    };
    const double first = rise(0);
    const double most = 1 + std::abs(first);  // a jump may lie on the second link
    const double slope = first + std::max(-most, std::min(first - rise(1), most));
    const std::size_t place = wall.cells.place(cell);
    shrink[cell] *= wall.factors[place] / wall_factor(slope - wall.growths[place]);
  });
}

/// The end correction of the flux along a wall is minus a 24th of its inward slope. The walls'
/// factor gives all of that for a gradient. Any other drift adds its curl times the density, which
/// counts once at the wall and once more on the way from there to the first point.
void add_curl(const Block& links, const WallCurl& of) {
  const Index inward = along(of.normal, of.inward);
  const Index step = along(of.tangent);
  const ConstView across = of.normal_falls.from(of.inward > 0 ? Index{} : inward);
  for_each_cell(links, [=] MIRRORFLOW_BODY(const Index& cell) {
    const auto curl = [&](const Index& at) {
      return (of.tangent_falls[at + inward] - of.tangent_falls[at]) -
             of.inward * (across[at + step] - across[at]);
    };
    const double factor = 2 / (of.shrink[cell] + of.shrink[cell + step]);
    of.rises[cell] += std::clamp(24 * factor - 23, 0.0, 3.0) *
                      (2 * curl(cell) - curl(cell + inward)) / (24 * of.temperature);
  });
}

const PointKernels& point_table() {
  static constexpr PointKernels table{rises,       fit,        weigh,   inflow,  row_sum,
                                      series_term, activity,   size,    advance, local_energy,
                                      open_seam,   weigh_wall, add_curl};
  return table;
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
