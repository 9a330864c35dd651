#include "model/inverse_hessian.hpp"

#include <algorithm>
#include <cmath>

#include "core/cholesky.hpp"
#include "model/vector_math.hpp"

namespace mirrorflow {

Points InverseHessian::times(const Points& vectors) const {
  const std::size_t n = vectors.size();
  Points products = vectors;
  for (std::size_t k = 0; k < products.coordinates.size(); ++k) {
    products.coordinates[k] *= diagonal.coordinates[k];
  }
  for (const Points& u : directions) {
    std::vector<double> dots(n);
    for (int d = 0; d < u.dimension(); ++d) {
      const double* along = u.axis(d);
      const double* entries = vectors.axis(d);
      for (std::size_t k = 0; k < n; ++k) dots[k] += along[k] * entries[k];
    }
    for (int d = 0; d < u.dimension(); ++d) {
      const double* along = u.axis(d);
      double* entries = products.axis(d);
      for (std::size_t k = 0; k < n; ++k) entries[k] += factor * dots[k] * along[k];
    }
  }
  return products;
}

std::vector<double> InverseHessian::log_determinants() const {
  const std::size_t n = diagonal.size();
  std::vector<double> sums(n);
  std::vector<double> terms(n);
  const auto add_logarithms = [&] {
    log_many(n, terms.data(), terms.data());
    for (std::size_t k = 0; k < n; ++k) sums[k] += terms[k];
  };
  // Several directions are the columns of a triangular factor, with nothing on the diagonal.
  const bool triangular = directions.size() > 1;
  for (int d = 0; d < diagonal.dimension(); ++d) {
    const double* entries = triangular ? directions[d].axis(d) : diagonal.axis(d);
    for (std::size_t k = 0; k < n; ++k) {
      terms[k] = triangular ? factor * entries[k] * entries[k] : entries[k];
    }
    add_logarithms();
  }
  if (directions.size() != 1) return sums;
  // The matrix determinant lemma: det(D + s u uᵀ) = det D · (1 + s uᵀD⁻¹u).
  std::fill(terms.begin(), terms.end(), 1.0);
  for (int d = 0; d < diagonal.dimension(); ++d) {
    const double* u = directions[0].axis(d);
    const double* entries = diagonal.axis(d);
    for (std::size_t k = 0; k < n; ++k) terms[k] += factor * u[k] * u[k] / entries[k];
  }
  add_logarithms();
  return sums;
}

InverseHessian invert_hessians(const Potential& potential, const Points& thetas) {
  const int size = thetas.dimension();
  const bool diagonal = potential.separable() || size == 1;
  InverseHessian result{Points(thetas.size(), size)};
  if (!diagonal) result.directions.assign(size, result.diagonal);
  std::vector<double> theta(size);
  std::vector<double> matrix(size * size);
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    if (k == 0 || !potential.quadratic()) {
      thetas.load(k, theta);
      potential.hessian(theta, matrix);
      if (!diagonal) {
        bool definite = factor_cholesky(size, matrix);
        matrix = invert_cholesky(size, matrix);
        definite = definite && factor_cholesky(size, matrix);
        if (!definite) std::fill(matrix.begin(), matrix.end(), std::nan(""));
      }
    }
    for (int i = 0; i < size; ++i) {
      if (diagonal) result.diagonal.axis(i)[k] = 1 / matrix[i * size + i];
      for (int j = 0; j <= i && !diagonal; ++j) {
        result.directions[j].axis(i)[k] = matrix[i * size + j];
      }
    }
  }
  return result;
}

InverseHessian inverse_hessian(const Potential& potential, const Points& thetas,
                               const Points& omegas) {
  const auto* structured = dynamic_cast<const StructuredPotential*>(&potential);
  return structured != nullptr ? structured->inverse_hessian(thetas, omegas)
                               : invert_hessians(potential, thetas);
}

double exponent_at_zero(const Potential& potential) {
  const auto* structured = dynamic_cast<const StructuredPotential*>(&potential);
  return structured != nullptr ? structured->exponent_at_zero() : 1;
}

}  // namespace mirrorflow
