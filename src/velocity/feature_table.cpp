#include "velocity/feature_table.hpp"

namespace mirrorflow {

FeatureTable::FeatureTable(const Coupling& coupling, const Points& thetas, UnitTable::Kind kind,
                           std::size_t budget_bytes, Device device)
    : mix_(coupling.mix()),
      features_(static_cast<int>(coupling.size())),
      width_(thetas.size() * (kind == UnitTable::values ? 1 : thetas.dimension())),
      stored_(!mix_.empty() &&
              sizeof(float) * (features_ + coupling.strong_features()) * width_ <= budget_bytes),
      units_(coupling.unit(), coupling.inputs(), thetas, kind,
             stored_ || device == Device::cuda ? 0 : budget_bytes) {
  const int strong = stored_ ? static_cast<int>(coupling.strong_features()) : features_;
  if (device == Device::cuda) {
    fill_card(strong);
    return;
  }
  if (!stored_) return;
  units_.mix(mix_, [&](ConstRows entries, int columns, std::size_t first) {
    panels_.emplace_back(first, Panel(features_, columns, entries, strong));
  });
}

/// The weak features are rounded as a `Panel`'s are, so that both devices have the same velocity.
void FeatureTable::fill_card(int strong) {
  on_card_ = DeviceArray((features_ + 1) * (width_ + 1), Device::cuda);
  const Rows<double> matrix{on_card_.data(), static_cast<std::ptrdiff_t>(width_)};
  if (mix_.empty()) return units_.copy_to(matrix);
  units_.mix(mix_, [&](ConstRows entries, int columns, std::size_t first) {
    for (int k = 0; k < features_; ++k) {
      const bool rounded = k >= Panel::leading(features_, strong);
      for (int i = 0; i < columns; ++i)
        matrix[k][first + i] = rounded ? static_cast<float>(entries[k][i]) : entries[k][i];
    }
  });
}

std::vector<double> FeatureTable::integrate(std::span<const double> weights) {
  if (on_card_.size() > 0)
    return cuda_part<CardProducts>().product(on_card_.data(), features_, weights);
  if (mix_.empty()) return units_.integrate(weights);
  const std::size_t sets = weights.size() / width_;
  std::vector<double> sums(sets * features_);
  std::vector<double> from =
      stored_ ? std::vector(weights.begin(), weights.end()) : units_.integrate(weights);
  from.resize(from.size() + widest_vector);
  const int inputs = static_cast<int>(units_.input_count());
  for (std::size_t set = 0; set < sets; ++set) {
    double* moments = &sums[set * features_];
    for (const auto& [first, panel] : panels_)
      panel.add_product(&from[set * width_ + first], moments);
    if (!stored_)
      add_product(features_, inputs, {mix_.data(), inputs}, &from[set * inputs], moments);
  }
  return sums;
}

std::vector<double> FeatureTable::combine(std::span<const double> coefficients) {
  if (on_card_.size() > 0)
    return cuda_part<CardProducts>().transposed_product(on_card_.data(), width_, coefficients);
  const std::size_t sets = coefficients.size() / features_;
  if (mix_.empty()) return units_.combine(coefficients, sets);
  const int inputs = static_cast<int>(units_.input_count());
  const std::size_t each = stored_ ? width_ : inputs;
  std::vector<double> sums(sets * each + widest_vector);
  for (std::size_t set = 0; set < sets; ++set) {
    const double* amounts = &coefficients[set * features_];
    for (const auto& [first, panel] : panels_)
      panel.add_transposed_product(amounts, &sums[set * each + first]);
    if (!stored_)
      add_transposed_product(features_, inputs, {mix_.data(), inputs}, amounts, &sums[set * each]);
  }
  sums.resize(sets * each);
  return stored_ ? sums : units_.combine(sums, sets);
}

}  // namespace mirrorflow
