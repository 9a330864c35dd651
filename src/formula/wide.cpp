#include "formula/wide.hpp"

#include <algorithm>
#include <numbers>

namespace mirrorflow::formula {
namespace {

using Real = long double;

Real scaled(Real fraction, Real exponent) {
  return std::ldexp(fraction, static_cast<int>(std::clamp(exponent, -1e5L, 1e5L)));
}

Wide two_to(Real power) {
  if (!std::isfinite(power)) return Wide(std::exp2(power));
  return Wide(std::exp2(power - std::floor(power)), std::floor(power));
}

Real log2_of(const Wide& a) { return std::log2(a.fraction) + a.exponent; }

/// a + sign · b
Wide sum(const Wide& a, const Wide& b, Real sign) {
  if (a.fraction == 0) return Wide(sign * b.fraction, b.exponent);
  if (b.fraction == 0) return a;
  const Real top = std::max(a.exponent, b.exponent);
  return Wide(scaled(a.fraction, a.exponent - top) + sign * scaled(b.fraction, b.exponent - top),
              top);
}

Wide product(const Wide& a, const Wide& b) {
  return Wide(a.fraction * b.fraction, a.exponent + b.exponent);
}

}  // namespace

Wide::Wide(Real value, Real power) : fraction(value), exponent(0) {
  if (value == 0 || !std::isfinite(value)) return;
  int shift = 0;
  fraction = std::frexp(value, &shift);
  exponent = power + shift;
}

Real Wide::rounded() const { return scaled(fraction, exponent); }

Wide apply_widely(Op op, const Wide& a, const Wide& b, const Wide& c) {
  using enum Op;
  const Real x = a.rounded();
  const Real y = b.rounded();
  const Real plain = apply(op, x, y, c.rounded());
  const bool usual = std::isnormal(plain) && (std::isnormal(x) || a.fraction == 0);
  constexpr Real log2e = std::numbers::log2e_v<Real>;
  // clang-format off
  switch (op) {
    case less: case at_most: case equal: case unequal:
      return x == y && std::isfinite(a.fraction)
                 ? Wide(apply<Real>(op, sum(a, b, -1).fraction, 0, 0)) : Wide(plain);
    case min: return sum(b, a, -1).fraction < 0 ? b : a;
    case max: return sum(a, b, -1).fraction < 0 ? b : a;
    case choose: return a.fraction != 0 ? b : c;
    case abs: case negate: return Wide(apply<Real>(op, a.fraction, 0, 0), a.exponent);
    case add: return sum(a, b, 1);
    case subtract: return sum(a, b, -1);
    case multiply: return product(a, b);
    case times: return a.fraction == 0 || b.fraction == 0 ? Wide(0) : product(a, b);
    case square: return product(a, a);
    case divide: return Wide(a.fraction / b.fraction, a.exponent - b.exponent);
    default: break;
  }
  if (usual) return Wide(plain);
  switch (op) {
    case exp: return two_to(x * log2e);
    case cosh: return two_to(std::abs(x) * log2e - 1);
    case sinh: return std::abs(x) < 1 ? a
                          : product(Wide(x < 0 ? -1 : 1), two_to(std::abs(x) * log2e - 1));
    case log: return Wide(log2_of(a) / log2e);
    case log2: return Wide(log2_of(a));
    case log10: return Wide(log2_of(a) / std::log2(10.0L));
    case sqrt: return two_to(log2_of(a) / 2);
    case power: return a.fraction > 0 ? two_to(y * log2_of(a)) : Wide(plain);
    case lower_power: return a.fraction != 0 ? apply_widely(divide, c, a, a) : Wide(plain);
    default: return Wide(plain);
  }
  // clang-format on
}

}  // namespace mirrorflow::formula
