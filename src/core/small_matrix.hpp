// Matrices of a mesh's size. Those of fewer directions go on as the identity.
#pragma once

#include <array>

#include "core/point.hpp"

namespace mirrorflow {

using Matrix = std::array<std::array<double, most_mesh_dimensions>, most_mesh_dimensions>;

inline constexpr Matrix identity_matrix{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

inline double cofactor(const Matrix& m, int row, int column) {
  const auto at = [&](int down, int right) { return m[(row + down) % 3][(column + right) % 3]; };
  return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
}

inline double determinant(const Matrix& m) {
  return m[0][0] * cofactor(m, 0, 0) + m[0][1] * cofactor(m, 0, 1) + m[0][2] * cofactor(m, 0, 2);
}

/// From d × d entries, row by row.
inline Matrix matrix_of(const double* entries, int dimension) {
  Matrix m = identity_matrix;
  for (int k = 0; k < dimension * dimension; ++k) m[k / dimension][k % dimension] = entries[k];
  return m;
}

}  // namespace mirrorflow
