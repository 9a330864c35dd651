#pragma once

#include <memory>
#include <optional>

#include "mirrorflow/model.hpp"

namespace mirrorflow {

class Piecewise;

enum class Activation { erf, tanh, sigmoid, softplus, relu, linear, formula };

/// The usual units are `scale` · a · f(w·x + b), or `scale` · a · exp(−‖x − w‖² / (2
/// width²)). θ holds w, then b if there is a bias, and then, if there is an amplitude, an a for
/// each output.
struct UnitForm {
  std::size_t inputs = 0;
  Activation activation = Activation::linear;
  bool bias = false;
  bool amplitude = false;
  std::optional<double> width{};  ///< set for a bump, which has no activation and no bias
  double scale = 1;
  std::shared_ptr<const Piecewise> formula{};  ///< f, for `Activation::formula`
  bool smooth = true;
  std::size_t outputs = 1;  ///< several need an amplitude

  std::size_t weights() const { return inputs + (bias ? 1 : 0); }
  std::size_t parameters() const { return weights() + (amplitude ? outputs : 0); }
};

std::shared_ptr<const Unit> unit_of(const UnitForm& form);

/// Empty for a unit of another kind.
std::optional<UnitForm> form_of(const Unit& unit);

}  // namespace mirrorflow
