// A tall table that is read whole in every stage, and so is kept as small as its accuracy allows.
#pragma once

#include <algorithm>
#include <vector>

#include "core/dense.hpp"

namespace mirrorflow {

/// A matrix of features × columns whose later rows, the weak features, are in single precision.
/// Products are summed in double precision, and an entry of Aᵀx does not depend on its place.
class Panel {
 public:
  /// Rows from about `first_single` on are rounded.
  Panel(int features, int columns, ConstRows entries, int first_single);

  /// The rows before those that are rounded.
  static int leading(int features, int first_single) {
    return features - std::max(features - first_single, 0) / 4 * 4;
  }

  // The vector along the columns must have room to be read and written in whole vectors.

  /// y += A x.
  void add_product(const double* x, double* y) const;
  /// y += Aᵀ x.
  void add_transposed_product(const double* x, double* y) const;

 private:
  int columns_;
  int singles_;
  int leading_;
  std::vector<double> doubles_;
  std::vector<float> floats_;
};

}  // namespace mirrorflow
