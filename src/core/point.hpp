#pragma once

#include <array>
#include <cassert>
#include <cstddef>
#include <span>
#include <vector>

namespace mirrorflow {

/// The number of directions of the mesh. The model's number of parameters is a run-time value.
inline constexpr int mesh_dimensions = 2;

/// A point of the mesh's plane.
using Point = std::array<double, mesh_dimensions>;

/// A box with any number of coordinates.
struct Region {
  std::vector<double> lower;
  std::vector<double> upper;
};

/// Many points, one coordinate after the other, as the model's `..._many` functions take them.
class Points {
 public:
  Points() = default;
  explicit Points(std::size_t count, int dimension = mesh_dimensions)
      : coordinates(dimension * count), dimension_(dimension) {}

  int dimension() const { return dimension_; }
  std::size_t size() const { return coordinates.size() / dimension_; }
  double* axis(int d) { return coordinates.data() + d * size(); }
  const double* axis(int d) const { return coordinates.data() + d * size(); }

  /// Copies point k out, and in.
  void load(std::size_t k, std::span<double> point) const {
    const std::size_t count = size();
    for (int d = 0; d < dimension_; ++d) point[d] = coordinates[d * count + k];
  }
  void store(std::size_t k, std::span<const double> point) {
    const std::size_t count = size();
    for (int d = 0; d < dimension_; ++d) coordinates[d * count + k] = point[d];
  }

  // The same for points of the mesh's plane.
  Point operator[](std::size_t k) const {
    assert(dimension_ == mesh_dimensions);
    return {coordinates[k], coordinates[coordinates.size() / mesh_dimensions + k]};
  }
  void set(std::size_t k, const Point& point) {
    assert(dimension_ == mesh_dimensions);
    coordinates[k] = point[0];
    coordinates[coordinates.size() / mesh_dimensions + k] = point[1];
  }

  std::vector<double> coordinates;

 private:
  int dimension_ = mesh_dimensions;
};

}  // namespace mirrorflow
