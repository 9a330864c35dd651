#include "core/point.hpp"

#include <algorithm>

namespace mirrorflow {

Points tensor_points(const GridLines& lines) {
  std::size_t count = 1;
  for (const std::vector<double>& line : lines) count *= line.size();
  Points points(count, static_cast<int>(lines.size()));
  std::size_t repeats = 1;
  for (int d = 0; d < points.dimension(); ++d) {
    for (double* next = points.axis(d); next < points.axis(d) + count;) {
      if (d == 0) {
        next = std::ranges::copy(lines[d], next).out;
      } else {
        for (const double x : lines[d]) next = std::fill_n(next, repeats, x);
      }
    }
    repeats *= lines[d].size();
  }
  return points;
}

}  // namespace mirrorflow
