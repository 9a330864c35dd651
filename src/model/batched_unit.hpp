#pragma once

#include "mirrorflow/model.hpp"

namespace mirrorflow {

/// A unit for which one point is a batch of one.
class BatchedUnit : public Unit {
 public:
  double value(ConstVector x, ConstVector theta) const override {
    double result = 0;
    evaluate_many(x, 1, theta, {&result, 1}, {});
    return result;
  }
  void gradient(ConstVector x, ConstVector theta, Vector slope) const override {
    double unused = 0;
    evaluate_many(x, 1, theta, {&unused, 1}, slope);
  }
  void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                     Vector slopes) const override = 0;
};

}  // namespace mirrorflow
