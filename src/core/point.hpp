#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace mirrorflow {

/// The number of parameters of a unit.
inline constexpr int dimensions = 2;

using Point = std::array<double, dimensions>;

/// Many points, one coordinate after the other, as the model's `..._many` functions take them.
class Points {
 public:
  Points() = default;
  explicit Points(std::size_t count) : coordinates(dimensions * count) {}

  std::size_t size() const { return coordinates.size() / dimensions; }
  Point operator[](std::size_t k) const { return {coordinates[k], coordinates[size() + k]}; }
  void set(std::size_t k, const Point& point) {
    coordinates[k] = point[0];
    coordinates[size() + k] = point[1];
  }
  double* axis(int d) { return coordinates.data() + d * size(); }
  const double* axis(int d) const { return coordinates.data() + d * size(); }

  std::vector<double> coordinates;
};

}  // namespace mirrorflow
