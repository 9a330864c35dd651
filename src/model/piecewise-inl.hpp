// A `Piecewise` on vectors. Highway includes this file once for each instruction set.
#if defined(MIRRORFLOW_PIECEWISE) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_PIECEWISE
#undef MIRRORFLOW_PIECEWISE
#else
#define MIRRORFLOW_PIECEWISE
#endif

#include "model/lanes-inl.hpp"
#include "model/piecewise.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE::lanes {

struct PackJet {
  Pack value;
  Pack slope;
  Pack curvature;
};

struct PackPair {
  Pack first;
  Pack second;
};

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE PackPair gather_pairs(const double* table, const std::int64_t* places) {
  return {all(table[*places]), all(table[*places + 1])};
}
#else
/// The pairs of numbers at every other place, one pair after the other.
template <class D>
HWY_INLINE hn::Vec<D> alternate_pairs(D d, const double* table, const std::int64_t* places) {
  if constexpr (hn::MaxLanes(D()) == 2) {
    return hn::LoadU(d, table + *places);
  } else {
    constexpr hn::Half<D> half;
    return hn::Combine(d, alternate_pairs(half, table, places + hn::MaxLanes(half)),
                       alternate_pairs(half, table, places));
  }
}

/// The number at each lane's place, and the next one. Loading pairs and interleaving them is
/// several times faster than the processor's own gathers.
HWY_INLINE PackPair gather_pairs(const double* table, const std::int64_t* places) {
  const Pack even = alternate_pairs(tag, table, places);
  const Pack odd = alternate_pairs(tag, table, places + 1);
  return {hn::InterleaveLower(tag, even, odd), hn::InterleaveUpper(tag, even, odd)};
}
#endif

/// NaN where a piece is not fitted. Horner's scheme with derivatives (Knuth 1997, section 4.6.4).
HWY_INLINE PackJet from_pieces(const Piecewise& f, Pack x) {
  const hn::RebindToSigned<Tag> whole;
  const auto number = [&](std::int64_t value) HWY_ATTR { return hn::Set(whole, value); };
  constexpr std::int64_t half_piece = std::int64_t{1} << (Piecewise::dropped_bits - 1);
  const auto bits = hn::BitCast(whole, x);
  const Pack middle =
      hn::BitCast(tag, hn::Or(hn::AndNot(number(2 * half_piece - 1), bits), number(half_piece)));
  // Places are reckoned in doubles, for which every instruction set has comparisons and products.
  const hn::RebindToUnsigned<Tag> natural;
  const auto leading = hn::ShiftRight<Piecewise::dropped_bits>(hn::BitCast(natural, hn::Abs(x)));
  const Pack shift = all(0x1p52);
  Pack piece = hn::Or(hn::BitCast(tag, leading), shift) - all(0x1p52 + Piecewise::first_piece);
  const auto outside = hn::Or(piece<all(0), piece> all(Piecewise::pieces - 1));
  piece = hn::IfThenElse(outside, all(2 * Piecewise::pieces),
                         piece + hn::IfThenElseZero(x < all(0), all(Piecewise::pieces)));
  std::int64_t places[hn::MaxLanes(tag)];
  hn::StoreU(hn::BitCast(whole, hn::Xor(hn::MulAdd(piece, all(f.degree() + 1), shift), shift)),
             whole, places);

  const Pack u = x - middle;
  const PackPair highest = gather_pairs(f.coefficients() + f.degree() - 1, places);
  Pack slope = highest.second;
  Pack value = hn::MulAdd(slope, u, highest.first);
  Pack half_curvature = all(0);
  const auto add_term = [&](Pack coefficient) HWY_ATTR {
    half_curvature = hn::MulAdd(half_curvature, u, slope);
    slope = hn::MulAdd(slope, u, value);
    value = hn::MulAdd(value, u, coefficient);
  };
  for (int k = f.degree() - 3; k >= 0; k -= 2) {
    const PackPair next = gather_pairs(f.coefficients() + k, places);
    add_term(next.second);
    add_term(next.first);
  }
  if (f.degree() % 2 == 0) add_term(gather_pairs(f.coefficients(), places).first);
  return {value, slope, half_curvature + half_curvature};
}

/// A lane's result does not depend on its neighbours, nor on which pieces had been fitted before.
HWY_NOINLINE inline void fit_and_look_up(const Piecewise& f, const double* x, double* results) {
  constexpr std::size_t width = hn::MaxLanes(tag);
  bool fitted[width];
  for (std::size_t k = 0; k < width; ++k) fitted[k] = f.prepare(x[k]);
  const PackJet jet = from_pieces(f, hn::LoadU(tag, x));
  hn::StoreU(jet.value, tag, results);
  hn::StoreU(jet.slope, tag, results + width);
  hn::StoreU(jet.curvature, tag, results + 2 * width);
  for (std::size_t k = 0; k < width; ++k) {
    if (fitted[k]) continue;
    const Jet<double> exact = f.exact(x[k]);
    results[k] = exact.value;
    results[width + k] = exact.slope;
    results[2 * width + k] = exact.curvature;
  }
}

HWY_INLINE PackJet look_up(const Piecewise& f, Pack x) {
  const PackJet jet = from_pieces(f, x);
  if (HWY_LIKELY(hn::AllTrue(tag, jet.slope == jet.slope))) return jet;  // NOLINT: false for NaN
  constexpr std::size_t width = hn::MaxLanes(tag);
  double arguments[width];
  double results[3 * width];
  hn::StoreU(x, tag, arguments);
  fit_and_look_up(f, arguments, results);
  return {hn::LoadU(tag, results), hn::LoadU(tag, results + width),
          hn::LoadU(tag, results + 2 * width)};
}

}  // namespace mirrorflow::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
