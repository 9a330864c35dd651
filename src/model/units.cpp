#include "model/units.hpp"

#include <algorithm>

#include "model/catalogue.hpp"
#include "model/diagonal_unit.hpp"
#include "model/formula_parts.hpp"
#include "model/unit_kernels.hpp"

namespace mirrorflow {
namespace {

/// One output of a form.
class FormOutput final : public BatchedUnit {
 public:
  FormOutput(UnitForm form, std::size_t output) : form_(std::move(form)), output_(output) {}

  const UnitForm& form() const { return form_; }
  std::size_t inputs() const override { return form_.inputs; }
  std::size_t parameters() const override { return form_.parameters(); }
  bool smooth() const override { return form_.smooth && form_.activation != Activation::relu; }

  void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                     Vector slopes) const override {
    evaluate_units(
        form_, x.data(),
        {n, thetas.data(), values.data(), slopes.empty() ? nullptr : slopes.data(), output_});
  }

 private:
  UnitForm form_;
  std::size_t output_;
};

class SideBySide final : public Unit {
 public:
  explicit SideBySide(std::vector<Shared<Unit>> outputs) : outputs_(std::move(outputs)) {}

  std::size_t outputs() const override { return outputs_.size(); }
  const Unit& output(std::size_t k) const override { return *outputs_[k]; }
  bool smooth() const override { return std::ranges::all_of(outputs_, &Unit::smooth); }

  std::size_t inputs() const override { return output(0).inputs(); }
  std::size_t parameters() const override { return output(0).parameters(); }
  double value(ConstVector x, ConstVector theta) const override {
    return output(0).value(x, theta);
  }
  void gradient(ConstVector x, ConstVector theta, Vector slope) const override {
    output(0).gradient(x, theta, slope);
  }

 private:
  std::vector<Shared<Unit>> outputs_;
};

Shared<Unit> with_activation(const Section& section, UnitForm form) {
  form.activation =
      static_cast<Activation>(section.choice("activation", names_of(activation_options()), 0));
  if (form.activation != Activation::formula) {
    section.rule_out({"formula"}, "activation");
    return unit_of(form);
  }
  const FormulaActivation typed = formula_activation(section);
  form.formula = typed.function;
  form.smooth = typed.smooth;
  return unit_of(form);
}

/// False unless given. It is not filled in, so that a case without it stays the same case.
bool switched_on(const Section& section, std::string_view key) {
  return section.has(key) && section.flag(key, false);
}

Shared<Unit> ridge(const Section& section, const UnitShape& shape) {
  return with_activation(section, {.inputs = shape.inputs});
}

Shared<Unit> affine(const Section& section, const UnitShape& shape) {
  return with_activation(section, {.inputs = shape.inputs, .bias = true});
}

Shared<Unit> two_layer(const Section& section, const UnitShape& shape) {
  return with_activation(section, {.inputs = shape.inputs,
                                   .bias = switched_on(section, "bias"),
                                   .amplitude = true,
                                   .outputs = shape.outputs});
}

Shared<Unit> bump(const Section& section, const UnitShape& shape) {
  const double width = section.positive("width", 1);
  section.require(width > 1e-100, "width", "above 1e-100");
  const bool amplitude = switched_on(section, "amplitude");
  return unit_of({.inputs = shape.inputs,
                  .amplitude = amplitude,
                  .width = width,
                  .outputs = amplitude ? shape.outputs : 1});
}

Shared<Unit> diagonal(const Section& /*section*/, const UnitShape& shape) {
  return std::make_shared<DiagonalUnit>(shape.inputs, 1);
}

}  // namespace

Shared<Unit> side_by_side(std::vector<Shared<Unit>> outputs) {
  return outputs.size() == 1 ? outputs[0] : std::make_shared<SideBySide>(std::move(outputs));
}

Shared<Unit> unit_of(const UnitForm& form) {
  std::vector<Shared<Unit>> outputs(form.outputs);
  for (std::size_t k = 0; k < form.outputs; ++k) outputs[k] = std::make_shared<FormOutput>(form, k);
  return side_by_side(std::move(outputs));
}

std::optional<UnitForm> form_of(const Unit& unit) {
  const auto* known = dynamic_cast<const FormOutput*>(&unit.output(0));
  if (known == nullptr || known->form().outputs != unit.outputs()) return std::nullopt;
  return known->form();
}

const std::vector<Entry<Unit, UnitShape>>& unit_types() {
  // clang-format off
  static const std::vector<Entry<Unit, UnitShape>> types{
      {"ridge", "f(w·x), with θ = w", {"activation", "formula"}, "activation = \"erf\"", ridge},
      {"affine", "f(w·x + b), with θ = (w, b)", {"activation", "formula"}, "activation = \"tanh\"", affine},
      {"two-layer", "a f(w·x), with θ = (w, a); with a bias, a f(w·x + b) and θ = (w, b, a). Each output has an a",
       {"activation", "formula", "bias"}, "activation = \"tanh\"", two_layer},
      {"bump", "exp(−‖x − c‖² / (2 width²)), with θ = c; with an amplitude a, θ = (c, a)",
       {"width", "amplitude"}, "width = 0.7", bump},
      {"diagonal", "Σ (uᵢ² − vᵢ²) xᵢ, with θ = (u, v)", {}, "", diagonal},
      {"formula", "a formula in x1, x2, … and theta1, theta2, …, or a list with one for each output",
       {"formula"}, "formula = \"theta2 * sin(theta1 * x1)\"", formula_unit},
  };
  // clang-format on
  return types;
}

const std::vector<Option>& activation_options() {
  static const std::vector<Option> options{
      {"erf", "erf z"},
      {"tanh", "tanh z"},
      {"sigmoid", "1 / (1 + exp(−z))"},
      {"softplus", "log(1 + exp z)"},
      {"relu", "max(z, 0), with slope ½ at 0"},
      {"linear", "z"},
      {"formula", "unit.formula, in z, such as \"z / (1 + exp(-z))\""},
  };
  return options;
}

}  // namespace mirrorflow
