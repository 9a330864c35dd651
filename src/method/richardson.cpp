#include "method/richardson.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {

std::optional<double> order_of_errors(const std::array<double, 2>& spacings,
                                      const std::array<double, 2>& errors) {
  const double order = std::log(errors[0] / errors[1]) / std::log(spacings[0] / spacings[1]);
  return std::isfinite(order) ? std::optional(order) : std::nullopt;
}

std::optional<double> order_of_changes(const std::array<double, 3>& spacings,
                                       const std::array<double, 2>& changes) {
  const double ratio = changes[0] / changes[1];
  const double coarser = std::log(spacings[0] / spacings[1]);
  const double finer = std::log(spacings[1] / spacings[2]);
  if (!std::isnormal(ratio) || ratio < 0 || !(coarser > 0 && finer > 0)) return std::nullopt;
  // (h₀ᵖ − h₁ᵖ) / (h₁ᵖ − h₂ᵖ) grows with p. The bounds differ so that no midpoint is zero.
  double lower = -30;
  double upper = 30.1;
  for (int halving = 0; halving < 60; ++halving) {
    const double p = (lower + upper) / 2;
    (std::expm1(p * coarser) / -std::expm1(-p * finer) < ratio ? lower : upper) = p;
  }
  return lower;
}

bool near_design(double observed, double design_order) {
  return std::abs(observed - design_order) <= 0.1 + 0.1 * design_order;
}

double error_of_finest(const std::array<double, 3>& spacings, const std::array<double, 3>& values,
                       double order, std::optional<double> common) {
  const std::array changes{values[1] - values[0], values[2] - values[1]};
  const std::optional<double> own = order_of_changes(spacings, changes);
  // With its margin, a bound at half the order covers errors of a quarter of it.
  const double p = common ? std::clamp(std::min(own.value_or(*common), *common), order / 2, order)
                          : std::clamp(own.value_or(order / 2), 0.5, order);
  const auto power = [&](int k, double q) { return std::pow(spacings[k] / spacings[2], q); };
  // The last change may be small by accident, so it counts as at least what the one before implies.
  // Where the others fall faster than the order, the coarsest level was too coarse to go by.
  const double fall = std::max(p, std::min(common.value_or(0), order + 2));
  const double implied =
      std::abs(changes[0]) * (power(1, fall) - 1) / (power(0, fall) - power(1, fall));
  const bool asymptotic = own && common && near_design(*own, order) && near_design(*common, order);
  const double margin = asymptotic ? 2 : common ? 2.5 : 3;
  return margin * std::max(std::abs(changes[1]), implied) / (power(1, p) - 1);
}

Extrapolation extrapolate(std::span<const double> spacings, std::span<const double> values,
                          double design_order, bool smooth) {
  const std::size_t n = values.size() - 1;
  const double change = values[n] - values[n - 1];
  // The error that is left at level n, for each unit of the change from level k − 1 to k.
  const auto left = [&](std::size_t k, double p) {
    return 1 /
           (std::pow(spacings[k - 1] / spacings[n], p) - std::pow(spacings[k] / spacings[n], p));
  };
  const double correction = change * left(n, design_order);
  if (n == 1)
    return {values[n] + correction,
            3 * std::abs(change * left(n, std::min(design_order / 2, 1.0)))};

  const double earlier = values[n - 1] - values[n - 2];
  const std::optional<double> observed =
      order_of_changes({spacings[n - 2], spacings[n - 1], spacings[n]}, {earlier, change});
  if (observed && near_design(*observed, design_order)) {
    const double doubt = std::abs(change * left(n, *observed) - correction);
    return {values[n] + correction,
            std::max(3 * doubt, (smooth ? 0.5 : 1.25) * std::abs(correction)), true};
  }
  // A change may be small by accident, as where the error changes sign, so the one before counts
  // too.
  const double p = std::clamp(observed.value_or(design_order / 2), 0.5, design_order);
  const double bound = std::max(std::abs(change * left(n, p)), std::abs(earlier * left(n - 1, p)));
  return {values[n] + (observed ? change * left(n, p) : 0), 3 * bound};
}

}  // namespace mirrorflow
