// Dijkstra's shunting-yard algorithm. It does not recurse, so no nesting is too deep for it.
#include "formula/parser.hpp"

#include <numbers>
#include <sstream>

#include "core/failure.hpp"
#include "core/text.hpp"
#include "formula/tokens.hpp"

namespace mirrorflow::formula {
namespace {

using enum Op;

/// How tightly a sign binds. Only its partner closes a `bracket`, which is a ( or a ?.
enum Rank { bracket, choice, disjunction, conjunction, comparison, sum, product, prefix, exponent };

const std::map<std::string_view, std::pair<Op, Rank>> operators{
    {"||", {either, disjunction}}, {"&&", {both, conjunction}},   {"<", {less, comparison}},
    {">", {less, comparison}},     {"<=", {at_most, comparison}}, {">=", {at_most, comparison}},
    {"==", {equal, comparison}},   {"!=", {unequal, comparison}}, {"+", {add, sum}},
    {"-", {subtract, sum}},        {"*", {multiply, product}},    {"/", {divide, product}},
    {"^", {power, exponent}}};

const std::map<std::string_view, Op> functions{
    {"exp", exp},     {"log", log},     {"ln", log},      {"log2", log2},   {"log10", log10},
    {"sqrt", sqrt},   {"erf", erf},     {"abs", abs},     {"sign", sign},   {"rint", rint},
    {"floor", floor}, {"sin", sin},     {"cos", cos},     {"tan", tan},     {"asin", asin},
    {"acos", acos},   {"atan", atan},   {"sinh", sinh},   {"cosh", cosh},   {"tanh", tanh},
    {"asinh", asinh}, {"acosh", acosh}, {"atanh", atanh}, {"atan2", atan2}, {"min", min},
    {"max", max},     {"sum", add},     {"avg", add}};

const std::map<std::string_view, double> constants{{"pi", std::numbers::pi},
                                                   {"e", std::numbers::e}};

class Parser {
 public:
  Parser(const Variables& variables, Graph& graph) : variables_(variables), graph_(graph) {}

  int read(const std::vector<Token>& tokens) {
    open("(");
    bool after_value = false;
    for (std::size_t k = 0; k < tokens.size(); ++k) {
      const auto [kind, text, spaced] = tokens[k];
      if (after_value) {
        if (kind != Token::Kind::sign || text == "(") {
          throw Refusal(Code::bad_formula,
                        "an operator such as `expected=*` is missing between `after=\"{}\"` and "
                        "`found=\"{}\"`",
                        excerpt(tokens[k - 1].text), excerpt(text));
        }
        read_operator(text);
        if (text == "," && k + 1 < tokens.size()) check_comma(&tokens[k]);
        after_value = text == ")";
      } else if (functions.contains(text)) {
        if (++k == tokens.size() || tokens[k].text != "(")
          throw Refusal(Code::bad_formula, "`after={0}` needs parentheses, as in {0}`expected=(`x)",
                        text);
        open(text);
      } else if (kind != Token::Kind::sign) {
        values_.push_back(kind == Token::Kind::number ? read_number(text) : read_name(text));
        after_value = true;
      } else if (text == "(") {
        open(text);
      } else if (text == "-") {
        pending_.push_back({text, prefix, negate});
      } else if (text != "+") {
        throw Refusal(Code::bad_formula, "a `expected=value` is missing before `found=\"{}\"`",
                      text);
      }
    }
    if (!after_value) throw Refusal(Code::bad_formula, "a `expected=value` is missing at the end");
    reduce_to_parenthesis();
    if (pending_.size() > 1) throw Refusal(Code::bad_formula, "a `expected=\")\"` is missing");
    return values_.back();
  }

 private:
  struct Pending {
    std::string_view text;  // the sign, or the name of the function whose bracket it is
    Rank rank;
    Op op = number;
    std::size_t first_argument = 0;
    std::string decimal{};  // the first two numbers within it that only a comma divides, as in 0,5
  };

  void open(std::string_view text) { pending_.push_back({text, bracket, number, values_.size()}); }

  int read_number(std::string_view text) {
    std::istringstream stream{std::string(text)};
    stream.imbue(std::locale::classic());
    double value = 0;
    if (stream >> value && stream.eof()) return graph_.leaf(number, value);
    throw Refusal(Code::not_a_number, "`found=\"{}\"` is not a finite number", excerpt(text));
  }

  int read_name(std::string_view name) {
    if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
    if (constants.contains(name)) return graph_.leaf(number, constants.at(name));
    Names known;
    for (const auto& entry : variables_) known.push_back(entry.first);
    for (const auto& entry : constants) known.push_back(entry.first);
    for (const auto& entry : functions) known.push_back(entry.first);
    throw Refusal(Code::bad_formula,
                  "`name=\"{}\"` is not known.\nThe nearest name is `nearest=\"{}\"`",
                  excerpt(name), nearest(name, known));
  }

