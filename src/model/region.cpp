#include "model/region.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace mirrorflow {

std::vector<std::vector<double>> corners_of(const Region& box) {
  std::vector corners(std::size_t{1} << box.lower.size(), box.lower);
  for (std::size_t k = 0; k < corners.size(); ++k) {
    for (std::size_t d = 0; d < box.lower.size(); ++d) {
      if ((k >> d & 1) != 0) corners[k][d] = box.upper[d];
    }
  }
  return corners;
}

Region empty_region(std::size_t size) {
  return {std::vector(size, HUGE_VAL), std::vector(size, -HUGE_VAL)};
}

void widen(Region& box, std::span<const double> point) {
  for (std::size_t d = 0; d < point.size(); ++d) {
    box.lower[d] = std::min(box.lower[d], point[d]);
    box.upper[d] = std::max(box.upper[d], point[d]);
  }
}

std::string box_text(const Region& box, int digits) {
  std::string text;
  for (std::size_t d = 0; d < box.lower.size(); ++d)
    text += fmt::format("{0}[{1:.{3}g}, {2:.{3}g}]", d > 0 ? " x " : "", box.lower[d], box.upper[d],
                        digits);
  return text;
}

bool is_everything(std::size_t size, const std::function<bool(std::span<const double>)>& contains) {
  for (const double far : {-1e100, 1e100}) {
    std::vector corner(size, far);
    if (!contains(corner)) return false;
    for (double& coordinate : corner) {
      coordinate = -far;
      if (!contains(corner)) return false;
      coordinate = far;
    }
  }
  return true;
}

double wrapped(double coordinate, double lower, double upper) {
  const double period = upper - lower;
  return coordinate - period * std::floor((coordinate - lower) / period);
}

}  // namespace mirrorflow
