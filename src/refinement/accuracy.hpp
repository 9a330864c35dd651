// How far the stated errors of a run are from refine.tolerance.
#pragma once

#include <string>

#include "method/method.hpp"

namespace mirrorflow {

/// Errors are in units of the tolerance times their column's scale, so that 1 just meets it.
struct Accuracy {
  int unbounded = 0;  ///< the columns that must meet the tolerance, but have no bound
  std::string worst;  ///< one of those, or else the column with the largest error
  double error = 0;   ///< the largest that there is
  // The largest of each part, as in `ErrorSources`.
  double size = 0;
  double steps = 0;
  double field = 0;
  double box = 0;
  double order = 1;  ///< of the column that calls for the most cells or points
  /// That of an entropy which is out of reach, and has been left out of the others.
  double entropy = 0;

  bool met() const { return unbounded == 0 && error <= 1; }
};

double tolerance_of(const Case& level);

/// Throws InputError if refine.columns names one that this run has no error for.
void require_columns(const Case& level, const Record& record);

/// At the end of a run, whose first `bounded_columns` are given. All ranks call it.
Accuracy accuracy_of(const Case& level, Method& method, const Columns& first,
                     const ErrorBounds& bounds, const Communicator& ranks);

/// The seconds of `Method::work` that all the levels may take.
double budget_of(const Case& problem);

}  // namespace mirrorflow
