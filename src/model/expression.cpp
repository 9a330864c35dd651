#include "model/expression.hpp"

#include <map>
#include <numbers>

#include "core/text.hpp"
#include "model/formula_text.hpp"

namespace mirrorflow {

// clang-format off
enum class Expression::Operation : unsigned char {
  number, variable, other, choose,
  add, subtract, multiply, divide, power, atan2, min, max,
  less, greater, at_most, at_least, equal, unequal, both, either,
  // From here on they have one operand.
  negate, exp, log, log2, log10, sqrt, erf, abs, sign, rint, floor,
  sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
};
// clang-format on

/// Recursive descent with muParser's precedences, over a text that it has accepted.
class Expression::Parser {
 public:
  Parser(std::string_view plain, const std::string& name, std::vector<Node>& nodes)
      : tokens_(tokens_of(plain)), variable_(name), nodes_(nodes) {}

  std::size_t conditional() {
    const std::size_t condition = binary(0);
    if (!take("?")) return condition;
    const std::size_t yes = conditional();
    take(":");
    return append({Operation::choose, yes, conditional(), condition});
  }

 private:
  using enum Operation;
  using Words = std::map<std::string_view, Operation>;

  bool take(std::string_view text) {
    if (next_ == tokens_.size() || tokens_[next_].text != text) return false;
    ++next_;
    return true;
  }

  std::size_t append(const Node& node) {
    nodes_.push_back(node);
    return nodes_.size() - 1;
  }
  std::size_t constant(double value) { return append({.operation = number, .number = value}); }

  std::size_t binary(std::size_t level) {
    static const std::vector<Words> levels{{{"||", either}},
                                           {{"&&", both}},
                                           {{"<", less},
                                            {">", greater},
                                            {"<=", at_most},
                                            {">=", at_least},
                                            {"==", equal},
                                            {"!=", unequal}},
                                           {{"+", add}, {"-", subtract}},
                                           {{"*", multiply}, {"/", divide}}};
    if (level == levels.size()) return signed_power();
    std::size_t left = binary(level + 1);
    while (next_ < tokens_.size() && levels[level].contains(tokens_[next_].text)) {
      const Operation operation = levels[level].at(tokens_[next_++].text);
      left = append({operation, left, binary(level + 1)});
    }
    return left;
  }

  std::size_t signed_power() {
    if (take("-")) return append({negate, signed_power()});
    if (take("+")) return signed_power();
    const std::size_t base = primary();
    return take("^") ? append({power, base, signed_power()}) : base;
  }

  std::size_t primary() {
    const Token token = tokens_.at(next_++);
    if (token.text == "(") {
      const std::size_t inside = conditional();
      take(")");
      return inside;
    }
    if (token.kind == Token::Kind::number) return constant(to_number(token.text).value_or(NAN));
    if (take("(")) return call(token.text);
    if (token.text == "pi") return constant(std::numbers::pi);
    if (token.text == "e") return constant(std::numbers::e);
    return append({token.text == variable_ ? variable : other});
  }

