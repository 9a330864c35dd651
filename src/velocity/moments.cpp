#include "velocity/moments.hpp"

#include <algorithm>
#include <cmath>

#include "backend/backend.hpp"
#include "velocity/velocity_passes.hpp"

namespace mirrorflow {
namespace {

/// Calls visit(i, j) for each entry of the covariance that is measured, the variances first.
template <class Visit>
void for_entries(std::size_t size, const Visit& visit) {
  for (std::size_t i = 0; i < size; ++i) visit(i, i);
  for (std::size_t i = 0; i < size && size <= most_covariance_parameters; ++i) {
    for (std::size_t j = i + 1; j < size; ++j) visit(i, j);
  }
}

}  // namespace

std::vector<double> power_sums(const Points& thetas, std::span<const double> masses,
                               ConstVector origin) {
  const std::vector<double> powers = for_all<passes::offset_powers>(
      axes_of(thetas), masses, thetas, DeviceArray(origin, thetas.device()));
  std::vector<double> sums(origin.size());
  for (std::size_t d = 0; d < sums.size(); ++d) sums[d] = powers[2 * d];
  for_entries(origin.size(), [&](int i, int j) {
    sums.push_back(i == j
                       ? powers[2 * i + 1]
                       : for_all<passes::offset_product>(points_of(thetas), masses, thetas.axis(i),
                                                         origin[i], thetas.axis(j), origin[j])[0]);
  });
  return sums;
}

PointMoments moments_from(std::span<const double> sums, ConstVector origin) {
  const std::size_t size = origin.size();
  const std::size_t stride = size <= most_covariance_parameters ? size : 0;
  PointMoments moments{{origin.begin(), origin.end()},
                       std::vector<double>(std::max(size * stride, size))};
  for (std::size_t d = 0; d < size; ++d) moments.mean[d] += sums[d];
  std::size_t next = size;
  for_entries(size, [&](std::size_t i, std::size_t j) {
    moments.covariance[i * stride + j] = sums[next++] - sums[i] * sums[j];
    moments.covariance[j * stride + i] = moments.covariance[i * stride + j];
  });
  return moments;
}

std::vector<double> predictions_of(const Unit& unit, Inputs inputs, const Points& thetas,
                                   std::span<const double> masses, const Communicator& ranks,
                                   bool single) {
  return predictions_of(*backend_for(unit, {inputs.size(), thetas.size(), thetas.device(), single}),
                        unit.outputs(), inputs, thetas, masses, ranks);
}

std::vector<double> predictions_of(Backend& backend, std::size_t outputs, Inputs inputs,
                                   const Points& thetas, std::span<const double> masses,
                                   const Communicator& ranks) {
  std::vector<double> sums(inputs.size() * outputs);
  backend.start(thetas, masses, nullptr);
  for (std::size_t first = 0, rows = 0; first < inputs.size(); first += rows) {
    rows = std::min(backend.block_rows(false), inputs.size() - first);
    backend.predict(inputs.part(first, rows), {&sums[first * outputs], rows * outputs}, false);
  }
  ranks.sum(sums);
  return sums;
}

double risk_of(const Loss& loss, const Samples& examples, std::span<const double> predictions,
               std::size_t first) {
  const std::size_t outputs = examples.outputs();
  const bool squared = outputs == 1 && loss.squared();
  const auto term = [&](std::size_t row) {
    const std::size_t q = first + row;
    if (squared) return std::pow(examples.labels[q] - predictions[row], 2) / 2;
    return outputs == 1
               ? loss.value(examples.labels[q], predictions[row])
               : loss.joint_value(examples.y(q), predictions.subspan(row * outputs, outputs));
  };
  long double sum = 0;  // a million terms must add up alike on any number of ranks
  for (std::size_t row = 0, rows = predictions.size() / outputs; row < rows;) {
    double part = 0;
    for (const std::size_t last = std::min(row + 16, rows); row < last; ++row)
      part += examples.weights[first + row] * term(row);
    sum += part;
  }
  return static_cast<double>(sum);
}

void weigh_slopes(const Loss& loss, const Samples& examples, std::span<const double> predictions,
                  std::size_t first, std::span<double> slopes) {
  const std::size_t outputs = examples.outputs();
  if (outputs == 1 && loss.squared()) {
    for (std::size_t e = 0; e < predictions.size(); ++e)
      slopes[e] = examples.weights[first + e] * (predictions[e] - examples.labels[first + e]);
    return;
  }
  for (std::size_t e = 0, q = first; e < predictions.size(); e += outputs, ++q) {
    if (outputs == 1) {
      slopes[e] = examples.weights[q] * loss.derivative(examples.labels[q], predictions[e]);
      continue;
    }
    loss.joint_gradient(examples.y(q), predictions.subspan(e, outputs), slopes.subspan(e, outputs));
    for (double& slope : slopes.subspan(e, outputs)) slope *= examples.weights[q];
  }
}

}  // namespace mirrorflow
