#include "model/formula.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <muParser.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "core/text.hpp"
#include "mirrorflow/error.hpp"
#include "model/formula_text.hpp"

namespace mirrorflow {
namespace {

constexpr std::size_t most_characters = 20'000;  // muParser's own limit

/// muParser's own functions differ between its versions, and some lose digits: its asinh is
/// log(x + sqrt(x² + 1)), also for negative x.
void define_functions(mu::Parser& parser) {
  const std::map<std::string, double (*)(double)> of_one{
      {"exp", [](double x) { return std::exp(x); }},
      {"log", [](double x) { return std::log(x); }},
      {"ln", [](double x) { return std::log(x); }},
      {"log2", [](double x) { return std::log2(x); }},
      {"log10", [](double x) { return std::log10(x); }},
      {"sqrt", [](double x) { return std::sqrt(x); }},
      {"erf", [](double x) { return std::erf(x); }},
      {"abs", [](double x) { return std::abs(x); }},
      {"sign", [](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }},
      {"rint", [](double x) { return std::floor(x) + (x - std::floor(x) >= 0.5 ? 1 : 0); }},
      {"floor", [](double x) { return std::floor(x); }},
      {"sin", [](double x) { return std::sin(x); }},
      {"cos", [](double x) { return std::cos(x); }},
      {"tan", [](double x) { return std::tan(x); }},
      {"asin", [](double x) { return std::asin(x); }},
      {"acos", [](double x) { return std::acos(x); }},
      {"atan", [](double x) { return std::atan(x); }},
      {"sinh", [](double x) { return std::sinh(x); }},
      {"cosh", [](double x) { return std::cosh(x); }},
      {"tanh", [](double x) { return std::tanh(x); }},
      {"asinh", [](double x) { return std::asinh(x); }},
      {"acosh", [](double x) { return std::acosh(x); }},
      {"atanh", [](double x) { return std::atanh(x); }}};
  const std::map<std::string, double (*)(const double*, int)> of_many{
      {"min", [](const double* x, int n) { return *std::min_element(x, x + n); }},
      {"max", [](const double* x, int n) { return *std::max_element(x, x + n); }},
      {"sum", [](const double* x, int n) { return std::accumulate(x, x + n, 0.0); }},
      {"avg", [](const double* x, int n) { return std::accumulate(x, x + n, 0.0) / n; }}};
  parser.ClearFun();
  for (const auto& [name, function] : of_one) parser.DefineFun(name, function);
  for (const auto& [name, function] : of_many) parser.DefineFun(name, function);
  parser.DefineFun(
      "atan2", +[](double y, double x) { return std::atan2(y, x); });

  parser.ClearConst();
  parser.DefineConst("pi", std::numbers::pi);
  parser.DefineConst("e", std::numbers::e);

  // These stand in for && and ||, whose constant operands muParser would truncate to integers.
  parser.DefineOprt(
      "&", [](double a, double b) -> double { return a != 0 && b != 0; }, mu::prLAND);
  parser.DefineOprt(
      "|", [](double a, double b) -> double { return a != 0 || b != 0; }, mu::prLOR);
}

void check_names(const mu::Parser& parser, const std::vector<Token>& tokens) {
  const auto is_function = [&](const Token& token) {
    return parser.GetFunDef().contains(std::string(token.text));
  };
  Names known;
  for (const auto& entry : parser.GetVar()) known.push_back(entry.first);
  for (const auto& entry : parser.GetConst()) known.push_back(entry.first);
  for (const auto& entry : parser.GetFunDef()) known.push_back(entry.first);
  for (std::size_t k = 0; k < tokens.size(); ++k) {
    const Token& token = tokens[k];
    if (token.kind == Token::Kind::name && std::ranges::count(known, token.text) == 0) {
      throw InputError(fmt::format("\"{}\" is not known. The nearest name is \"{}\"",
                                   excerpt(token.text), nearest(token.text, known)));
    }
    const Token next = k + 1 < tokens.size() ? tokens[k + 1] : Token{Token::Kind::sign, "", false};
    if (is_function(token)) {
      if (next.text == "(") continue;
      throw InputError(fmt::format("{0} needs parentheses, as in {0}(x)", token.text));
    }
    const bool ends_value = token.kind != Token::Kind::sign || token.text == ")";
    if (ends_value && (next.kind != Token::Kind::sign || next.text == "(")) {
      throw InputError(fmt::format("an operator such as * is missing between \"{}\" and \"{}\"",
                                   excerpt(token.text), excerpt(next.text)));
    }
  }
}

/// Without white space, which muParser does not allow after a function's name.
std::string for_muparser(const std::vector<Token>& tokens) {
  std::string text;
  for (const Token& token : tokens) {
    text += token.text == "&&" || token.text == "||" ? token.text.substr(1) : token.text;
  }
  return text;
}

/// Its message, without the position in a text that the user has not seen.
std::string describe(const mu::ParserError& error) {
  const mu::EErrorCodes code = error.GetCode();
  if (code == mu::ecTOO_MANY_PARAMS || code == mu::ecUNEXPECTED_ARG ||
      code == mu::ecUNEXPECTED_ARG_SEP) {
    return "there is a comma too many. Write decimals with a point";
  }
  std::string message = error.GetMsg();
  for (const char* place : {" found at position", " at expression position", " at position"}) {
    message = message.substr(0, message.find(place));
  }
  if (message.ends_with('.')) message.pop_back();
  return message;
}

bool is_rough(const Token& token) {
  const Names rough{"<",  ">",   "<=",   ">=",   "==",    "!=",  "?",  "&&",
                    "||", "abs", "sign", "rint", "floor", "min", "max"};
  return std::ranges::count(rough, token.text) > 0;
}

}  // namespace

struct Formula::Parser {
  mu::Parser parser;
  std::vector<double> arguments;
  bool smooth = true;
  std::vector<std::string> variables;
  std::vector<std::pair<std::size_t, std::function<double(double)>>> maps;  // of the arguments
};

Formula::Formula(std::string text, std::vector<std::string> variables)
    : text_(std::move(text)), parser_(std::make_shared<Parser>()) {
  const auto fault = [&](std::string_view what) {
    return InputError(fmt::format("in the formula \"{}\": {}. The variables are {}", excerpt(text_),
                                  what, fmt::join(variables, ", ")));
  };
  if (text_.size() >= most_characters) {
    throw fault(fmt::format("it is too long: the limit is {} characters", most_characters - 1));
  }
  const std::string plain = plain_formula(text_);
  const std::vector<Token> tokens = tokens_of(plain);
  parser_->smooth = std::ranges::none_of(tokens, is_rough);
  parser_->variables = variables;
  parser_->arguments.resize(variables.size());
  mu::Parser& parser = parser_->parser;
  try {
    define_functions(parser);
    for (std::size_t k = 0; k < variables.size(); ++k) {
      parser.DefineVar(variables[k], &parser_->arguments[k]);
    }
    check_tokens(tokens);
    check_names(parser, tokens);
    parser.SetExpr(for_muparser(tokens));
    parser.Eval();  // muParser reads the text at the first evaluation
  } catch (const mu::ParserError& error) {
    throw fault(describe(error));
  } catch (const InputError& error) {
    throw fault(error.what());
  }
}

double Formula::operator()(std::span<const double> arguments) const {
  assert(arguments.size() == parser_->arguments.size());
  std::copy(arguments.begin(), arguments.end(), parser_->arguments.begin());
  for (const auto& [k, map] : parser_->maps) parser_->arguments[k] = map(parser_->arguments[k]);
  return parser_->parser.Eval();
}

Formula Formula::composed(const std::string& variable, std::function<double(double)> map) const {
  if (!uses(variable)) return *this;
  const std::vector<std::string>& variables = parser_->variables;
  Formula result(text_, variables);
  auto& maps = result.parser_->maps = parser_->maps;
  maps.emplace(maps.begin(), std::ranges::find(variables, variable) - variables.begin(),
               std::move(map));
  return result;
}

bool Formula::uses(const std::string& variable) const {
  return parser_->parser.GetUsedVar().contains(variable);
}

bool Formula::smooth() const { return parser_->smooth; }

bool Formula::smooth_in_theta() const {
  if (smooth()) return true;
  // Each bracket without a θ becomes a number, along with its function's name.
  std::string text;
  std::vector<std::size_t> opened;
  for (const char c : '(' + plain_formula(text_) + ')') {
    if (c == '(')
      opened.push_back(text.find_last_not_of("abcdefghijklmnopqrstuvwxyz0123456789 ") + 1);
    text += c;
    if (c != ')') continue;
    if (text.find("theta", opened.back()) == std::string::npos) {
      text.resize(opened.back());
      text.push_back('1');
    }
    opened.pop_back();
  }
  return Formula(text, parser_->variables).smooth();
}

}  // namespace mirrorflow
