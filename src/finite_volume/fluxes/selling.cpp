#include "finite_volume/fluxes/selling.hpp"

#include <algorithm>
#include <cstdlib>

namespace mirrorflow {
namespace {

/// One more vector than there are dimensions, which add up to zero.
using Superbase = std::vector<Index>;

/// The step that is orthogonal to all vectors but two, with minus the product of those under D.
WeightedStep part_of(const Matrix& tensor, const Superbase& base, std::size_t i, std::size_t j) {
  std::array<Index, 2> others{Index{}, along(2)};
  for (std::size_t k = 0, n = 0; k < base.size(); ++k) {
    if (k != i && k != j) others[n++] = base[k];
  }
  WeightedStep part{};
  int sign = 1;
  for (int a = 0; a < 3; ++a) {
    const int next = (a + 1) % 3;
    const int last = (a + 2) % 3;
    part.step[a] = others[0][next] * others[1][last] - others[0][last] * others[1][next];
    if (part.step[a] != 0) sign = part.step[a];
    for (int b = 0; b < 3; ++b) part.weight -= base[i][a] * tensor[a][b] * base[j][b];
  }
  if (sign < 0) part.step = Index{} - part.step;
  return part;
}

}  // namespace

/// The vectors are exchanged until no two make an acute angle under D.
std::vector<WeightedStep> selling_decomposition(const Matrix& tensor, int dimension, int reach) {
  Superbase base(dimension + 1);
  for (int d = 0; d < dimension; ++d) {
    base[d][d] = 1;
    base[dimension][d] = -1;
  }
  std::vector<WeightedStep> found;
  for (int exchange = 0; exchange <= 8 * reach; ++exchange) {
    std::vector<WeightedStep> parts;
    std::array<std::size_t, 2> acutest{};
    double least = 0;
    for (std::size_t j = 0; j < base.size(); ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        const WeightedStep& part = parts.emplace_back(part_of(tensor, base, i, j));
        if (std::ranges::any_of(part.step, [&](int k) { return std::abs(k) > reach; }))
          return found;
        if (part.weight < least) acutest = {i, j};
        least = std::min(least, part.weight);
      }
    }
    found = std::move(parts);
    if (least == 0) break;
    const Index flipped = base[acutest[0]];
    const Index shift = dimension == 2 ? flipped + flipped : flipped;
    for (std::size_t k = 0; k < base.size(); ++k) {
      if (k != acutest[1]) base[k] = k == acutest[0] ? Index{} - flipped : base[k] + shift;
    }
  }
  return found;
}

}  // namespace mirrorflow
