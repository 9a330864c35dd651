#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "mirrorflow/error.hpp"
#include "model/formula_parts.hpp"

namespace mirrorflow {
namespace {

/// Its formula's variables are θ and then x.
class FormulaUnit final : public Unit {
 public:
  FormulaUnit(Formula formula, const UnitShape& shape)
      : formula_(std::move(formula)), shape_(shape) {}

  std::size_t inputs() const override { return shape_.inputs; }
  std::size_t parameters() const override { return shape_.parameters; }
  bool smooth() const override { return formula_.smooth(); }

  double value(ConstVector x, ConstVector theta) const override {
    return formula_(arguments(x, 1, theta).coordinates);
  }
  void gradient(ConstVector x, ConstVector theta, Vector slope) const override {
    double unused = 0;
    evaluate_many(x, 1, theta, {&unused, 1}, slope);
  }
  void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                     Vector slopes) const override {
    const Points points = arguments(x, n, thetas);
    formula_.evaluate(points, 0, values.first(n));
    if (slopes.empty()) return;
    Points sums(n, points.dimension());
    formula_.add_gradient(points, 0, 1, sums);
    std::copy_n(sums.coordinates.begin(), n * parameters(), slopes.begin());
  }

 private:
  Points arguments(ConstVector x, std::size_t n, ConstVector thetas) const {
    Points points(n, static_cast<int>(parameters() + inputs()));
    auto next = std::copy_n(thetas.begin(), n * parameters(), points.coordinates.begin());
    for (const double coordinate : x.first(inputs())) next = std::fill_n(next, n, coordinate);
    return points;
  }

  Formula formula_;
  UnitShape shape_;
};

/// The highest k for which some text has the variable `stem`k, or 0.
std::size_t highest_index(const std::vector<std::string>& texts, const std::string& stem) {
  const std::regex variable("\\b" + stem + "([1-9]\\d{0,3})\\b");
  std::size_t highest = 0;
  for (const std::string& text : texts) {
    for (std::sregex_iterator found(text.begin(), text.end(), variable), end; found != end; ++found)
      highest = std::max<std::size_t>(highest, std::stoul(found->str(1)));
  }
  return highest;
}

}  // namespace

Shared<Unit> formula_unit(const Section& section, const UnitShape& asked) {
  const std::vector<std::string> texts = section.at("formula").kind == Value::Kind::array
                                             ? section.texts("formula")
                                             : std::vector{section.text("formula")};
  const std::size_t used = highest_index(texts, "theta");
  if (used == 0) section.fail("formula", "does not depend on theta1, theta2, …");
  const UnitShape shape{.inputs = std::max(asked.inputs, highest_index(texts, "x")),
                        .parameters = asked.parameters > 0 ? asked.parameters : used};
  std::vector<std::string> variables = theta_variables(shape.parameters);
  for (std::size_t d = 1; d <= shape.inputs; ++d) variables.push_back(fmt::format("x{}", d));
  std::vector<Shared<Unit>> outputs;
  try {
    for (const std::string& text : texts)
      outputs.push_back(std::make_shared<FormulaUnit>(Formula(text, variables), shape));
  } catch (const InputError& error) {
    section.fail("formula", fmt::format("is not valid: {}", error.what()));
  }
  return side_by_side(std::move(outputs));
}

}  // namespace mirrorflow
