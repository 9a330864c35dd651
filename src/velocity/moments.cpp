#include "velocity/moments.hpp"

#include <algorithm>

#include "backend/backend.hpp"
#include "core/dense.hpp"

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
  constexpr std::size_t block = 256;
  const std::size_t size = origin.size();
  std::vector<double> sums(size);
  for_entries(size, [&](std::size_t, std::size_t) { sums.push_back(0); });
  std::vector<double> offsets(size * block);
  std::vector<double> weighted(size * block);
  for (std::size_t first = 0; first < thetas.size(); first += block) {
    const int n = static_cast<int>(std::min(block, thetas.size() - first));
    for (std::size_t d = 0; d < size; ++d) {
      const double* theta = thetas.axis(static_cast<int>(d)) + first;
      for (int k = 0; k < n; ++k) {
        offsets[d * block + k] = theta[k] - origin[d];
        weighted[d * block + k] = masses[first + k] * offsets[d * block + k];
      }
    }
    add_product(static_cast<int>(size), n, {offsets.data(), block}, &masses[first], sums.data());
    std::size_t next = size;
    for_entries(size, [&](std::size_t i, std::size_t j) {
      add_product(1, n, {&weighted[i * block], block}, &offsets[j * block], &sums[next++]);
    });
  }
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
  return predictions_of(*cpu_backend(unit, inputs.size(), thetas.size(), single), unit.outputs(),
                        inputs, thetas, masses, ranks);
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
  long double sum = 0;  // a million terms must add up alike on any number of ranks
  for (std::size_t e = 0, q = first; e < predictions.size(); e += outputs, ++q) {
    sum += examples.weights[q] *
           (outputs == 1 ? loss.value(examples.labels[q], predictions[e])
                         : loss.joint_value(examples.y(q), predictions.subspan(e, outputs)));
  }
  return static_cast<double>(sum);
}

void weigh_slopes(const Loss& loss, const Samples& examples, std::span<const double> predictions,
                  std::size_t first, std::span<double> slopes) {
  const std::size_t outputs = examples.outputs();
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
