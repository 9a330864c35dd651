// Orders, errors and limits from values on ever finer levels, whose ratios need not be equal.
#pragma once

#include <array>
#include <optional>
#include <vector>

namespace mirrorflow {

/// The p for which errors C hᵖ give these two at these spacings.
std::optional<double> order_of_errors(const std::array<double, 2>& spacings,
                                      const std::array<double, 2>& errors);

/// The p for which errors C hᵖ give these changes from one level to the next.
std::optional<double> order_of_changes(const std::array<double, 3>& spacings,
                                       const std::array<double, 2>& changes);

/// Whether an observed order is close enough to the design order to pass for it.
bool near_design(double observed, double design_order);

struct Extrapolation {
  double value = 0;
  double uncertainty = 0;
  /// Whether the last three values approach a limit from one side, at about the design order.
  bool asymptotic = false;
};

/// One number from coarse to fine. A run states the error of its last value, and a study its limit.
/// Both rest on the last three values.
struct Richardson {
  std::vector<double> spacings;
  std::vector<double> values;

  /// Empty for values that oscillate or stand still. It needs three.
  std::optional<double> observed_order() const;

  /// A cautious bound, for an order of at most `order`. `common` is the order that several such
  /// numbers show together, if they do. It needs three values.
  double error_of_finest(double order, std::optional<double> common) const;

  /// At zero spacing, from two or more values. `smooth` says whether the density itself converges
  /// at the design order. With p the design order: if the observed order is near p, the values are
  /// extrapolated at p, and the uncertainty is half the correction, or 1.25 times it unless
  /// `smooth`. At another order, kept between ½ and p, the uncertainty is 3 times the error that
  /// either change implies. Values that oscillate are not extrapolated.
  Extrapolation limit(double design_order, bool smooth) const;

 private:
  // `back` is 0 for the last change, and 1 for the one before.
  double change(int back) const { return values.end()[-1 - back] - values.end()[-2 - back]; }
  /// The error of the last value for each unit of that change, at the order p.
  double left(int back, double p) const;
};

}  // namespace mirrorflow
