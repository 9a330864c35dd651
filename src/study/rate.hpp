#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

namespace mirrorflow {

double root_mean_square(const std::vector<double>& values);

struct Rate {
  double slope;
  /// At 95 %, for the choice of seeds. There is none with one seed.
  std::optional<std::array<double, 2>> interval;
};

/// The least-squares slope of log RMS error against log width, from independent errors at each
/// width. There is none with one width, or where all the errors at a width are zero.
std::optional<Rate> fit_rate(const std::map<std::size_t, std::vector<double>>& errors);

}  // namespace mirrorflow
