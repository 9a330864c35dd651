#include "core/simd.hpp"

#include "finite_volume/fluxes/point_kernels.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "finite_volume/fluxes/point_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "finite_volume/fluxes/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

/// Calls visit(offset, left) for each vector of a block, with the cells that are left in its row.
template <class Visit>
HWY_INLINE void for_each_vector(const Block& block, const ConstView& any, const Visit& visit) {
  for (int k = block.first[2]; k < block.end(2); ++k) {
    for (int j = block.first[1]; j < block.end(1); ++j) {
      const std::ptrdiff_t row = any.at({block.first[0], j, k}) - any.first;
      for (int i = 0; i < block.count[0]; i += lanes) visit(row + i, block.count[0] - i);
    }
  }
}

HWY_INLINE Lanes clamped(Lanes x, double most) {
  return hn::Min(hn::Max(x, all(-most)), all(most));
}

void rises(const Block& links, ConstView potential, ConstView falls, double temperature,
           const LinkArrays& arrays) {
  const Lanes inverse = all(1 / temperature);
  for_each_vector(links, potential, [&](std::ptrdiff_t at, int left) MIRRORFLOW_INLINED {
    Lanes rise = load(potential.first + at + arrays.step) - load(potential.first + at);
    if (falls.first != nullptr) rise = rise - load(falls.first + at);
    store(arrays.rise.first + at, within(left, rise * inverse));
  });
}

