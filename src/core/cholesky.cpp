#include "core/cholesky.hpp"

#include <Eigen/Cholesky>

namespace mirrorflow {

// Eigen stores by columns, so it sees Lᵀ.
using Eigen::MatrixXd;

bool factor_cholesky(std::size_t size, std::span<double> matrix) {
  const auto rows = static_cast<Eigen::Index>(size);
  Eigen::Map<MatrixXd> a(matrix.data(), rows, rows);
  const Eigen::LLT<MatrixXd> factors(a);
  const bool definite =
      factors.info() == Eigen::Success &&
      (factors.matrixLLT().diagonal().array().square() > 1e-14 * a.diagonal().array()).all();
  a = factors.matrixU();
  return definite;
}

void solve_cholesky(std::span<const double> factor, std::span<double> b) {
  const auto rows = static_cast<Eigen::Index>(b.size());
  const Eigen::Map<const MatrixXd> upper(factor.data(), rows, rows);
  Eigen::Map<Eigen::VectorXd> x(b.data(), rows);
  upper.transpose().triangularView<Eigen::Lower>().solveInPlace(x);
  upper.triangularView<Eigen::Upper>().solveInPlace(x);
}

std::vector<double> invert_cholesky(std::size_t size, std::span<const double> factor) {
  std::vector<double> inverse(size * size);
  for (std::size_t i = 0; i < size; ++i) {
    inverse[i * size + i] = 1;
    solve_cholesky(factor, std::span(inverse).subspan(i * size, size));
  }
  return inverse;
}

}  // namespace mirrorflow
