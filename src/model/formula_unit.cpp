#include "model/formula_unit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "core/failure.hpp"
#include "formula/parser.hpp"
#include "model/formula_parts.hpp"

namespace mirrorflow {
namespace {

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

FormulaUnit::FormulaUnit(Formula formula, std::size_t inputs, std::size_t parameters)
    : formula_(std::move(formula)), inputs_(inputs), parameters_(parameters) {}

Shared<Unit> FormulaUnit::times(double scale) const {
  const auto copy = std::make_shared<FormulaUnit>(*this);
  copy->scale_ *= scale;
  return copy;
}

Points FormulaUnit::arguments(ConstVector x, std::size_t n, ConstVector thetas) const {
  Points points(n, static_cast<int>(parameters_ + inputs_));
  auto next = std::copy_n(thetas.begin(), n * parameters_, points.coordinates.begin());
  for (const double coordinate : x.first(inputs_)) next = std::fill_n(next, n, coordinate);
  return points;
}

double FormulaUnit::value(ConstVector x, ConstVector theta) const {
  return scale_ * formula_(arguments(x, 1, theta).coordinates);
}

void FormulaUnit::evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                                Vector slopes) const {
  const Points points = arguments(x, n, thetas);
  formula_.evaluate(points, 0, values.first(n));
  for (double& value : values.first(n)) value *= scale_;
  if (slopes.empty()) return;
  Points sums(n, points.dimension());
  formula_.add_gradient(points, 0, scale_, sums);
  std::copy_n(sums.coordinates.begin(), n * parameters_, slopes.begin());
}

Shared<Unit> formula_unit(const Section& section, const UnitShape& asked) {
  const std::vector<std::string> texts = section.at("formula").kind == Value::Kind::array
                                             ? section.texts("formula")
                                             : std::vector{section.text("formula")};
  const std::size_t used = highest_index(texts, "theta");
  if (used == 0)
    section.fail(Code::constant_formula, "formula",
                 "does not depend on `variable=theta1`, theta2, …");
  const UnitShape shape{.inputs = std::max(asked.inputs, highest_index(texts, "x")),
                        .parameters = asked.parameters > 0 ? asked.parameters : used};
  std::vector<std::string> variables = theta_variables(shape.parameters);
  for (std::size_t d = 1; d <= shape.inputs; ++d) variables.push_back(fmt::format("x{}", d));
  std::vector<Shared<Unit>> outputs;
  try {
    for (const std::string& text : texts)
      outputs.push_back(
          std::make_shared<FormulaUnit>(Formula(text, variables), shape.inputs, shape.parameters));
  } catch (const InputError& error) {
    section.fail(Code::bad_formula, "formula", {"is not valid: {}", cause_of(error).words()});
  }
  return side_by_side(std::move(outputs));
}

}  // namespace mirrorflow
