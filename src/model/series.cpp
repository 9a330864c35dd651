#include "model/series.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/polynomial.hpp"

namespace mirrorflow {
namespace {

/// Interpolates f at the Chebyshev points of [−radius, radius], and gives powers of the variable.
template <int Terms, class Function>
void fit(double (&powers)[Terms], long double radius, const Function& f) {
  std::array<long double, Terms> nodes{};
  std::array<long double, Terms> values{};
  for (int j = 0; j < Terms; ++j) {
    nodes[j] = radius * std::cos(std::numbers::pi_v<long double> * (j + 0.5L) / Terms);
    values[j] = f(nodes[j]);
  }
  std::ranges::copy(polynomial_through(nodes, values), powers);
}

Series fitted() {
  Series result{};
  fit(result.exp, std::numbers::ln2 / 2, [](long double r) { return std::expm1(r) / r; });
  fit(result.erf, 1, [](long double t) {
    const long double u = (t + 1) / Series::erf_stretch;
    const long double z = Series::erf_pole * u / (1 - u);
    return (std::exp(z * z) * std::erfc(z) - 1) / u;
  });
  return result;
}

}  // namespace

const Series& series() {
  static const Series coefficients = fitted();
  return coefficients;
}

}  // namespace mirrorflow
