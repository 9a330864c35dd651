#include "model/units.hpp"

#include "model/catalogue.hpp"
#include "model/formula_parts.hpp"
#include "model/unit_kernels.hpp"

namespace mirrorflow {
namespace {

/// One point is a batch of one.
class CatalogueUnit final : public Unit {
 public:
  explicit CatalogueUnit(const UnitForm& form) : form_(form) {}

  const UnitForm& form() const { return form_; }
  std::size_t inputs() const override { return form_.inputs; }
  std::size_t parameters() const override { return form_.parameters(); }
  bool smooth() const override { return form_.smooth && form_.activation != Activation::relu; }

  double value(ConstVector x, ConstVector theta) const override {
    double result = 0;
    evaluate_units(form_, x.data(), {1, theta.data(), &result, nullptr});
    return result;
  }
  void gradient(ConstVector x, ConstVector theta, Vector slope) const override {
    double unused = 0;
    evaluate_units(form_, x.data(), {1, theta.data(), &unused, slope.data()});
  }
  void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                     Vector slopes) const override {
    evaluate_units(form_, x.data(),
                   {n, thetas.data(), values.data(), slopes.empty() ? nullptr : slopes.data()});
  }

 private:
  UnitForm form_;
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

Shared<Unit> ridge(const Section& section, const std::size_t& inputs) {
  return with_activation(section, {.inputs = inputs});
}

Shared<Unit> affine(const Section& section, const std::size_t& inputs) {
  return with_activation(section, {.inputs = inputs, .bias = true});
}

Shared<Unit> two_layer(const Section& section, const std::size_t& inputs) {
  return with_activation(
      section, {.inputs = inputs, .bias = switched_on(section, "bias"), .amplitude = true});
}

Shared<Unit> bump(const Section& section, const std::size_t& inputs) {
  const double width = section.positive("width", 1);
  section.require(width > 1e-100, "width", "above 1e-100");
  return unit_of(
      {.inputs = inputs, .amplitude = switched_on(section, "amplitude"), .width = width});
}

}  // namespace

Shared<Unit> unit_of(const UnitForm& form) { return std::make_shared<CatalogueUnit>(form); }

std::optional<UnitForm> form_of(const Unit& unit) {
  const auto* known = dynamic_cast<const CatalogueUnit*>(&unit);
  return known != nullptr ? std::optional(known->form()) : std::nullopt;
}

const std::vector<Entry<Unit, std::size_t>>& unit_types() {
  // clang-format off
  static const std::vector<Entry<Unit, std::size_t>> types{
      {"ridge", "f(w·x), with θ = w", {"activation", "formula"}, "activation = \"erf\"", ridge},
      {"affine", "f(w·x + b), with θ = (w, b)", {"activation", "formula"}, "activation = \"tanh\"", affine},
      {"two-layer", "a f(w·x), with θ = (w, a); with a bias, a f(w·x + b) and θ = (w, b, a)",
       {"activation", "formula", "bias"}, "activation = \"tanh\"", two_layer},
      {"bump", "exp(−‖x − c‖² / (2 width²)), with θ = c; with an amplitude a, θ = (c, a)",
       {"width", "amplitude"}, "width = 0.7", bump},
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
