#include "model/series.hpp"

#include <array>
#include <cmath>
#include <numbers>

namespace mirrorflow {
namespace {

/// Interpolates f at the Chebyshev points of [−radius, radius], and gives powers of the variable.
template <int Terms, class Function>
void fit(double (&powers)[Terms], long double radius, const Function& f) {
  using Polynomial = std::array<long double, Terms>;
  const auto angle = [](int j) { return std::numbers::pi_v<long double> * (j + 0.5L) / Terms; };
  Polynomial sum{};
  Polynomial previous{};
  Polynomial chebyshev{1};
  for (int degree = 0; degree < Terms; ++degree) {
    long double coefficient = 0;
    for (int j = 0; j < Terms; ++j) {
      coefficient += f(radius * std::cos(angle(j))) * std::cos(degree * angle(j));
    }
    const int twice = degree == 0 ? 1 : 2;
    Polynomial next{};
    for (int k = 0; k < Terms; ++k) {
      sum[k] += twice * coefficient / Terms * chebyshev[k];
      next[k] = (k > 0 ? twice * chebyshev[k - 1] : 0) - previous[k];
    }
    previous = chebyshev;
    chebyshev = next;
  }
  for (int k = 0; k < Terms; ++k) powers[k] = static_cast<double>(sum[k] / std::pow(radius, k));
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
