// The activations, for a `Real` that is a vector of floats or doubles on the CPU, and one number on
// a card. activations-inl.hpp and cuda/activations.cuh each include this in a namespace that has
// Highway's operations as `hn`, and also `constant`, `quotient`, `log_of_1_plus` and `two_to`.

template <class Real>
struct Activated {
  Real value;
  Real slope;
  Real bend;  ///< f″
};

/// Σ c[k] xᵏ.
template <class Real, std::size_t terms>
HWY_INLINE Real horner(Real x, const double (&c)[terms]) {
  Real sum = constant<Real>(c[terms - 1]);
  HWY_UNROLL(8)
  for (std::size_t k = terms - 1; k > 0; --k) sum = hn::MulAdd(sum, x, constant<Real>(c[k - 1]));
  return sum;
}

/// The same by Estrin's scheme, whose chain of latencies is only as long as the degree's logarithm.
template <class Real, std::size_t terms>
HWY_INLINE Real estrin(Real x, const double (&c)[terms]) {
  Real sums[terms];
  HWY_UNROLL(32)
  for (std::size_t k = 0; k < terms; ++k) sums[k] = constant<Real>(c[k]);
  HWY_UNROLL(8)
  for (std::size_t gap = 1; gap < terms; gap *= 2) {
    HWY_UNROLL(16)
    for (std::size_t k = 0; k + gap < terms; k += 2 * gap)
      sums[k] = hn::MulAdd(sums[k + gap], x, sums[k]);
    x = x * x;
  }
  return sums[0];
}

/// For tanh and the sigmoid, whose derivatives follow from their values.
template <Activation F, class Real>
HWY_INLINE Activated<Real> from_value(Real f) {
  const Real one = constant<Real>(1);
  const Real slope = hn::NegMulAdd(f, f, F == Activation::tanh ? one : f);
  const Real bend =
      F == Activation::tanh ? constant<Real>(-2) * f : hn::NegMulAdd(one + one, f, one);
  return {f, slope, bend * slope};
}

// In single precision.

/// z P(z²) / Q(z²), and ±1 beyond the reach. It passes a NaN on.
template <class Real, std::size_t above, std::size_t below>
HWY_INLINE Real odd_ratio(Real z, double reach, const double (&p)[above],
                          const double (&q)[below]) {
  const Real s = z * z;
  return hn::IfThenElse(s > constant<Real>(reach * reach), hn::CopySign(constant<Real>(1), z),
                        quotient(z * horner(s, p), horner(s, q)));
}

/// exp(−a) for a ≥ 0. It is zero beyond a = 40, so that products of it stay clear of the subnormal
/// numbers.
template <class Real>
HWY_INLINE Real single_decay(Real a) {
  const Real shift = constant<Real>(0x1.8p23 + 127);
  const Real shifted = hn::NegMulAdd(a, constant<Real>(std::numbers::log2e), shift);
  const Real r = hn::MulSub(shifted - shift, constant<Real>(-std::numbers::ln2), a);
  const Real reduced = horner(r, {1, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720});
  return hn::IfThenZeroElse(a > constant<Real>(40), reduced * two_to(shifted));
}

/// For the four that are curved. The ratios minimise the largest relative error, which is below
/// 3e-8.
template <Activation F, class Real>
HWY_INLINE Activated<Real> activate_in_single(Real z) {
  if constexpr (F == Activation::tanh) {
    return from_value<F>(odd_ratio(z, 8.7,
                                   {1, 0.13403215, 0.00352193852, 2.10437582e-05, 1.39620772e-08},
                                   {1, 0.467365396, 0.0259772247, 0.000332875662, 8.02389272e-07}));
  } else if constexpr (F == Activation::erf) {
    const Real slope = constant<Real>(2 * std::numbers::inv_sqrtpi) * single_decay(z * z);
    return {odd_ratio(z, 3.9,
                      {1.12837917, 0.189160444, 0.0526018175, 0.00371657828, 0.000284564222,
                       2.07040955e-06},
                      {1, 0.500972049, 0.113610129, 0.0148710529, 0.0011520608, 3.82844137e-05}),
            slope, constant<Real>(-2) * z * slope};
  } else {
    const Real e = single_decay(hn::Abs(z));
    const Real r = quotient(constant<Real>(1), constant<Real>(1) + e);
    const auto negative = z < constant<Real>(0);
    const Real sigmoid = hn::IfThenElse(negative, e * r, r);
    // log(1 + e) = 2 artanh(u), where u = e / (2 + e) is at most a third.
    const Real u = quotient(e, constant<Real>(2) + e);
    const Real sum = horner(u * u, {2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13});
    return F == Activation::sigmoid
               ? from_value<F>(sigmoid)
               : Activated<Real>{hn::MulAdd(u, sum, hn::IfThenZeroElse(negative, z)), sigmoid,
                                 e * r * r};
  }
}

