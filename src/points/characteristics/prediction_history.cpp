#include "points/characteristics/prediction_history.hpp"

#include "core/lagrange.hpp"

namespace mirrorflow {

std::vector<double> PredictionHistory::at(double time) const {
  const Stencil near = local_stencil(times, time, 6);
  std::vector<double> values(predictions.size() / times.size());
  for (std::size_t j = 0; j < near.weights.size(); ++j) {
    for (std::size_t q = 0; q < values.size(); ++q)
      values[q] += near.weights[j] * predictions[(near.first + j) * values.size() + q];
  }
  return values;
}

}  // namespace mirrorflow
