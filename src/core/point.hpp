#pragma once

#include <array>
#include <cassert>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <vector>

#include "core/device_array.hpp"

namespace mirrorflow {

/// The most directions that a mesh may have. It has one for each parameter.
inline constexpr int most_mesh_dimensions = 3;

/// A point or a vector with as many coordinates as a mesh has directions.
class Point {
 public:
  Point() = default;
  explicit Point(std::span<const double> coordinates) : size_(coordinates.size()) {
    assert(size_ <= most_mesh_dimensions);
    for (std::size_t d = 0; d < size_; ++d) coordinates_[d] = coordinates[d];
  }
  Point(std::initializer_list<double> coordinates)
      : Point(std::span(coordinates.begin(), coordinates.size())) {}
  static Point filled(int dimension, double value = 0) {
    return Point(std::span<const double>(std::array{value, value, value}.data(), dimension));
  }

  std::size_t size() const { return size_; }
  double& operator[](std::size_t d) { return coordinates_[d]; }
  double operator[](std::size_t d) const { return coordinates_[d]; }
  double* begin() { return coordinates_.data(); }
  double* end() { return begin() + size_; }
  const double* begin() const { return coordinates_.data(); }
  const double* end() const { return begin() + size_; }
  std::vector<double> list() const { return {begin(), end()}; }
  bool operator==(const Point&) const = default;

 private:
  std::array<double, most_mesh_dimensions> coordinates_{};
  std::size_t size_ = 0;
};

/// Increasing coordinates along each direction of a tensor grid.
using GridLines = std::vector<std::vector<double>>;

/// A box with any number of coordinates.
struct Region {
  std::vector<double> lower;
  std::vector<double> upper;
};

/// Many points, one coordinate after the other, as the model's `..._many` functions take them.
class Points {
 public:
  Points() = default;
  Points(std::size_t count, int dimension, Device device = {})
      : coordinates(dimension * count, device), dimension_(dimension) {}
  Points(DeviceArray numbers, int dimension)
      : coordinates(std::move(numbers)), dimension_(dimension) {}

  Device device() const { return coordinates.device(); }
  int dimension() const { return dimension_; }
  std::size_t size() const { return coordinates.size() / dimension_; }
  double* axis(int d) { return coordinates.data() + d * size(); }
  const double* axis(int d) const { return coordinates.data() + d * size(); }

  /// As many on the same device, whose coordinates are still to be written.
  Points blank() const { return {DeviceArray::blank(coordinates.size(), device()), dimension_}; }
  /// Becomes blank unless it has the shape of the others, and is on their device.
  void make_like(const Points& others) {
    if (coordinates.size() != others.coordinates.size() || dimension_ != others.dimension_ ||
        device() != others.device())
      *this = others.blank();
  }

  /// Copies `count` axes from the `first` on out, and in.
  Points axes(int first, int count) const {
    return {DeviceArray({axis(first), count * size()}, device()), count};
  }
  void put_axes(int first, const Points& some) {
    coordinates.put(some.coordinates, first * size());
  }

  /// Copies point k out, and in.
  void load(std::size_t k, std::span<double> point) const {
    const std::size_t count = size();
    for (int d = 0; d < dimension_; ++d) point[d] = coordinates[d * count + k];
  }
  void store(std::size_t k, std::span<const double> point) {
    const std::size_t count = size();
    for (int d = 0; d < dimension_; ++d) coordinates[d * count + k] = point[d];
  }

  // The same for the points of a mesh.
  Point operator[](std::size_t k) const {
    Point point = Point::filled(dimension_);
    load(k, point);
    return point;
  }
  void set(std::size_t k, const Point& point) { store(k, point); }

  DeviceArray coordinates;

 private:
  int dimension_ = 1;
};

/// Every choice of one coordinate from each line, the first running fastest.
Points tensor_points(const GridLines& lines);

}  // namespace mirrorflow