// In double precision.

/// With exp(−2|z|) = 2ᵏ exp(r), and exp(r) = (P + R) / (P − R) by Padé's approximant of degree
/// (6, 6), tanh takes one division.
template <class Real>
HWY_INLINE Real tanh_of(Real z) {
  const Real size = hn::Abs(z + z);
  const Real far = constant<Real>(40);
  const Real a = hn::IfThenElse(size > far, far, size);  // which passes a NaN on
  const Real shift = constant<Real>(0x1.8p52 + 1023);
  const Real shifted = hn::NegMulAdd(a, constant<Real>(std::numbers::log2e), shift);
  const Real r = hn::MulSub(shifted - shift, constant<Real>(-std::numbers::ln2), a);
  const Real s = r * r;
  const Real even = horner(s, {665280, 75600, 840, 1});
  const Real odd = r * horner(s, {332640, 10080, 42});
  // Grouped so that nothing cancels for a small z, where k = 0.
  const Real less = constant<Real>(1) - two_to(shifted);
  const Real more = constant<Real>(1) + two_to(shifted);
  return hn::CopySign(hn::NegMulAdd(odd, more, even * less) / hn::NegMulAdd(odd, less, even * more),
                      z);
}

/// exp(−a) for a ≥ 0. It is zero beyond a = 230, or 1e-100, so that products of it stay clear of
/// the slow subnormal numbers.
template <class Real>
HWY_INLINE Real decay(Real a, const Series& series) {
  const Real shift = constant<Real>(0x1.8p52 + 1023);
  const Real shifted = hn::NegMulAdd(a, constant<Real>(std::numbers::log2e), shift);
  const Real k = shifted - shift;
  // r = −a − k log 2, with log 2 in two parts of which the first multiplies exactly.
  const Real r = hn::NegMulAdd(k, constant<Real>(0x1.a39ef35793c76p-33),
                               hn::MulSub(k, constant<Real>(-0x1.62e42feep-1), a));
  const auto far = a > constant<Real>(230);
  const Real reduced = hn::MulAdd(r, estrin(r, series.exp), constant<Real>(1));
  return hn::IfThenZeroElse(far, reduced * hn::IfThenZeroElse(far, two_to(shifted)));
}

/// The one exponential from which an activation and its derivatives follow.
template <Activation F, class Real>
HWY_INLINE Real exponential_of(Real z, const Series& series) {
  if constexpr (F == Activation::relu || F == Activation::linear || F == Activation::formula) {
    return constant<Real>(0);
  } else {
    return decay(F == Activation::erf ? z * z : hn::Abs(F == Activation::tanh ? z + z : z), series);
  }
}

/// A formula is not among these: see `look_up`. The last two serve single precision as well.
template <Activation F, class Real>
HWY_INLINE Activated<Real> activate(Real z, Real e, const Series& series) {
  const Real zero = constant<Real>(0);
  const Real one = constant<Real>(1);
  if constexpr (F == Activation::erf) {
    const Real size = hn::Min(hn::Abs(z), constant<Real>(Series::erf_reach));
    const Real u = size / (size + constant<Real>(Series::erf_pole));
    const Real t = hn::MulSub(u, constant<Real>(Series::erf_stretch), one);
    const Real tail = hn::MulAdd(u, estrin(t, series.erf), one);
    const Real slope = constant<Real>(2 * std::numbers::inv_sqrtpi) * e;
    return {hn::CopySign(hn::NegMulAdd(e, tail, one), z), slope, constant<Real>(-2) * z * slope};
  } else if constexpr (F == Activation::tanh) {
    const Real r = one / (one + e);
    const Real f = hn::CopySign((one - e) * r, z);
    return {f, constant<Real>(4) * e * r * r, from_value<F>(f).bend};
  } else if constexpr (F == Activation::sigmoid || F == Activation::softplus) {
    const Real r = one / (one + e);
    const auto sigmoid = from_value<Activation::sigmoid>(hn::IfThenElse(z < zero, e * r, r));
    if constexpr (F == Activation::sigmoid) {
      return {sigmoid.value, e * r * r, sigmoid.bend};
    } else {
      return {hn::IfThenZeroElse(z < zero, z) + log_of_1_plus(e), sigmoid.value, sigmoid.slope};
    }
  } else if constexpr (F == Activation::relu) {
    const Real step = hn::IfThenElse(z > zero, one, zero);
    return {hn::IfThenZeroElse(z < zero, z), hn::IfThenElse(z == zero, constant<Real>(0.5), step),
            zero};
  } else {
    return {z, one, zero};
  }
}