  std::size_t call(std::string_view name) {
    static const Words functions{
        {"exp", exp},     {"log", log},     {"ln", log},      {"log2", log2},   {"log10", log10},
        {"sqrt", sqrt},   {"erf", erf},     {"abs", abs},     {"sign", sign},   {"rint", rint},
        {"floor", floor}, {"sin", sin},     {"cos", cos},     {"tan", tan},     {"asin", asin},
        {"acos", acos},   {"atan", atan},   {"sinh", sinh},   {"cosh", cosh},   {"tanh", tanh},
        {"asinh", asinh}, {"acosh", acosh}, {"atanh", atanh}, {"atan2", atan2}, {"min", min},
        {"max", max},     {"sum", add},     {"avg", add}};
    const Operation operation = functions.at(name);
    std::size_t result = conditional();
    int count = 1;
    for (; take(","); ++count) result = append({operation, result, conditional()});
    take(")");
    if (name == "avg") return append({divide, result, constant(count)});
    return operation > negate ? append({operation, result}) : result;
  }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  const std::string& variable_;
  std::vector<Node>& nodes_;
};

namespace {

template <class Real>
bool is_constant(const Jet<Real>& u) {
  return u.slope == 0 && u.curvature == 0;
}

/// The chain rule, for g(u(x)).
template <class Real>
Jet<Real> chain(const Jet<Real>& g, const Jet<Real>& u) {
  if (is_constant(u)) return {g.value};
  return {g.value, g.slope * u.slope, g.curvature * u.slope * u.slope + g.slope * u.curvature};
}

template <class Real>
Jet<Real> product(const Jet<Real>& a, const Jet<Real>& b) {
  return {a.value * b.value, a.slope * b.value + a.value * b.slope,
          a.curvature * b.value + 2 * a.slope * b.slope + a.value * b.curvature};
}

template <class Real>
Jet<Real> quotient(const Jet<Real>& a, const Jet<Real>& b) {
  const Real value = a.value / b.value;
  const Real slope = (a.slope - value * b.slope) / b.value;
  return {value, slope, (a.curvature - 2 * slope * b.slope - value * b.curvature) / b.value};
}

/// uᶜ and its derivatives in u.
template <class Real>
Jet<Real> constant_power(Real u, Real c) {
  if (c == 2) return {u * u, 2 * u, 2};
  if (c == 1 || c == 0) return {c == 1 ? u : 1, c};
  if (u == 0) return {std::pow(u, c), c * std::pow(u, c - 1), c * (c - 1) * std::pow(u, c - 2)};
  const Real value = std::pow(u, c);
  return {value, c * (value / u), c * (c - 1) * (value / u / u)};
}

}  // namespace

Expression::Expression(const Formula& formula, const std::string& variable) {
  const std::string plain = plain_formula(formula.text());
  Parser(plain, variable, nodes_).conditional();
}

template <class Real>
Jet<Real> Expression::of_one(Operation operation, Real u) {
  const auto logarithm = [&](Real unit) {
    return Jet<Real>{std::log(u) / unit, 1 / (u * unit), -1 / (u * u * unit)};
  };
  // For a function whose slope is sign / √(1 ± u²) or sign / √(u² − 1).
  const auto over_root = [&](Real value, Real sign, Real radicand, Real half_slope) {
    const Real slope = sign / std::sqrt(radicand);
    return Jet<Real>{value, slope, -slope * half_slope / radicand};
  };
  const auto by_value = [](Real value, const auto& derivatives) {
    const auto [slope, curvature] = derivatives(value);
    return Jet<Real>{value, slope, curvature};
  };
  const Real sign = u == 0 || std::isnan(u) ? u : std::copysign(Real{1}, u);
  const Real below_one = (1 - u) * (1 + u);
  switch (operation) {
    case Operation::exp:
      return by_value(std::exp(u), [](Real g) { return std::pair(g, g); });
    case Operation::log:
      return logarithm(1);
    case Operation::log2:
      return logarithm(std::numbers::ln2_v<Real>);
    case Operation::log10:
      return logarithm(std::numbers::ln10_v<Real>);
    case Operation::sqrt:
      return by_value(std::sqrt(u),
                      [&](Real g) { return std::pair(1 / (2 * g), -1 / (4 * g * u)); });
    case Operation::erf: {
      const Real slope = 2 * std::numbers::inv_sqrtpi_v<Real> * std::exp(-u * u);
      return {std::erf(u), slope, -2 * u * slope};
    }
    case Operation::abs:
      return {std::abs(u), sign};
    case Operation::sign:
      return {sign};
    case Operation::rint:
      return {std::floor(u) + (u - std::floor(u) >= 0.5 ? 1 : 0)};
    case Operation::floor:
      return {std::floor(u)};
    case Operation::sin:
      return by_value(std::sin(u), [&](Real g) { return std::pair(std::cos(u), -g); });
    case Operation::cos:
      return by_value(std::cos(u), [&](Real g) { return std::pair(-std::sin(u), -g); });
    case Operation::tan:
      return by_value(std::tan(u),
                      [](Real g) { return std::pair(1 + g * g, 2 * g * (1 + g * g)); });
    case Operation::asin:
      return over_root(std::asin(u), 1, below_one, -u);
    case Operation::acos:
      return over_root(std::acos(u), -1, below_one, -u);
    case Operation::atan:
      return {std::atan(u), 1 / (1 + u * u), -2 * u / (1 + u * u) / (1 + u * u)};
    case Operation::sinh:
      return by_value(std::sinh(u), [&](Real g) { return std::pair(std::cosh(u), g); });
    case Operation::cosh:
      return by_value(std::cosh(u), [&](Real g) { return std::pair(std::sinh(u), g); });
    case Operation::tanh: {
      const Real decay = std::exp(-2 * std::abs(u));  // 1 − tanh² u would cancel
      const Real slope = 4 * decay / ((1 + decay) * (1 + decay));
      return by_value(std::tanh(u), [&](Real g) { return std::pair(slope, -2 * g * slope); });
    }
    case Operation::asinh:
      return over_root(std::asinh(u), 1, 1 + u * u, u);
    case Operation::acosh:
      return over_root(std::acosh(u), 1, -below_one, u);
    case Operation::atanh:
      return {std::atanh(u), 1 / below_one, 2 * u / (below_one * below_one)};
    default:
      return {-u, -1};
  }
}

template <class Real>
Jet<Real> Expression::of_two(Operation operation, const Jet<Real>& a, const Jet<Real>& b) {
  const auto truth = [](bool holds) { return Jet<Real>{holds ? Real{1} : Real{0}}; };
  const auto apply = [](Operation f, const Jet<Real>& u) { return chain(of_one(f, u.value), u); };
  switch (operation) {
    case Operation::add:
      return {a.value + b.value, a.slope + b.slope, a.curvature + b.curvature};
    case Operation::subtract:
      return {a.value - b.value, a.slope - b.slope, a.curvature - b.curvature};
    case Operation::multiply:
      return product(a, b);
    case Operation::divide:
      return quotient(a, b);
    case Operation::power:
      if (is_constant(b)) return chain(constant_power(a.value, b.value), a);
      return apply(Operation::exp, product(b, apply(Operation::log, a)));
    case Operation::atan2: {
      const bool steep = std::abs(a.value) > std::abs(b.value);
      const Jet<Real> angle = apply(Operation::atan, steep ? quotient(b, a) : quotient(a, b));
      const Real sign = steep ? -1 : 1;
      return {std::atan2(a.value, b.value), sign * angle.slope, sign * angle.curvature};
    }
    case Operation::min:
      return b.value < a.value ? b : a;
    case Operation::max:
      return a.value < b.value ? b : a;
    case Operation::less:
      return truth(a.value < b.value);
    case Operation::greater:
      return truth(a.value > b.value);
    case Operation::at_most:
      return truth(a.value <= b.value);
    case Operation::at_least:
      return truth(a.value >= b.value);
    case Operation::equal:
      return truth(a.value == b.value);
    case Operation::unequal:
      return truth(a.value != b.value);
    case Operation::both:
      return truth(a.value != 0 && b.value != 0);
    default:
      return truth(a.value != 0 || b.value != 0);
  }
}

template <class Real>
Jet<Real> Expression::evaluate(const Node& node, Real x, Real other) const {
  const auto operand = [&](std::size_t k) { return evaluate(nodes_[k], x, other); };
  if (node.operation == Operation::number) return {node.number};
  if (node.operation == Operation::variable) return {x, 1};
  if (node.operation == Operation::other) return {other};
  if (node.operation == Operation::choose)
    return operand(operand(node.condition).value != 0 ? node.left : node.right);
  const Jet<Real> left = operand(node.left);
  if (node.operation >= Operation::negate) return chain(of_one(node.operation, left.value), left);
  return of_two(node.operation, left, operand(node.right));
}

template <class Real>
Jet<Real> Expression::at(Real x, Real other) const {
  return evaluate(nodes_.back(), x, other);
}
template Jet<double> Expression::at(double, double) const;
template Jet<long double> Expression::at(long double, long double) const;

Jet<long double> Expression::precisely(long double x, long double other) const {
  const Jet<long double> here = at(x, other);
  if (x != 0) return here;
  Jet<long double> below = at(-beside_zero, other);
  Jet<long double> above = at(beside_zero, other);
  if (!below.finite()) below = above;
  if (!above.finite()) above = below;
  return {std::isnan(here.value) ? (below.value + above.value) / 2 : here.value,
          (below.slope + above.slope) / 2, (below.curvature + above.curvature) / 2};
}

}  // namespace mirrorflow
