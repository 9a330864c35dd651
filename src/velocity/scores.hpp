// The columns of a history that judge the predictions.
#pragma once

#include <span>

#include "model/problem.hpp"
#include "output/history.hpp"

namespace mirrorflow {

/// Those of test_risk, accuracy, test_accuracy and margin that apply to the model, from h at the
/// training examples and at the test rows. A column is NaN if its predictions are empty.
Columns scores_of(const Model& model, const Samples& examples, std::span<const double> predictions,
                  std::span<const double> test_predictions);

/// The examples with the least margin, at most `count` of them.
std::vector<std::size_t> least_margins(const Samples& examples, std::span<const double> predictions,
                                       std::size_t count);

}  // namespace mirrorflow
