// Gaussian quadrature rules. Nodes increase, and the weights add up to 1.
#pragma once

#include <vector>

namespace mirrorflow {

struct Rule {
  std::vector<double> nodes;
  std::vector<double> weights;
};

/// For the uniform density on [0, 1].
Rule gauss_legendre(int points);

/// For the standard normal density.
Rule gauss_hermite(int points);

}  // namespace mirrorflow
