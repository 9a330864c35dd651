#include "velocity/scores.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "velocity/moments.hpp"

namespace mirrorflow {
namespace {

/// Where h vanishes by symmetry, as at a centred start, its sign is that of the rounding.
constexpr double least_margin_that_counts = 1e-12;

/// y·h, or by how much h of the row's class exceeds that of every other.
double margin_at(const Samples& examples, std::span<const double> predictions, std::size_t q) {
  if (examples.labels.size() == examples.size()) return examples.labels[q] * predictions[q];
  const std::span<const double> y = examples.y(q);
  const std::span<const double> h = predictions.subspan(q * y.size(), y.size());
  const std::size_t own = std::ranges::max_element(y) - y.begin();
  double least = HUGE_VAL;
  for (std::size_t k = 0; k < h.size(); ++k) {
    if (k != own) least = std::min(h[own] - h[k], least);
  }
  return least;
}

double accuracy_of(const Samples& examples, std::span<const double> predictions) {
  if (predictions.empty()) return NAN;
  double right = 0;
  double total = 0;
  for (std::size_t q = 0; q < examples.size(); ++q) {
    if (margin_at(examples, predictions, q) > least_margin_that_counts)
      right += examples.weights[q];
    total += examples.weights[q];
  }
  return right / total;
}

double margin_of(const Samples& examples, std::span<const double> predictions) {
  if (predictions.empty()) return NAN;
  double least = HUGE_VAL;
  for (std::size_t q = 0; q < examples.size(); ++q)
    least = std::min(least, margin_at(examples, predictions, q));
  return least;
}

}  // namespace

std::vector<std::size_t> least_margins(const Samples& examples, std::span<const double> predictions,
                                       std::size_t count) {
  std::vector<std::size_t> rows(examples.size());
  std::iota(rows.begin(), rows.end(), 0);
  if (rows.size() <= count) return rows;
  std::ranges::nth_element(rows, rows.begin() + static_cast<std::ptrdiff_t>(count), {},
                           [&](std::size_t q) { return margin_at(examples, predictions, q); });
  rows.resize(count);
  return rows;
}

Columns scores_of(const Model& model, const Samples& examples, std::span<const double> predictions,
                  std::span<const double> test_predictions) {
  Columns columns;
  if (model.test) {
    columns.emplace_back("test_risk", test_predictions.empty()
                                          ? NAN
                                          : risk_of(*model.loss, *model.test, test_predictions));
  }
  if (!model.classifies()) return columns;
  columns.emplace_back("accuracy", accuracy_of(examples, predictions));
  if (model.test) columns.emplace_back("test_accuracy", accuracy_of(*model.test, test_predictions));
  // A distribution has no least margin, and that of its quadrature would mean nothing.
  if (model.data->finite()) columns.emplace_back("margin", margin_of(examples, predictions));
  return columns;
}

}  // namespace mirrorflow
