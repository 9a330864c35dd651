#include "model/formula.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <muParser.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

/// muParser would take "theta1 = 0" as an order to change the variable.
bool assigns(std::string_view text) {
  for (std::size_t k = 0; k < text.size(); ++k) {
    const bool compares = std::string_view("<>!=").find(text[k]) != std::string_view::npos &&
                          text.substr(k + 1).starts_with('=');
    if (compares) {
      ++k;
    } else if (text[k] == '=') {
      return true;
    }
  }
  return false;
}

}  // namespace

struct Formula::Parser {
  mu::Parser parser;
  std::vector<double> arguments;
};

Formula::Formula(std::string text, std::vector<std::string> variables)
    : text_(std::move(text)), parser_(std::make_shared<Parser>()) {
  const auto fault = [&](std::string_view what) {
    if (what.ends_with('.')) what.remove_suffix(1);
    return InputError(fmt::format("in the formula \"{}\": {}. The variables are {}", excerpt(text_),
                                  what, fmt::join(variables, ", ")));
  };
  if (assigns(text_))
    throw fault("\"=\" assigns. Give the right-hand side alone, or compare by ==");
  if (text_.find("**") != std::string::npos) throw fault("write powers with ^, not **");

  mu::Parser& parser = parser_->parser;
  parser_->arguments.resize(variables.size());
  try {
    parser.ClearConst();
    parser.DefineConst("pi", std::numbers::pi);
    parser.DefineConst("e", std::numbers::e);
    using Function = double (*)(double);
    parser.DefineFun<Function>("log", [](double x) { return std::log(x); });
    parser.DefineFun<Function>("erf", [](double x) { return std::erf(x); });
    for (std::size_t k = 0; k < variables.size(); ++k) {
      parser.DefineVar(variables[k], &parser_->arguments[k]);
    }
    parser.SetExpr(text_);
    parser.Eval();  // muParser reads the text at the first evaluation
  } catch (const mu::ParserError& error) {
    throw fault(error.GetMsg());
  }
  if (parser.GetNumResults() != 1) {
    throw fault("a comma makes it a list of values. Write decimals with a point");
  }
}

double Formula::operator()(std::span<const double> arguments) const {
  assert(arguments.size() == parser_->arguments.size());
  std::copy(arguments.begin(), arguments.end(), parser_->arguments.begin());
  return parser_->parser.Eval();
}

bool Formula::uses(const std::string& variable) const {
  return parser_->parser.GetUsedVar().contains(variable);
}

bool Formula::smooth() const {
  const Names rough{"<", ">", "=", "?", "&", "|", "abs", "sign", "rint", "min", "max"};
  return std::none_of(rough.begin(), rough.end(),
                      [&](std::string_view mark) { return text_.find(mark) != std::string::npos; });
}

}  // namespace mirrorflow
