#include "field/feature_table.hpp"

namespace mirrorflow {
namespace {

/// A (m × n) times each of the vectors that follow each other in x.
std::vector<double> times_each(int m, int n, const double* a, std::span<const double> x) {
  std::vector<double> y(x.size() / n * m);
  for (std::size_t set = 0; set < x.size() / n; ++set)
    add_product(m, n, {a, n}, &x[set * n], &y[set * m]);
  return y;
}

std::vector<double> transposed_times_each(int m, int n, const double* a,
                                          std::span<const double> x) {
  std::vector<double> y(x.size() / m * n);
  for (std::size_t set = 0; set < x.size() / m; ++set)
    add_transposed_product(m, n, {a, n}, &x[set * m], &y[set * n]);
  return y;
}

}  // namespace

FeatureTable::FeatureTable(const Coupling& coupling, const Points& thetas, UnitTable::Kind kind,
                           std::size_t budget_bytes)
    : mix_(coupling.mix()),
      features_(static_cast<int>(coupling.size())),
      width_(static_cast<int>(thetas.size()) * (kind == UnitTable::values ? 1 : dimensions)),
      stored_(!mix_.empty() && sizeof(double) * features_ * width_ <= budget_bytes),
      units_(coupling.unit(), coupling.inputs(), thetas, kind, stored_ ? 0 : budget_bytes),
      mixed_(stored_ ? units_.mixed(mix_) : Buffer()) {}

std::vector<double> FeatureTable::integrate(std::span<const double> weights) {
  if (stored_) return times_each(features_, width_, mixed_.data(), weights);
  std::vector<double> sums = units_.integrate(weights);
  if (mix_.empty()) return sums;
  return times_each(features_, static_cast<int>(units_.input_count()), mix_.data(), sums);
}

std::vector<double> FeatureTable::combine(std::span<const double> coefficients, std::size_t sets) {
  if (stored_) return transposed_times_each(features_, width_, mixed_.data(), coefficients);
  if (mix_.empty()) return units_.combine(coefficients, sets);
  const int inputs = static_cast<int>(units_.input_count());
  return units_.combine(transposed_times_each(features_, inputs, mix_.data(), coefficients), sets);
}

}  // namespace mirrorflow