void fit(const Block& links, const LinkArrays& arrays, FluxTerms terms, const LinkFit& out) {
  const bool fourth_order = terms != FluxTerms::second_order;
  const std::ptrdiff_t step = arrays.step;
  for_each_vector(links, arrays.conductance, [&](std::ptrdiff_t at, int left) MIRRORFLOW_INLINED {
    const double* conductances = arrays.conductance.first + at;
    const double* all_rises = arrays.rise.first + at;
    const Lanes k = within(left, load(conductances));
    const auto linked = k > all(0);
    const Lanes rise = hn::IfThenElseZero(linked, load(all_rises));

    const Lanes p = hn::Abs(rise);
    const Lanes p2 = p * p;
    const Lanes decay =
        hn::IfThenZeroElse(p > all(700), hn::Exp(Tag(), hn::Neg(hn::Min(p, all(700)))));
    const auto small = p < all(0.1);
    const Lanes filled = all(1) - decay;
    const Lanes series = hn::MulAdd(
        hn::MulAdd(hn::MulAdd(all(-1.0 / 1209600), p2, all(1.0 / 30240)), p2, all(-1.0 / 720)), p2,
        all(1.0 / 12));
    const Lanes even = hn::MulAdd(p, all(0.5), all(1));
    const Lanes kappa = hn::IfThenElse(
        small, series, hn::NegMulAdd(filled, even, p) / hn::IfThenElse(small, all(1), filled * p2));
    Lanes downhill = k * hn::MulAdd(p2, kappa, even);

    Lanes offset = all(0);
    Lanes share = all(0);
    if (fourth_order) {
      const Lanes k_before = load(conductances - step);
      const Lanes k_after = load(conductances + step);
      const auto has_before = k_before > all(0);
      const auto has_after = k_after > all(0);
      const Lanes before = hn::IfThenElse(has_before, load(all_rises - step), rise);
      const Lanes after = hn::IfThenElse(has_after, load(all_rises + step), rise);
      // The series in Φ's derivatives mean nothing beside a jump, and fade out there.
      const Lanes scale = hn::MulAdd(hn::Min(hn::Abs(before), hn::Abs(after)), all(2), all(2));
      const Lanes rough = clamped(((before + after) - (rise + rise)) / scale, 1e30);
      const Lanes smooth = all(1) / hn::MulAdd(rough * rough, rough * rough, all(1));
      const Lanes low = hn::IfThenElse(has_before, k_before, k);
      const Lanes high = hn::IfThenElse(has_after, k_after, k);
      const Lanes growth = (high - low) / hn::MulAdd(high + low, all(0.5), k);
      const Lanes x =
          clamped(smooth * kappa * hn::MulAdd(rise, growth, (after - before) * all(0.5)), 1);
      downhill = downhill * hn::MulAdd(hn::MulAdd(hn::MulAdd(x, all(1.0 / 6), all(0.5)), x, all(1)),
                                       x, all(1));
      // The mean of the weight exp(Φ/τ) / k over the link, to first order in δP and δ log k.
      const Lanes mean = kappa * rise;
      const Lanes variance = all(0.25) - hn::MulAdd(mean, mean, kappa + kappa);
      const Lanes skew = rise * hn::IfThenElse(small, all(1.0 / 720), (all(1.0 / 12) - kappa) / p2);
      const Lanes by_curvature =
          hn::MulSub(all(3), skew, kappa * mean) * ((after - before) * all(0.5));
      offset = hn::IfThenElseZero(
          linked, clamped(mean - smooth * hn::MulAdd(variance, growth, by_curvature), 0.5));
      const auto regular =
          hn::Min(hn::Min(k_before, k_after), k) * all(5) > hn::Max(hn::Max(k_before, k_after), k);
      if (terms == FluxTerms::all) share = hn::IfThenElseZero(regular, smooth);
    }
    downhill = hn::IfThenElseZero(linked, downhill);
    const Lanes uphill = downhill * decay;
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
  for_each_vector(links, shrink, [&](std::ptrdiff_t at, int left) MIRRORFLOW_INLINED {
    const Lanes k = load(arrays.conductance.first + at);
    const Lanes kappa = load(fit.kappa.first + at);
    // κ over k at the point that the link shares with another. The harmonic mean of κ keeps the
    // flux across a jump from taking its neighbour's.
    const auto at_end = [&](std::ptrdiff_t other) MIRRORFLOW_INLINED {
      const Lanes k_other = load(arrays.conductance.first + other);
      const auto linked = k_other > all(0);
      const Lanes kappa_other = hn::IfThenElse(linked, load(fit.kappa.first + other), kappa);
      const Lanes below = (kappa + kappa_other) * (k + hn::IfThenElse(linked, k_other, k));
      return hn::IfThenElseZero(kappa > all(0), all(4) * kappa * kappa_other / below);
    };
    const Lanes a = load(fit.a.first + at);
    const Lanes b = load(fit.b.first + at);
    const Lanes m = load(fit.offset.first + at);
    const Lanes spread = load(fit.offset.first + at + step) - load(fit.offset.first + at - step);
    const Lanes odd = m * hn::NegMulAdd(spread, all(0.25), all(0.5));
    const Lanes even = hn::MulAdd(m, m, kappa - all(1.0 / 6));
    const Lanes share = load(fit.share.first + at);
    const auto blend = [&](Lanes skew, Lanes symmetric) MIRRORFLOW_INLINED {
      return hn::MulAdd(share, skew + symmetric, hn::Neg(symmetric));
    };
    const Lanes lower = blend(even + odd, a * at_end(at - step));
    const Lanes upper = blend(even - odd, b * at_end(at + step));
    const Lanes middle = all(1) - (lower + upper);

    // A link along a wall also carries the flux of the wall's end correction.
    const Lanes from = load(shrink.first + at);
    const Lanes to = load(shrink.first + at + step);
    const auto across = hn::Or(from == all(1), to == all(1));
    const Lanes factor =
        hn::IfThenElse(across, all(temperature), all(2 * temperature) / (from + to));
    const auto put = [&](const View<double>& array, Lanes value, Lanes end) MIRRORFLOW_INLINED {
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
HWY_INLINE Lanes flux(const LinkArrays& links, const double* density, std::ptrdiff_t at) {
  const auto weight = [&](int m) MIRRORFLOW_INLINED { return load(links.weights[m].first + at); };
  const double* here = density + at;
  return hn::MulAdd(weight(0), load(here - links.outer_step), weight(1) * load(here)) +
         hn::MulAdd(weight(3), load(here + links.step + links.outer_step),
                    weight(2) * load(here + links.step));
}

HWY_INLINE Lanes net_flux(std::span<const LinkArrays> kinds, const double* density,
                          std::ptrdiff_t at) {
  Lanes sum = all(0);
  for (const LinkArrays& links : kinds)
    sum = sum + (flux(links, density, at - links.step) - flux(links, density, at));
  return sum;
}

void inflow(const Block& cells, std::span<const LinkArrays> kinds, ConstView density,
            ConstView scale, View<double> out) {
  for_each_vector(cells, density, [&](std::ptrdiff_t at, int left) MIRRORFLOW_INLINED {
    store(out.first + at,
          within(left, net_flux(kinds, density.first, at) * load(scale.first + at)));
  });
}

double row_sum(const Block& cells, std::span<const LinkArrays> kinds, ConstView scale) {
  Lanes most = all(0);
  for_each_vector(cells, scale, [&](std::ptrdiff_t at, int left) MIRRORFLOW_INLINED {
    Lanes sum = all(0);
    for (const LinkArrays& links : kinds) {
      const auto in = [&](int m) MIRRORFLOW_INLINED {
        return load(links.weights[m].first + at - links.step);
      };
      const auto out = [&](int m) MIRRORFLOW_INLINED { return load(links.weights[m].first + at); };
      sum = sum + hn::Abs(in(0)) + hn::Abs(in(1) - out(0)) + hn::Abs(in(2) - out(1)) +
            hn::Abs(in(3) - out(2)) + hn::Abs(out(3));
    }
    sum = within(left, sum * load(scale.first + at));
    most = hn::Max(most, hn::IfThenElse(hn::IsNaN(sum), all(HUGE_VAL), sum));
  });
  return largest(most);
}

void series_term(const Block& cells, std::span<const LinkArrays> kinds, ConstView scale,
                 const SeriesTerm& given) {
  const SeriesTerm term = given;
  for_each_vector(cells, scale, [&](std::ptrdiff_t at, int left) MIRRORFLOW_INLINED {
    Lanes next =
        hn::MulSub(net_flux(kinds, term.current.first, at),
                   all(term.reach) * load(scale.first + at), load(term.previous.first + at));
    for (std::size_t k = 0; k < term.arrays.size(); ++k)
      next = hn::MulAdd(all(term.factors[k]), load(term.arrays[k].first + at), next);
    next = within(left, next);
    store(term.previous.first + at, next);
    store(term.sum.first + at, hn::MulAdd(all(term.coefficient), next, load(term.sum.first + at)));
  });
}

LinkSums activity(const Block& cells, std::span<const LinkArrays> kinds, ConstView density,
                  ConstView logarithm) {
  Lanes work = all(0);
  Lanes gross = all(0);
  for_each_vector(cells, density, [&](std::ptrdiff_t at, int left) MIRRORFLOW_INLINED {
    const Lanes from = load(density.first + at);
    for (const LinkArrays& links : kinds) {
      const Lanes to = load(density.first + at + links.step);
      const Lanes force = load(links.rise.first + at) +
                          (load(logarithm.first + at + links.step) - load(logarithm.first + at));
      work = work + within(left, hn::IfThenElseZero(hn::Min(from, to) > all(0),
                                                    flux(links, density.first, at) * force));
      gross = gross + within(left, from * (load(links.forward.first + at) +
                                           load(links.backward.first + at - links.step)));
    }
  });
  return {-total(work), total(gross)};
}

double size(const Block& cells, ConstView weights, ConstView values) {
  Lanes sum = all(0);
  for_each_vector(cells, values, [&](std::ptrdiff_t at, int left) MIRRORFLOW_INLINED {
    sum = sum + within(left, load(weights.first + at) * hn::Abs(load(values.first + at)));
  });
  return total(sum);
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(rises);
HWY_EXPORT(fit);
HWY_EXPORT(weigh);
HWY_EXPORT(inflow);
HWY_EXPORT(row_sum);
HWY_EXPORT(series_term);
HWY_EXPORT(activity);
HWY_EXPORT(size);

void find_rises(const Block& links, ConstView potential, ConstView falls, double temperature,
                const LinkArrays& arrays) {
  HWY_DYNAMIC_DISPATCH(rises)(links, potential, falls, temperature, arrays);
}

void fit_links(const Block& links, const LinkArrays& arrays, FluxTerms terms,
               const LinkFit& result) {
  HWY_DYNAMIC_DISPATCH(fit)(links, arrays, terms, result);
}

void weigh_links(const Block& links, const LinkFit& fitted, ConstView shrink, double temperature,
                 const LinkArrays& arrays) {
  HWY_DYNAMIC_DISPATCH(weigh)(links, fitted, shrink, temperature, arrays);
}

void net_inflow(const Block& cells, std::span<const LinkArrays> kinds, ConstView density,
                ConstView scale, View<double> out) {
  HWY_DYNAMIC_DISPATCH(inflow)(cells, kinds, density, scale, out);
}

double largest_row_sum(const Block& cells, std::span<const LinkArrays> kinds, ConstView scale) {
  return HWY_DYNAMIC_DISPATCH(row_sum)(cells, kinds, scale);
}

void add_series_term(const Block& cells, std::span<const LinkArrays> kinds, ConstView scale,
                     const SeriesTerm& term) {
  HWY_DYNAMIC_DISPATCH(series_term)(cells, kinds, scale, term);
}

LinkSums sum_links(const Block& cells, std::span<const LinkArrays> kinds, ConstView density,
                   ConstView logarithm) {
  return HWY_DYNAMIC_DISPATCH(activity)(cells, kinds, density, logarithm);
}

double weighted_size(const Block& cells, ConstView weights, ConstView values) {
  return HWY_DYNAMIC_DISPATCH(size)(cells, weights, values);
}

}  // namespace mirrorflow
#endif
