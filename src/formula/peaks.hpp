// Where a formula has its peaks in space, however narrow or far apart they are.
#pragma once

#include <vector>

#include "core/point.hpp"
#include "formula/formula.hpp"

namespace mirrorflow {

struct Peak {
  std::vector<double> at;
  /// How far it takes to fall by exp(−½) along each axis, as a normal density does in a deviation.
  std::vector<double> widths;
  double log_mass = 0;  ///< of a normal density with its height and widths

  /// The box that reaches so many widths to each side.
  Region within(double count) const;
  /// So many widths hold all the mass of a normal density, to rounding.
  static constexpr double reach = 8;
};

/// The highest peaks in the box, of each term of the formula's sum. The work is bounded, so that
/// some are missed if there are dozens, or in a term that multiplies many coordinates with each
/// other.
std::vector<Peak> peaks_of(const Formula& formula, const Region& box);

}  // namespace mirrorflow
