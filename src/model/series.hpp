// The polynomials behind the vectorised activations, fitted once to the standard library.
#pragma once

namespace mirrorflow {

struct Series {
  /// Beyond it, erf is ±1 to double precision.
  static constexpr double erf_reach = 6;
  static constexpr double erf_pole = 3;
  /// Maps u = z / (z + erf_pole) onto t = erf_stretch · u − 1 in [−1, 1].
  static constexpr double erf_stretch = 2 * (erf_reach + erf_pole) / erf_reach;

  /// exp(r) = 1 + r · P(r) for |r| ≤ log(2)/2.
  double exp[12];
  /// exp(z²) erfc(z) = 1 + u · P(t) for 0 ≤ z ≤ erf_reach. In this form erf(0) is exactly 0.
  double erf[18];
};

const Series& series();

}  // namespace mirrorflow
