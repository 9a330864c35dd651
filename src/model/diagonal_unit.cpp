#include "model/diagonal_unit.hpp"

#include <algorithm>

namespace mirrorflow {

void DiagonalUnit::evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                                 Vector slopes) const {
  std::fill_n(values.begin(), n, 0.0);
  for (std::size_t d = 0; d < inputs_; ++d) {
    const double factor = scale_ * x[d];
    const double* u = thetas.data() + d * n;
    const double* v = u + inputs_ * n;
    for (std::size_t k = 0; k < n; ++k) values[k] += factor * (u[k] - v[k]) * (u[k] + v[k]);
    for (std::size_t k = 0; k < n && !slopes.empty(); ++k) {
      slopes[d * n + k] = 2 * factor * u[k];
      slopes[(inputs_ + d) * n + k] = -2 * factor * v[k];
    }
  }
}

}  // namespace mirrorflow
