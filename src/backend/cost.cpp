#include "backend/cost.hpp"

#include "formula/formula.hpp"
#include "formula/parser.hpp"

namespace mirrorflow {

double nanoseconds_of(const Formula& formula, bool vectorised) {
  using enum formula::Op;
  const formula::Graph& graph = formula.tree().graph;
  double sum = 0;
  for (int n = 0; n < graph.size(); ++n) {
    if (!graph[n].in_space) continue;
    const formula::Op op = graph[n].op;
    const bool function = op == power || op == atan2 || (op >= exp && op != sqrt);
    const bool on_vectors = op == exp || op == log || op == tanh || op == sin || op == cos;
    sum += !function ? (vectorised ? 0.1 : 0.3) : vectorised && on_vectors ? 1 : 8;
  }
  return sum;
}

}  // namespace mirrorflow
