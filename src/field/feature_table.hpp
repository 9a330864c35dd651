#pragma once

#include "field/coupling.hpp"
#include "field/unit_table.hpp"

namespace mirrorflow {

/// A coupling's features, or their gradients, at a list of θ. It does for features what a
/// `UnitTable` does for inputs, and holds the mixed features themselves if they fit in the budget.
class FeatureTable {
 public:
  /// The coupling must outlive the table.
  FeatureTable(const Coupling& coupling, const Points& thetas, UnitTable::Kind kind,
               std::size_t budget_bytes = 0);

  /// The multiply-adds of one product.
  std::size_t entries() const { return stored_ ? mixed_.size() : units_.entries(); }

  std::vector<double> integrate(std::span<const double> weights);
  std::vector<double> combine(std::span<const double> coefficients);

 private:
  /// Calls visit(panel, θs, the place of its first θ in a result) for each panel of the stored
  /// table.
  template <class Visit>
  void for_each_panel(Visit visit) const;

  std::span<const double> mix_;
  int features_;
  std::size_t thetas_;
  int components_;
  bool stored_;
  UnitTable units_;
  Buffer mixed_;
};

}  // namespace mirrorflow
