#include "points/characteristics/sampling_error.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace mirrorflow {

Deviations::Deviations(std::span<const double> values, double centre)
    : count(static_cast<double>(values.size())) {
  double square = 0;
  for (const double value : values) {
    mean += (value - centre) / count;
    square += (value - centre) * (value - centre) / count;
  }
  root_mean_square = std::sqrt(square);
}

double Deviations::standard_error() const {
  const double variance = std::max(root_mean_square * root_mean_square - mean * mean, 0.0);
  return count > 1 ? std::sqrt(variance / (count - 1)) : 0;
}

double Deviations::interval() const {
  constexpr double chance_short = 0.005;  // if the deviations are normal
  if (count == 0) return 0;
  return quantile(boost::math::students_t(count), 1 - chance_short / 2) * root_mean_square;
}

double observed_order(const Deviations& small, const Deviations& smaller, double ratio) {
  return std::log(smaller.root_mean_square / small.root_mean_square) / std::log(ratio);
}

/// Scrambled Sobol points have an order from 1/2, as random ones do, to 3/2 (Owen, 1997). A column
/// whose deviations are small by chance also shows too high an order, so the columns' mean bounds
/// it. In many dimensions the order tends to fall with more points, as the part of the error that
/// is a sum over the coordinates dies out, which the margin allows for.
double cautious_order(double own, std::span<const double> all, bool many_dimensions) {
  const double margin = many_dimensions ? 0.1 : 0;
  if (!std::isfinite(own)) return 0.5;
  double sum = 0;
  double count = 0;
  for (const double order : all) {
    if (!std::isfinite(order)) continue;
    sum += std::clamp(order, 0.0, 1.5);
    ++count;
  }
  return std::clamp(std::min(own, sum / count - margin), 0.5, 1.5);
}

}  // namespace mirrorflow
