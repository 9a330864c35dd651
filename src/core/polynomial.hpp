#pragma once

#include <cstddef>

namespace mirrorflow {

/// Turns the values at as many of the first nodes into the coefficients of 1, x, x², … in the
/// polynomial through them: Golub and Van Loan (2013), algorithm 4.6.1.
template <class Nodes, class Values>
constexpr Values polynomial_through(const Nodes& nodes, Values values) {
  const std::size_t count = values.size();
  for (std::size_t gap = 1; gap < count; ++gap) {
    for (std::size_t i = count - 1; i >= gap; --i)
      values[i] = (values[i] - values[i - 1]) / (nodes[i] - nodes[i - gap]);
  }
  for (std::size_t k = count; k-- > 0;) {
    for (std::size_t i = k; i + 1 < count; ++i) values[i] -= values[i + 1] * nodes[k];
  }
  return values;
}

}  // namespace mirrorflow
