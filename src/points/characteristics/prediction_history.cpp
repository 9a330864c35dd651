#include "points/characteristics/prediction_history.hpp"

#include <algorithm>

namespace mirrorflow {

std::vector<double> PredictionHistory::at(double time) const {
  const auto count = std::ssize(times);
  const std::ptrdiff_t nodes = std::min<std::ptrdiff_t>(6, count);
  const std::ptrdiff_t first = std::clamp<std::ptrdiff_t>(
      std::ranges::upper_bound(times, time) - times.begin() - nodes / 2, 0, count - nodes);
  std::vector<double> values(predictions.size() / count);
  for (std::ptrdiff_t i = first; i < first + nodes; ++i) {
    double weight = 1;
    for (std::ptrdiff_t j = first; j < first + nodes; ++j) {
      if (j != i) weight *= (time - times[j]) / (times[i] - times[j]);
    }
    for (std::size_t q = 0; q < values.size(); ++q)
      values[q] += weight * predictions[i * values.size() + q];
  }
  return values;
}

}  // namespace mirrorflow
