#include "transport/selling.hpp"

#include <algorithm>
#include <cstdlib>

namespace mirrorflow {

std::array<WeightedStep, 3> selling_decomposition(const std::array<double, 3>& tensor, int reach) {
  // Three vectors that add up to zero are exchanged until no two make an acute angle under D.
  std::array<Index, 3> base{{{1, 0}, {0, 1}, {-1, -1}}};
  const auto weight = [&](int k) {
    const Index& a = base[(k + 1) % 3];
    const Index& b = base[(k + 2) % 3];
    return -(tensor[0] * a[0] * b[0] + tensor[1] * (a[0] * b[1] + a[1] * b[0]) +
             tensor[2] * a[1] * b[1]);
  };
  for (int exchange = 0; exchange < 4 * reach; ++exchange) {
    const int k = std::ranges::min(std::array{0, 1, 2}, {}, weight);
    Index& a = base[(k + 1) % 3];
    const Index& b = base[(k + 2) % 3];
    const Index next{a[0] - b[0], a[1] - b[1]};
    if (weight(k) >= 0 || std::max(std::abs(next[0]), std::abs(next[1])) > reach) break;
    a = {-a[0], -a[1]};
    base[k] = next;
  }
  std::array<WeightedStep, 3> parts{};
  for (int k = 0; k < 3; ++k) {
    const int sign = base[k][0] > 0 || (base[k][0] == 0 && base[k][1] < 0) ? 1 : -1;
    parts[k] = {{-sign * base[k][1], sign * base[k][0]}, weight(k)};
  }
  return parts;
}

}  // namespace mirrorflow
