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

double Richardson::left(int back, double p) const {
  const auto power = [&](int k) { return std::pow(spacings.end()[-1 - k] / spacings.back(), p); };
  return 1 / (power(back + 1) - power(back));
}

std::optional<double> Richardson::observed_order() const {
  return order_of_changes({spacings.end()[-3], spacings.end()[-2], spacings.back()},
                          {change(1), change(0)});
}

double Richardson::error_of_finest(double order, std::optional<double> common) const {
  const std::optional<double> own = observed_order();
  // With its margin, a bound at half the order covers errors of a quarter of it.
  const double p = common ? std::clamp(std::min(own.value_or(*common), *common), order / 2, order)
                          : std::clamp(own.value_or(order / 2), 0.5, order);
  // The last change may be small by accident, so it counts as at least what the one before implies.
  // Where the others fall faster than the order, the coarsest level was too coarse to go by.
  const double fall = std::max(p, std::min(common.value_or(0), order + 2));
  const double implied = std::abs(change(1)) * left(1, fall) / left(0, fall);
  const bool asymptotic = own && common && near_design(*own, order) && near_design(*common, order);
  const double margin = asymptotic ? 2 : common ? 2.5 : 3;
  return margin * std::max(std::abs(change(0)), implied) * left(0, p);
}

Extrapolation Richardson::limit(double design_order, bool smooth) const {
  const auto correction = [&](double p) { return change(0) * left(0, p); };
  const double designed = correction(design_order);
  if (values.size() == 2)
    return {values.back() + designed, 3 * std::abs(correction(std::min(design_order / 2, 1.0)))};

  const std::optional<double> observed = observed_order();
  if (observed && near_design(*observed, design_order)) {
    const double doubt = std::abs(correction(*observed) - designed);
    return {values.back() + designed,
            std::max(3 * doubt, (smooth ? 0.5 : 1.25) * std::abs(designed)), true};
  }
  // A change may be small by accident, as where the error changes sign, so the one before counts
  // too.
  const double p = std::clamp(observed.value_or(design_order / 2), 0.5, design_order);
  const double bound = std::max(std::abs(correction(p)), std::abs(change(1) * left(1, p)));
  return {values.back() + (observed ? correction(p) : 0), 3 * bound};
}

}  // namespace mirrorflow
