#pragma once

#include "backend/unit_table.hpp"
#include "velocity/coupling.hpp"
#include "velocity/panel.hpp"

namespace mirrorflow {

/// A coupling's features, or their gradients, at a list of θ. It does for features what a
/// `UnitTable` does for inputs, and holds the mixed features themselves if they fit in the budget.
class FeatureTable {
 public:
  /// The coupling must outlive the table.
  FeatureTable(const Coupling& coupling, const Points& thetas, UnitTable::Kind kind,
               std::size_t budget_bytes = 0);

  /// The multiply-adds of one product.
  std::size_t entries() const { return stored_ ? features_ * width_ : units_.entries(); }

  std::vector<double> integrate(std::span<const double> weights);
  std::vector<double> combine(std::span<const double> coefficients);

 private:
  std::span<const double> mix_;
  int features_;
  std::size_t width_;  // θs × components
  bool stored_;
  UnitTable units_;
  std::vector<std::pair<std::size_t, Panel>> panels_;  // each with its first column
};

}  // namespace mirrorflow
