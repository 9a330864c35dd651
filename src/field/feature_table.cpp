#include "field/feature_table.hpp"

#include <algorithm>

namespace mirrorflow {

FeatureTable::FeatureTable(const Coupling& coupling, const Points& thetas, UnitTable::Kind kind,
                           std::size_t budget_bytes)
    : mix_(coupling.mix()),
      features_(static_cast<int>(coupling.size())),
      thetas_(thetas.size()),
      components_(kind == UnitTable::values ? 1 : dimensions),
      stored_(!mix_.empty() && sizeof(double) * features_ * thetas_ * components_ <= budget_bytes),
      units_(coupling.unit(), coupling.inputs(), thetas, kind, stored_ ? 0 : budget_bytes),
      mixed_(stored_ ? units_.mixed(mix_) : Buffer()) {}

template <class Visit>
void FeatureTable::for_each_panel(Visit visit) const {
  const double* panel = mixed_.data();
  for (std::size_t first = 0; first < thetas_; first += UnitTable::block_thetas) {
    const int n = static_cast<int>(std::min<std::size_t>(UnitTable::block_thetas, thetas_ - first));
    for (int d = 0; d < components_; ++d, panel += features_ * n)
      visit(ConstRows{panel, n}, n, d * thetas_ + first);
  }
}

std::vector<double> FeatureTable::integrate(std::span<const double> weights) {
  if (mix_.empty()) return units_.integrate(weights);
  const int inputs = static_cast<int>(units_.input_count());
  const std::size_t sets = weights.size() / thetas_;
  const std::vector<double> by_input = stored_ ? std::vector<double>() : units_.integrate(weights);
  std::vector<double> sums(sets * features_);
  for (std::size_t set = 0; set < sets; ++set) {
    double* moments = &sums[set * features_];
    if (stored_) {
      for_each_panel([&](ConstRows panel, int n, std::size_t first) {
        add_product(features_, n, panel, &weights[set * thetas_ + first], moments);
      });
    } else {
      add_product(features_, inputs, {mix_.data(), inputs}, &by_input[set * inputs], moments);
    }
  }
  return sums;
}

std::vector<double> FeatureTable::combine(std::span<const double> coefficients) {
  const std::size_t sets = coefficients.size() / features_;
  if (mix_.empty()) return units_.combine(coefficients, sets);
  const int inputs = static_cast<int>(units_.input_count());
  const std::size_t each = stored_ ? thetas_ * components_ : inputs;
  std::vector<double> sums(sets * each);
  for (std::size_t set = 0; set < sets; ++set) {
    const double* amounts = &coefficients[set * features_];
    if (stored_) {
      for_each_panel([&](ConstRows panel, int n, std::size_t first) {
        add_transposed_product(features_, n, panel, amounts, &sums[set * each + first]);
      });
    } else {
      add_transposed_product(features_, inputs, {mix_.data(), inputs}, amounts, &sums[set * each]);
    }
  }
  return stored_ ? sums : units_.combine(sums, sets);
}

}  // namespace mirrorflow
