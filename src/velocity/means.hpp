// The columns of a history that are means of a function of θ: `potential`, and output.observe.
#pragma once

#include <functional>

#include "model/problem.hpp"
#include "output/history.hpp"

namespace mirrorflow {

struct Observable {
  std::string name;
  std::function<double(ConstVector theta)> value;
  bool smooth;  ///< false if it may jump
};

/// ψ, and then the user's formulas. They refer to the model.
std::vector<Observable> observables_of(const Model& model);

/// On the points' device.
DeviceArray values_at(const Formula& formula, const Points& thetas, double time = 0);

/// Σ mass · f(θ) over the points of all the ranks, which all call it.
Columns means_of(const Model& model, const Points& thetas, std::span<const double> masses,
                 const Communicator& ranks);

}  // namespace mirrorflow
