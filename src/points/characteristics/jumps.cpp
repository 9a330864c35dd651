#include "points/characteristics/jumps.hpp"

#include <algorithm>
#include <cmath>

#include "formula/parser.hpp"

namespace mirrorflow {
namespace {

bool may_jump(const Formula& formula) {
  const formula::Graph& graph = formula.tree().graph;
  for (int index = 0; index < graph.size(); ++index) {
    if (graph[index].jumps() && graph[index].in_space) return true;
  }
  return false;
}

/// Bisection for the part of a segment on which the trapezoidal rule for the gradient most misses
/// the formula's rise. In the end it misses only a jump.
double jump_between(const Formula& formula, double time, std::vector<double> from,
                    std::vector<double> to) {
  std::vector<double> slopes(from.size());
  const auto missed = [&](const std::vector<double>& a, const std::vector<double>& b) {
    double rise = formula(b, time) - formula(a, time);
    for (const std::vector<double>* end : {&a, &b}) {
      formula.gradient(*end, time, slopes);
      for (std::size_t d = 0; d < slopes.size(); ++d) rise -= slopes[d] * (b[d] - a[d]) / 2;
    }
    return std::abs(rise);
  };
  std::vector<double> middle(from.size());
  for (int halving = 0; halving < 30; ++halving) {
    for (std::size_t d = 0; d < middle.size(); ++d) middle[d] = (from[d] + to[d]) / 2;
    (missed(from, middle) > missed(middle, to) ? to : from) = middle;
  }
  return missed(from, to);
}

}  // namespace

bool crossed_jump(const Dynamics& dynamics, const PointIntegrator& integrator) {
  const std::optional<Formula>& confinement = dynamics.problem().model().energy.confinement;
  const PointSet& now = integrator.sets().front();
  if (!dynamics.noisy() || !confinement || !may_jump(*confinement) ||
      integrator.previous_sets().empty())
    return false;
  const PointSet& before = integrator.previous_sets().front();
  // Each step looks at other points, of which the ranks together have a few.
  const std::size_t total = dynamics.resolution().set_size;
  const std::size_t stride = std::max<std::size_t>(total / 64, 1);
  const std::size_t first = dynamics.ranks().share(total).first;
  const double time = integrator.state().time;
  std::vector<double> from(now.thetas.dimension());
  std::vector<double> to(from.size());
  bool crossed = false;
  for (std::size_t k = 0; k < before.thetas.size() && !crossed; ++k) {
    if ((first + k + integrator.state().step) % stride != 0) continue;
    before.thetas.load(k, from);
    now.thetas.load(k, to);
    crossed = jump_between(*confinement, time, from, to) >
              1e-3 * dynamics.temperature(time) + 1e-6 * std::abs((*confinement)(to, time));
  }
  return dynamics.ranks().any(crossed);
}

}  // namespace mirrorflow
