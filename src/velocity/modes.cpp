#include "velocity/modes.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "core/dense.hpp"
#include "core/device_array.hpp"

namespace mirrorflow {
namespace {

/// SᵀS ≈ RᵀR for S = √w σ(examples, probes), by Cholesky's method with pivoting.
struct Triangle {
  DeviceArray rows;  // of R
  std::vector<int> pivots;
};

Triangle factorise(const Unit& unit, const Samples& examples, const Points& probes,
                   double threshold, std::size_t most) {
  const int m = static_cast<int>(examples.size());
  const int n = static_cast<int>(probes.size());
  DeviceArray storage(examples.size() * n);
  const Rows<double> s{storage.data(), n};
  std::vector<double> left(n);  // each probe's squared distance from the span of the pivots
  for (int q = 0; q < m; ++q) {
    unit.evaluate_many(examples.x(q), n, probes.coordinates, {s[q], probes.size()}, {});
    const double root = std::sqrt(examples.weights[q]);
    for (int p = 0; p < n; ++p) {
      s[q][p] *= root;
      left[p] += s[q][p] * s[q][p];
    }
  }

  Triangle triangle{DeviceArray(most * n), {}};
  const Rows<double> r{triangle.rows.data(), n};
  const double floor = threshold * *std::max_element(left.begin(), left.end());
  std::vector<double> column(std::max<std::size_t>(m, most));
  for (int k = 0; k < most; ++k) {
    const int pivot = static_cast<int>(std::max_element(left.begin(), left.end()) - left.begin());
    for (int q = 0; q < m; ++q) column[q] = s[q][pivot];
    add_transposed_product(m, n, s, column.data(), r[k]);
    for (int j = 0; j < k; ++j) column[j] = -r[j][pivot];
    add_transposed_product(k, n, r, column.data(), r[k]);
    if (!(r[k][pivot] > floor)) break;
    const double scale = 1 / std::sqrt(r[k][pivot]);
    for (int p = 0; p < n; ++p) {
      r[k][p] *= scale;
      left[p] -= r[k][p] * r[k][p];
    }
    triangle.pivots.push_back(pivot);
  }
  return triangle;
}

}  // namespace

Modes Modes::first(std::size_t count) const {
  Modes fewer = *this;
  fewer.weights.resize(count * thetas.size());
  fewer.strengths.resize(count);
  return fewer;
}

Modes principal_modes(const Unit& unit, const Samples& examples, const Points& probes,
                      double threshold, std::size_t most, std::size_t too_many) {
  const Triangle triangle = factorise(unit, examples, probes, threshold, std::min(most, too_many));
  const int rank = static_cast<int>(triangle.pivots.size());
  if (rank == 0 || rank == too_many) return {};
  const int n = static_cast<int>(probes.size());
  const ConstRows r{triangle.rows.data(), n};

  // With Q = S(:, pivots) R(:, pivots)⁻¹, S ≈ QR, and the eigenvectors of RRᵀ turn Q into the
  // modes.
  Modes modes{Points(rank, probes.dimension()), {}, {}};
  Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(rank, rank);
  Eigen::MatrixXd corner(rank, rank);
  for (int k = 0; k < rank; ++k) {
    modes.thetas.set(k, probes[triangle.pivots[k]]);
    add_product(rank - k, n, r.from(k, 0), r[k], &gram(k, k));
    for (int j = 0; j < rank; ++j) corner(j, k) = r[j][triangle.pivots[k]];
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigen(gram);
  Eigen::MatrixXd weights = eigen.eigenvectors();
  corner.triangularView<Eigen::Upper>().solveInPlace(weights);
  for (int k = rank - 1; k >= 0; --k) {
    modes.weights.insert(modes.weights.end(), &weights(0, k), &weights(0, k) + rank);
    modes.strengths.push_back(eigen.eigenvalues()[k] / eigen.eigenvalues()[rank - 1]);
  }
  return modes;
}

}  // namespace mirrorflow
