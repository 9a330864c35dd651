#include "study/rate.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace mirrorflow {
namespace {

double sum_of_squares(const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

/// The jackknife's estimate of the variance of log RMS.
double variance_of_log(const std::vector<double>& errors) {
  const auto count = static_cast<double>(errors.size());
  const double total = sum_of_squares(errors);
  std::vector<double> logs;
  logs.reserve(errors.size());
  for (const double error : errors) logs.push_back(std::log(total - error * error) / 2);
  const double mean = std::accumulate(logs.begin(), logs.end(), 0.0) / count;
  for (double& entry : logs) entry -= mean;
  return sum_of_squares(logs) * (count - 1) / count;
}

}  // namespace

double root_mean_square(const std::vector<double>& values) {
  return std::sqrt(sum_of_squares(values) / static_cast<double>(values.size()));
}

std::optional<Rate> fit_rate(const std::map<std::size_t, std::vector<double>>& errors) {
  if (errors.size() < 2) return std::nullopt;
  double centre = 0;
  for (const auto& level : errors) centre += std::log(level.first) / errors.size();
  double spread = 0;
  for (const auto& level : errors) spread += std::pow(std::log(level.first) - centre, 2);

  double slope = 0;
  double variance = 0;
  double scatter = 0;  // of the estimate of that variance
  for (const auto& [width, values] : errors) {
    const double weight = (std::log(width) - centre) / spread;
    slope += weight * std::log(root_mean_square(values));
    const double part = weight * weight * variance_of_log(values);
    variance += part;
    scatter += part * part / (static_cast<double>(values.size()) - 1);
  }
  if (!std::isfinite(slope)) return std::nullopt;
  const double freedom = variance * variance / scatter;  // Welch–Satterthwaite
  if (!std::isnormal(freedom)) return Rate{slope, std::nullopt};
  const double reach = quantile(boost::math::students_t(freedom), 0.975) * std::sqrt(variance);
  return Rate{slope, {{slope - reach, slope + reach}}};
}

}  // namespace mirrorflow
