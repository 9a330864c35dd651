#include "model/inverse_hessian.hpp"

#include <algorithm>
#include <cmath>

#include "core/array_passes.hpp"
#include "core/array_sums.hpp"
#include "core/cholesky.hpp"
#include "model/potential_passes.hpp"
#include "model/vector_math.hpp"

namespace mirrorflow {

Points InverseHessian::times(const Points& vectors) const {
  Points products = vectors.blank();
  for_all<passes::multiply>(entries_of(vectors), vectors, diagonal, products);
  for (const Points& u : directions)
    for_all<passes::add_along>(axes_of(u), factor, dot_products(u, vectors), u, products);
  return products;
}

DeviceArray InverseHessian::log_determinants() const {
  DeviceArray sums(diagonal.size(), diagonal.device());
  const auto add_logarithms = [&](Points terms) {
    if (terms.device() == Device::cuda) {
      for_all_on_card<passes::take_logarithm>(entries_of(terms), terms);
    } else {
      log_many(terms.coordinates.size(), terms.axis(0), terms.axis(0));
    }
    for_all<passes::add_axes>(axes_in_turn(terms), terms, sums);
  };
  Points terms = diagonal;
  // Several directions are the columns of a triangular factor, with nothing on the diagonal.
  for (int d = 0; d < diagonal.dimension() && directions.size() > 1; ++d) {
    for (std::size_t k = 0; k < sums.size(); ++k)
      terms.axis(d)[k] = factor * std::pow(directions[d].axis(d)[k], 2);
  }
  add_logarithms(std::move(terms));
  if (directions.size() != 1) return sums;
  // The matrix determinant lemma: det(D + s u uᵀ) = det D · (1 + s uᵀD⁻¹u).
  Points lemma(sums.size(), 1, sums.device());
  fill_array(1, lemma.coordinates);
  for_all<passes::add_rank_one>(axes_in_turn(diagonal), factor, directions[0], diagonal, lemma);
  add_logarithms(std::move(lemma));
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
