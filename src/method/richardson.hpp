// Orders and limits from a sequence of values on ever finer levels, whose ratios need not be equal.
#pragma once

#include <array>
#include <optional>
#include <span>

namespace mirrorflow {

/// The p for which errors C hᵖ give these two at these spacings.
std::optional<double> order_of_errors(const std::array<double, 2>& spacings,
                                      const std::array<double, 2>& errors);

/// The p for which errors C hᵖ give these changes from one level to the next.
std::optional<double> order_of_changes(const std::array<double, 3>& spacings,
                                       const std::array<double, 2>& changes);

struct Extrapolation {
  double value = 0;
  double uncertainty = 0;
  /// Whether the last three values approach a limit from one side, at about the design order.
  bool asymptotic = false;
};

/// The limit at zero spacing, from two or more values. `smooth` says whether the density itself
/// converges at the design order. With p the design order: if the observed order is near p, the
/// values are extrapolated at p, and the uncertainty is half the correction, or 1.25 times it
/// unless `smooth`. At another order, kept between ½ and p, the uncertainty is 3 times the error
/// that either change implies. Values that oscillate are not extrapolated.
Extrapolation extrapolate(std::span<const double> spacings, std::span<const double> values,
                          double design_order, bool smooth);

/// A cautious bound on the error of the last of three values, whose order is at most `order`.
/// `common` is the order that several such quantities show together, if they do.
double error_of_finest(const std::array<double, 3>& spacings, const std::array<double, 3>& values,
                       double order, std::optional<double> common);

/// Whether an observed order is close enough to the design order to pass for it.
bool near_design(double observed, double design_order);

}  // namespace mirrorflow
