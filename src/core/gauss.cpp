#include "core/gauss.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>

namespace mirrorflow {
namespace {

/// Golub–Welsch for a symmetric density whose orthonormal polynomials obey
/// x p_k = b(k + 1) p_(k+1) + b(k) p_(k−1).
Rule symmetric_rule(int points, double (*b)(int)) {
  Eigen::VectorXd beside(points - 1);
  for (int k = 1; k < points; ++k) beside[k - 1] = b(k);
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(Eigen::VectorXd::Zero(points), beside, Eigen::EigenvaluesOnly);

  Rule rule;
  for (int n = 0; n < points; ++n) {
    const double x = (solver.eigenvalues()[n] - solver.eigenvalues()[points - 1 - n]) / 2;
    // The weight 1 / Σ p_k(x)² keeps its relative accuracy far into the tails.
    double previous = 0;
    double current = 1;
    double sum = 1;
    for (int k = 1; k < points; ++k) {
      const double next = (x * current - (k > 1 ? b(k - 1) : 0) * previous) / b(k);
      previous = current;
      current = next;
      sum += current * current;
    }
    rule.nodes.push_back(x);
    rule.weights.push_back(1 / sum);
  }
  return rule;
}

}  // namespace

Rule gauss_legendre(int points) {
  Rule rule = symmetric_rule(points, [](int k) { return k / std::sqrt(4.0 * k * k - 1); });
  for (double& x : rule.nodes) x = (x + 1) / 2;
  return rule;
}

Rule gauss_hermite(int points) {
  return symmetric_rule(points, [](int k) { return std::sqrt(1.0 * k); });
}

}  // namespace mirrorflow
