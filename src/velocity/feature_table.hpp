#pragma once

#include "backend/unit_table.hpp"
#include "core/device.hpp"
#include "velocity/coupling.hpp"
#include "velocity/panel.hpp"

namespace mirrorflow {

/// A coupling's features, or their gradients, at a list of θ. It does for features what a
/// `UnitTable` does for inputs, and holds the mixed features themselves if they fit in the budget.
class FeatureTable {
 public:
  /// The coupling must outlive the table. The card holds all of it, whatever the budget, and
  /// takes one set of weights or coefficients at a time.
  FeatureTable(const Coupling& coupling, const Points& thetas, UnitTable::Kind kind,
               std::size_t budget_bytes = 0, Device device = Device::cpu);

  /// The multiply-adds of one product.
  std::size_t entries() const { return stored_ ? features_ * width_ : units_.entries(); }

  std::vector<double> integrate(std::span<const double> weights);
  std::vector<double> combine(std::span<const double> coefficients);

 private:
  void fill_card(int strong);

  std::span<const double> mix_;
  int features_;
  std::size_t width_;  // θs × components
  bool stored_;
  UnitTable units_;
  std::vector<std::pair<std::size_t, Panel>> panels_;  // each with its first column
  DeviceArray on_card_;  // features × width, and then room for a vector
};

/// Products of a matrix on the card with a vector on the host, which is copied behind the matrix.
struct CardProducts {
  static constexpr const char* symbol = "mirrorflow_table_products";
  std::vector<double> (*product)(double* matrix, int rows, std::span<const double> x);
  std::vector<double> (*transposed_product)(double* matrix, std::size_t columns,
                                            std::span<const double> x);
};

}  // namespace mirrorflow