  void read_operator(std::string_view text) {
    if (text == "?") {
      reduce(disjunction);
      values_.back() = graph_.add(unequal, values_.back(), Graph::zero);
      open(text);
    } else if (text == ":") {
      reduce(choice);
      if (pending_.back().text != "?")
        throw Refusal(Code::bad_formula, "a \":\" has no `expected=\"?\"` before it");
      pending_.back() = {text, choice, choose};
    } else if (text == "," || text == ")") {
      reduce_to_parenthesis();
      if (pending_.size() == 1) {
        throw Refusal(
            Code::bad_formula,
            text == ")"
                ? "a `expected=\"(\"` is missing"
                : "a comma makes it a list of values.\nWrite decimals with a `expected=point`");
      }
      if (text == ")") close();
    } else {
      const auto [op, rank] = operators.at(text);
      if (rank == comparison) reduce(sum);
      if (rank == comparison && pending_.back().rank == comparison) {
        throw Refusal(
            Code::bad_formula,
            "comparisons cannot be chained.\nFor a < x < b, write a < x `expected=&&` x < b");
      }
      if (op != power) reduce(rank);  // powers group from the right
      pending_.push_back({text, rank, op});
    }
  }

  /// Two arguments, as in max(0,1), cannot be meant as one number, but two of three can.
  void check_comma(const Token* comma) {
    const Token& before = comma[-1];
    const Token& after = comma[1];
    const auto is_whole = [](const Token& token, const char* other_signs) {
      return token.kind == Token::Kind::number &&
             token.text.find_first_of(other_signs) == std::string_view::npos;
    };
    std::string& decimal = pending_.back().decimal;
    if (decimal.empty() && !comma->spaced && !after.spaced && is_whole(before, ".eE") &&
        is_whole(after, "."))
      decimal = fmt::format("{},{}", before.text, after.text);
    if (decimal.empty() || values_.size() == pending_.back().first_argument + 1) return;
    throw Refusal(Code::bad_formula,
                  "`found=\"{}\"` may be a decimal or two arguments.\nWrite decimals with a "
                  "`expected=point`, and put a space after a comma between arguments",
                  decimal);
  }

  /// Carries out the pending operations that bind at least so tightly.
  void reduce(Rank rank) {
    for (; pending_.back().rank >= rank; pending_.pop_back()) {
      const Op op = pending_.back().op;
      std::array<int, 3> x{};
      for (int k = op == choose ? 3 : op == negate ? 1 : 2; k-- > 0; values_.pop_back())
        x[k] = values_.back();
      if (pending_.back().text.starts_with('>')) std::swap(x[0], x[1]);
      values_.push_back(op == power ? raise(x[0], x[1]) : graph_.add(op, x[0], x[1], x[2]));
    }
  }

  void reduce_to_parenthesis() {
    reduce(choice);
    if (pending_.back().text == "?")
      throw Refusal(Code::bad_formula, "a \"?\" has no `expected=\":\"` after it");
  }

  /// Small whole powers become products, which are much quicker than std::pow.
  int raise(int base, int to) {
    const double n = graph_[to].op == number ? graph_[to].number : 0;
    if (n < 1 || n > 16 || n != std::floor(n)) return graph_.add(power, base, to);
    if (n == 1) return base;
    const int even = graph_.add(square, raise(base, graph_.leaf(number, std::floor(n / 2))));
    return std::fmod(n, 2) == 0 ? even : graph_.add(multiply, even, base);
  }

  void close() {
    const std::string_view name = pending_.back().text;
    const std::size_t first = pending_.back().first_argument;
    const std::size_t count = values_.size() - first;
    const Op op = name == "(" ? number : functions.at(name);
    const bool any_count = op == add || op == min || op == max;
    if (!any_count && count > (op == atan2 ? 2 : 1))
      throw Refusal(Code::bad_formula,
                    "there is a comma too many.\nWrite decimals with a `expected=point`");
    if (op == atan2 && count == 1)
      throw Refusal(Code::bad_formula, "atan2 needs `arguments=2` arguments, as in atan2(y, x)");
    int& result = values_[first];
    for (std::size_t k = 1; k < count; ++k) result = graph_.add(op, result, values_[first + k]);
    if (count == 1 && !any_count && name != "(") result = graph_.add(op, result);
    if (name == "avg") result = graph_.add(divide, result, graph_.leaf(number, count));
    values_.resize(first + 1);
    pending_.pop_back();
  }

  const Variables& variables_;
  Graph& graph_;
  std::vector<int> values_;
  std::vector<Pending> pending_;
};

}  // namespace

int parse(std::string_view text, const Variables& variables, Graph& graph) {
  const std::string plain = plain_formula(text);
  return Parser(variables, graph).read(tokens_of(plain));
}

}  // namespace mirrorflow::formula
