#pragma once

#include "core/communicator.hpp"
#include "core/point.hpp"
#include "model/data.hpp"
#include "model/units.hpp"

namespace mirrorflow {

/// Tells where sums over points and rows meet a relative tolerance in single precision.
class RoundingCheck {
 public:
  /// Whether that may be so at all, and would save time that matters.
  static bool worthwhile(const Unit& unit, std::size_t rows, std::size_t points, double tolerance);

  /// For a unit of which that holds.
  RoundingCheck(const Unit& unit, const Samples& examples, double tolerance);

  /// For `total` points over all the ranks, which all call it and get the same answer.
  bool allows(const Points& thetas, std::size_t total, const Communicator& ranks) const;

 private:
  double tolerance_;
  double scale_;
  double input_size_;  // root mean squares over the rows
  double label_size_;
};

}  // namespace mirrorflow
