// Sums of max(n·x, 0) over a fixed list of rows x and a changing list of normals n. Each normal
// cuts off a half-space, and whole groups of rows lie on one side of it.
#pragma once

#include <memory>
#include <span>

#include "core/point.hpp"

namespace mirrorflow {

class HalfSpaces {
 public:
  virtual ~HalfSpaces() = default;

  /// Keeps a reference to the normals, which the other two then use.
  virtual void place(const Points& normals) = 0;
  /// Σ amount · max(n·x, 0) for each row. It is exactly zero where no normal is active.
  virtual void integrate(std::span<const double> amounts, double* sums) const = 0;
  /// Σ coefficient · x over the rows with n·x > 0, for each normal. A row with n·x = 0 counts half.
  /// The result for a normal does not depend on the other normals.
  virtual void gradients(std::span<const double> coefficients, Points& sums) const = 0;
};

/// For rows with two coordinates, in time linear in the rows and the normals.
std::unique_ptr<HalfSpaces> sectors_of(const Points& rows);

/// For rows with three or four coordinates, of which the last is 1. A normal takes a time of about
/// the rows to the power 1/2, or 2/3.
std::unique_ptr<HalfSpaces> tree_of(const Points& rows);

}  // namespace mirrorflow
