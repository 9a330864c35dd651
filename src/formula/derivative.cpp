// Forward differentiation (Griewank and Walther 2008, chapter 3). It gives nodes, so it can be
// repeated, and a gradient shares its common factors.
#include "formula/derivative.hpp"

#include "formula/parser.hpp"

namespace mirrorflow::formula {
namespace {

using enum Op;
constexpr int zero = Graph::zero;

/// The slope of each function f(u), in a form that neither cancels nor overflows before f does.
const std::map<Op, std::string_view> slopes{
    {negate, "-1"},
    {abs, "sign(u)"},
    {square, "2 * u"},
    {exp, "f"},
    {log, "1 / u"},
    {log2, "1 / log(2) / u"},
    {log10, "1 / log(10) / u"},
    {sqrt, "0.5 / f"},
    {erf, "exp(-u^2) / sqrt(atan(1))"},
    {sin, "cos(u)"},
    {cos, "-sin(u)"},
    {tan, "1 + f^2"},
    {asin, "1 / sqrt((1 - u) * (1 + u))"},
    {acos, "-1 / sqrt((1 - u) * (1 + u))"},
    {atan, "1 / (1 + u^2)"},
    {sinh, "cosh(u)"},
    {cosh, "sinh(u)"},
    {tanh, "4 * exp(-2 * abs(u)) / (1 + exp(-2 * abs(u)))^2"},
    {asinh, "1 / sqrt(1 + u^2)"},
    {acosh, "1 / sqrt((u - 1) * (u + 1))"},
    {atanh, "1 / ((1 - u) * (1 + u))"}};

/// The derivative of node f, from those of its operands.
int chain_rule(Graph& graph, int f, int da, int db, int dc) {
  const auto plus = [&](int x, int y) {
    return x == zero ? y : y == zero ? x : graph.add(add, x, y);
  };
  const auto minus = [&](int x, int y) { return y == zero ? x : graph.add(subtract, x, y); };
  const auto product = [&](int x, int y) {
    if (x == zero || y == zero) return zero;
    return x == Graph::one ? y : y == Graph::one ? x : graph.add(times, x, y);
  };
  const Op op = graph[f].op;
  const auto [a, b, c] = graph[f].operands;
  switch (op) {
    case add:
      return plus(da, db);
    case subtract:
      return minus(da, db);
    case multiply:
    case times:
      return plus(product(da, b), product(a, db));
    case divide:
      return graph.add(divide, minus(da, product(f, db)), b);
    case power:
    case lower_power: {
      const int exponent = op == power ? b : minus(b, Graph::one);
      return plus(product(product(exponent, graph.add(lower_power, a, exponent, f)), da),
                  product(product(f, graph.add(log, a)), db));
    }
    case atan2:
      return graph.add(divide, minus(product(b, da), product(a, db)),
                       plus(graph.add(square, a), graph.add(square, b)));
    case min:
    case max:
      return parse(op == min ? "a < b ? da : b < a ? db : (da + db) / 2"
                             : "a < b ? db : b < a ? da : (da + db) / 2",
                   {{"a", a}, {"b", b}, {"da", da}, {"db", db}}, graph);
    case choose:
      return graph.add(choose, a, db, dc);
    default:
      return product(parse(slopes.at(op), {{"u", a}, {"f", f}}, graph), da);
  }
}

}  // namespace

int derivative(Graph& graph, int of, int in) {
  std::vector<int> found(of + 1, zero);
  for (int f = in; f <= of; ++f) {
    const auto [a, b, c] = graph[f].operands;
    const bool varies = found[a] != zero || found[b] != zero || found[c] != zero;
    if (f == in) found[f] = Graph::one;
    if (varies && !graph[f].jumps()) found[f] = chain_rule(graph, f, found[a], found[b], found[c]);
  }
  return found[of];
}

}  // namespace mirrorflow::formula
