#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace mirrorflow {

/// The weights that give the value at x of the polynomial through values at the nodes.
inline std::vector<double> lagrange_weights(std::span<const double> nodes, double x) {
  std::vector<double> weights(nodes.size(), 1.0);
  for (std::size_t a = 0; a < nodes.size(); ++a) {
    for (std::size_t b = 0; b < nodes.size(); ++b) {
      if (b != a) weights[a] *= (x - nodes[b]) / (nodes[a] - nodes[b]);
    }
  }
  return weights;
}

/// Weights for consecutive entries of a longer list, starting at `first`.
struct Stencil {
  std::size_t first = 0;
  std::vector<double> weights;
};

/// Interpolates at x through the `width` nearest of the increasing nodes.
inline Stencil local_stencil(std::span<const double> nodes, double x, std::size_t width) {
  width = std::min(width, nodes.size());
  const std::size_t above = std::upper_bound(nodes.begin(), nodes.end(), x) - nodes.begin();
  const std::size_t first = std::min(above - std::min(above, width / 2), nodes.size() - width);
  return {first, lagrange_weights(nodes.subspan(first, width), x)};
}

}  // namespace mirrorflow
