#pragma once

#include <string>
#include <vector>

#include "output/history.hpp"

namespace mirrorflow {

/// A column of the history that gets a stated error.
struct Quantity {
  enum class Kind { risk, test_risk, energy, entropy, mean, variance, margin, potential, other };

  /// The one place where a column's name tells what it is.
  Quantity(std::string column, int parameters);

  /// The size against which its errors count, from the first row of a run and the last.
  double scale(const Columns& first, const Columns& last) const;
  /// How far a moment moves if the density is shifted or widened by its own deviation.
  double unit(const Columns& row) const;

  bool is_moment() const { return kind == Kind::mean || kind == Kind::variance; }
  /// The free energy has the entropy in it if there is noise.
  bool needs_entropy(bool noisy) const {
    return kind == Kind::entropy || (kind == Kind::energy && noisy);
  }

  std::string name;
  Kind kind = Kind::other;
  int axis = 0;  ///< of a moment
};

/// The values of a record's quantities: risk, energy, entropy, mean_i, var_i, and the further
/// columns but for the accuracies, which jump.
Columns bounded_columns(const Record& record);

}  // namespace mirrorflow
