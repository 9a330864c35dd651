#include "formula/second_derivatives.hpp"

#include <algorithm>

#include "formula/derivative.hpp"
#include "formula/parser.hpp"

namespace mirrorflow {

std::optional<SecondDerivatives> SecondDerivatives::of(const Formula& formula) {
  using formula::Op;
  if (!formula.smooth_in_theta()) return std::nullopt;
  formula::Graph graph = formula.tree().graph;
  for (int n = 0; n < graph.size(); ++n) {
    const Op op = graph[n].op;
    if (op == Op::divide && graph[graph[n].operands[1]].in_space) return std::nullopt;
    if (graph[n].in_space && (op == Op::power || op == Op::sqrt || op == Op::atan2))
      return std::nullopt;
  }
  std::vector<int> outputs = formula.tree().coordinates;
  for (int& x : outputs) x = derivative(graph, derivative(graph, formula.tree().root, x), x);
  return SecondDerivatives(formula, {graph, outputs});
}

Points SecondDerivatives::operator()(const Points& points, double time) const {
  if (formula_.clock() != nullptr) time = formula_.clock()->to_own(time);
  Points found = points.blank();
  if (program_.run_on_card(points, time, 1, found.axis(0), Write::replace)) return found;
  program_.run(points, time, [&](std::size_t d, std::size_t first, auto values) {
    std::ranges::copy(values, found.axis(d) + first);
  });
  return found;
}

}  // namespace mirrorflow
