#pragma once

#include "formula/graph.hpp"

namespace mirrorflow::formula {

/// The number fraction · 2^exponent. Its exponent is itself a floating-point number, so that
/// exp(z) neither overflows nor vanishes in the middle of a formula such as log(1 + exp(z)).
struct Wide {
  explicit Wide(long double value, long double power = 0);
  long double rounded() const;

  long double fraction;
  long double exponent;
};

Wide apply_widely(Op op, const Wide& a, const Wide& b, const Wide& c);

}  // namespace mirrorflow::formula
