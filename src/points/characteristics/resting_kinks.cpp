#include "points/characteristics/resting_kinks.hpp"

#include <algorithm>
#include <cmath>

#include "formula/parser.hpp"

namespace mirrorflow {
namespace {

/// A coordinate is on a kink if it is within this share of its size and of its way so far.
constexpr double near = 1e-10;

bool kinks_are_across_axes(const Formula& formula) {
  constexpr int none = -1;
  constexpr int several = -2;
  const formula::Graph& graph = formula.tree().graph;
  std::vector<int> variables(graph.size(), none);  // the one on which each node depends
  for (int index = 0; index < graph.size(); ++index) {
    const formula::Node& node = graph[index];
    int& own = variables[index];
    if (node.op == formula::Op::variable) own = index;
    for (const int operand : node.operands) {
      if (variables[operand] != none && variables[operand] != own)
        own = own == none ? variables[operand] : several;
    }
    if ((node.jumps() || node.has_kink()) && own == several) return false;
  }
  return true;
}

/// The terms of the velocity that do not depend on the density.
DeviceArray given_at(const Dynamics& dynamics, double time, const Points& omegas) {
  Points found(omegas.size(), omegas.dimension());
  dynamics.velocity().add_given(time, 1, dynamics.thetas_of(omegas), found);
  return std::move(found.coordinates);
}

bool turns(double velocity, double change) { return velocity * (velocity + change) < 0; }

}  // namespace

bool has_kinks_across_axes(const Model& model) {
  std::vector<Formula> formulas;
  if (model.energy.confinement) formulas.push_back(*model.energy.confinement);
  if (model.flow) std::ranges::copy(model.flow->formulas(), std::back_inserter(formulas));
  return !std::ranges::all_of(formulas, &Formula::smooth_in_theta) &&
         std::ranges::all_of(formulas, kinks_are_across_axes);
}

void hold_on_kinks(const Dynamics& dynamics, double time, PointSet& set) {
  DeviceArray& velocities = set.velocities.coordinates;
  Points ahead = set.omegas;
  for (std::size_t e = 0; e < velocities.size(); ++e) {
    double& omega = ahead.coordinates[e];
    omega +=
        near * (std::copysign(omega, velocities[e]) + time * velocities[e]) + 1e-20 * velocities[e];
  }
  const DeviceArray here = given_at(dynamics, time, set.omegas);
  const DeviceArray there = given_at(dynamics, time, ahead);
  for (std::size_t e = 0; e < velocities.size(); ++e) {
    if (turns(velocities[e], there[e] - here[e])) velocities[e] = 0;
  }
}

bool land_on_kinks(const Dynamics& dynamics, const PointSet& from, double step, double end,
                   PointSet& to) {
  // A coordinate that has turned round, or has got less far than its speed would take it, looks
  // for a kink within one step's way ahead.
  const std::size_t count = to.masses.size();
  const int size = to.omegas.dimension();
  const auto reach = [&](std::size_t e) {
    const double before = from.velocities.coordinates[e];
    const double after = to.velocities.coordinates[e];
    const double way = std::abs(to.omegas.coordinates[e] - from.omegas.coordinates[e]);
    const auto [slower, faster] = std::minmax({std::abs(before), std::abs(after)});
    const bool hindered = before * after < 0 || way < 0.9 * step * slower;
    return hindered ? std::copysign(step * faster, after) : 0;
  };
  std::vector<std::size_t> chosen;
  for (std::size_t k = 0; k < count; ++k) {
    int d = 0;
    while (d < size && reach(d * count + k) == 0) ++d;
    if (d < size) chosen.push_back(k);
  }
  if (chosen.empty()) return false;
  const auto entry = [&](std::size_t j) {
    return j / chosen.size() * count + chosen[j % chosen.size()];
  };

  // Bisection for the place at which the velocity turns, along all the axes at once.
  Points short_of(chosen.size(), size);
  Points past = short_of;
  const std::size_t entries = past.coordinates.size();
  for (std::size_t j = 0; j < entries; ++j) {
    short_of.coordinates[j] = to.omegas.coordinates[entry(j)];
    past.coordinates[j] = short_of.coordinates[j] + reach(entry(j));
  }
  const DeviceArray here = given_at(dynamics, end, short_of);
  Points middle = past;
  for (int halving = 0; halving < 44; ++halving) {
    for (std::size_t j = 0; j < entries; ++j)
      middle.coordinates[j] = (short_of.coordinates[j] + past.coordinates[j]) / 2;
    const DeviceArray there = given_at(dynamics, end, middle);
    for (std::size_t j = 0; j < entries; ++j) {
      const bool turned = turns(to.velocities.coordinates[entry(j)], there[j] - here[j]);
      (turned ? past : short_of).coordinates[j] = middle.coordinates[j];
    }
  }

  // A smooth velocity may turn too, but not by a jump.
  const DeviceArray before = given_at(dynamics, end, short_of);
  const DeviceArray after = given_at(dynamics, end, past);
  bool moved = false;
  for (std::size_t j = 0; j < entries; ++j) {
    const double velocity = to.velocities.coordinates[entry(j)];
    if (!turns(velocity, after[j] - here[j]) || !turns(velocity, 4 * (after[j] - before[j])))
      continue;
    to.omegas.coordinates[entry(j)] = short_of.coordinates[j];
    moved = true;
  }
  return moved;
}

}  // namespace mirrorflow
