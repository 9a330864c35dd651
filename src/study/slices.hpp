#pragma once

#include <span>
#include <vector>

#include "core/communicator.hpp"
#include "core/point.hpp"

namespace mirrorflow {

/// A measure's projections on evenly spread directions, for the sliced Wasserstein-1 distance: the
/// mean over the directions of ∫ |F − G|, where F and G are the two distribution functions.
class Slices {
 public:
  /// Each rank brings its own point masses. All ranks call it.
  Slices(const Points& points, std::span<const double> masses, const Communicator& ranks);

  /// To another measure, which is shared among the given ranks. All of those call it.
  double distance(const Points& points, std::span<const double> masses,
                  const Communicator& ranks) const;

 private:
  struct Slice {
    std::vector<double> direction;
    double lower;
    double spacing;
    std::vector<double> masses;  // at evenly spaced nodes
  };

  static std::vector<double> deposit(const Slice& slice, const Points& points,
                                     std::span<const double> masses, const Communicator& ranks);

  std::vector<Slice> slices_;
};

}  // namespace mirrorflow
