// Symmetric positive-definite matrices, stored by rows.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace mirrorflow {

/// Replaces A by the lower triangular L with A = L Lᵀ. False if A is not positive definite by a
/// margin that keeps the diagonal of L clear of rounding.
bool factor_cholesky(std::size_t size, std::span<double> matrix);

/// Replaces b by the solution of L Lᵀ x = b.
void solve_cholesky(std::span<const double> factor, std::span<double> b);

/// (L Lᵀ)⁻¹.
std::vector<double> invert_cholesky(std::size_t size, std::span<const double> factor);

}  // namespace mirrorflow
