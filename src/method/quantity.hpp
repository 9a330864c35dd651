#pragma once

#include <string>
#include <vector>

#include "output/history.hpp"

namespace mirrorflow {

struct Case;

/// A column of the history that gets a stated error.
struct Quantity {
  enum class Kind { risk, test_risk, energy, entropy, mean, variance, margin, potential, other };

  /// The one place where a column's name tells what it is.
  Quantity(std::string column, int count);

  // These two take the first row of a run and its last.
  /// What refine.tolerance is a share of, as docs/accuracy.md lists. That of a mean over the
  /// density is also at least the root mean square of what is averaged, which no row has.
  double scale(const Columns& first, const Columns& last) const;
  /// What a relative error of the velocity or of the steps is a share of.
  double size(const Columns& first, const Columns& last) const;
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
  int parameters;
};

/// The columns that say most about a case: its risk if it has data, and its free energy if that has
/// other terms. Noisy points have no entropy, and give the rest of that energy.
std::vector<std::string> objectives(const Case& problem);

/// The values of a record's quantities: risk, energy, entropy, mean_i, var_i, and the further
/// columns but for the accuracies, which jump.
Columns bounded_columns(const Record& record);

}  // namespace mirrorflow
