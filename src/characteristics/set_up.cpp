#include "characteristics/set_up.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/limits.hpp"
#include "mirrorflow/error.hpp"
#include "upwind/footprint.hpp"

namespace mirrorflow {
namespace {

/// Of a quadrature that the set-up chooses.
constexpr std::size_t most_examples = 2048;
/// With many inputs, each set has 1,024 examples of each component.
constexpr int order_of_samples = 8;

/// The velocity of a small sample of the start, as it is and twice as wide, as it may become.
std::vector<double> probe_velocities(const Model& model, const Samples& examples,
                                     const SobolStart::Sample& sample) {
  RiskVelocity risk(*model.unit, *model.loss);
  std::vector<double> all;
  for (const double stretch : {1.0, 2.0}) {
    Points thetas = sample.thetas;
    for (double& entry : thetas.coordinates) entry *= stretch;
    Points velocities(thetas.size(), thetas.dimension());
    risk.add(examples, thetas, sample.masses, thetas.size(), Communicator::self(), velocities,
             nullptr);
    all.insert(all.end(), velocities.coordinates.begin(), velocities.coordinates.end());
  }
  return all;
}

int choose_order(const Model& model, const SobolStart& start, double tolerance) {
  if (model.data->inputs() > most_tensor_inputs) return order_of_samples;
  const SobolStart::Sample sample = start(0, 256, Communicator::self());
  // A single point shows nothing of the θ that it will reach.
  int order = model.initial->point() ? 16 : 4;
  std::vector<double> coarse = probe_velocities(model, model.data->quadrature(order), sample);
  for (;;) {
    const int next = order + 2 * std::max(1, order / 8);
    if (finer_order(next) == limits::quadrature_order) return order;
    const Samples examples = model.data->quadrature(next);
    if (examples.size() > most_examples) return order;
    std::vector<double> fine = probe_velocities(model, examples, sample);
    double gaps = 0;
    double sizes = 0;
    for (std::size_t e = 0; e < fine.size(); ++e) {
      gaps += std::isfinite(fine[e]) ? std::pow(fine[e] - coarse[e], 2) : 0;
      sizes += std::isfinite(fine[e]) ? fine[e] * fine[e] : 0;
    }
    if (gaps <= tolerance * tolerance * sizes) return order;
    order = next;
    coarse = std::move(fine);
  }
}

}  // namespace

double point_bytes_needed(const Case& problem, int ranks) {
  const Model& model = problem.model;
  const double points = model.initial->point() ? 1 : static_cast<double>(problem.scheme.points);
  // Three states, the stages of both kinds of step and GMRES's basis; and one set's tables.
  const double arrays = 100 * (model.parameters + 1.0);
  const double tables = 3.0 * 64 / problem.scheme.scramblings;
  const double libraries = 120e6;
  // The run has one table of nodes, and so may a run that measures its errors.
  const double nodes = model.data && model.parameters <= Lattice::most_dimensions + 1
                           ? 2.0 * NodeTable::most_bytes
                           : 0;
  return std::ceil(points / ranks) * (arrays + tables) * sizeof(double) + libraries + nodes;
}

void require_room_for_points(const Case& problem, const Communicator& ranks) {
  require_memory(point_bytes_needed(problem, ranks.size()),
                 fmt::format("scheme.points = {} with {} parameter(s)", problem.scheme.points,
                             problem.model.parameters),
                 "points", ranks);
}

int finer_order(int order) { return std::min(order + 1 + order / 3, limits::quadrature_order); }

Resolution choose_resolution(const Case& problem, const SobolStart& start, Choices& choices) {
  const Model& model = problem.model;
  const bool summed = model.data && !model.data->finite();
  if (model.data && !choices.field_tolerance) choices.field_tolerance = usual_field_tolerance;
  if (summed && !choices.quadrature)
    choices.quadrature = choose_order(model, start, choices.field_tolerance.value());
  const int order = choices.quadrature.value_or(1);
  const int sets = problem.scheme.scramblings;
  if (!model.initial->point()) {
    // A larger error in the velocity would disturb the control of the steps.
    const double interpolation = problem.field.method == FieldMethod::direct
                                     ? 0
                                     : std::min(choices.field_tolerance.value_or(0),
                                                10 * problem.time.tolerance.value_or(1e-6));
    return {sets, static_cast<std::size_t>(problem.scheme.points / sets), order, interpolation};
  }
  // Sets of one point differ only if each has its own sample of the data.
  return {summed && model.data->inputs() > most_tensor_inputs ? sets : 1, 1, order};
}

PointSets first_sets(const Dynamics& dynamics, const SobolStart& start) {
  PointSets sets;
  const Resolution& resolution = dynamics.resolution();
  dynamics.ranks().agree([&] {
    for (int r = 0; r < resolution.sets; ++r)
      sets.push_back(dynamics.place(start(r, resolution.set_size, dynamics.ranks())));
  });
  return sets;
}

}  // namespace mirrorflow
