#include "points/characteristics/set_up.hpp"

#include <algorithm>
#include <cmath>

#include "backend/node_table.hpp"
#include "core/limits.hpp"
#include "points/characteristics/mesh_density.hpp"
#include "points/footprint.hpp"
#include "velocity/terms.hpp"

namespace mirrorflow {
namespace {

/// Of a quadrature that the set-up chooses.
constexpr std::size_t most_examples = 2048;
/// With many inputs, each set has 1,024 examples of each component.
constexpr int order_of_samples = 8;

/// The velocity of a small sample of the start, as it is and twice as wide, as it may become.
std::vector<double> probe_velocities(const Model& model, const Samples& examples,
                                     const Sampler::Sample& sample) {
  const Summation summation{.points = sample.masses.size(), .examples = {examples}};
  const std::unique_ptr<CoupledTerm> risk = risk_term(model, summation);
  std::vector<double> all;
  for (const double stretch : {1.0, 2.0}) {
    PointSet set{.masses = sample.masses, .thetas = sample.thetas};
    for (double& entry : set.thetas.coordinates) entry *= stretch;
    set.velocities = Points(set.thetas.size(), set.thetas.dimension());
    risk->add({}, set);
    all.insert(all.end(), set.velocities.coordinates.begin(), set.velocities.coordinates.end());
  }
  return all;
}

int choose_order(const Model& model, const Sampler& start, double tolerance) {
  if (model.data->inputs() > most_tensor_inputs) return order_of_samples;
  const Sampler::Sample sample = start.sobol(0, 256, Communicator::self());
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

/// Of one point along its characteristic: three states, the stages and the metric's directions.
double numbers_a_point(const Model& model, bool implicit) {
  const double size = model.parameters;
  const bool dense = !model.potential->separable() &&
                     dynamic_cast<const StructuredPotential*>(model.potential.get()) == nullptr;
  // Implicit steps have stages of their own, and GMRES's basis.
  return (implicit ? 100 : 30) * (size + 1) + (dense ? 4 * size * size : 0);
}

/// The activations of a block of rows, for the set whose velocity is being summed.
constexpr double numbers_in_tables = 3 * 64;

/// A frame of the density: the root's arrays, and the cells that a rank traces at once.
double numbers_in_frame(const Case& problem, int ranks) {
  if (!problem.output.frames || problem.model().parameters > most_mesh_parameters) return 0;
  const auto cells = static_cast<double>(MeshDensity{{}, frame_cells(problem)}.size());
  const double at_once = std::min<double>(cells, cells_at_once);
  const double tracing = at_once / ranks * (numbers_a_point(problem.model(), false) + 3 * 12);
  return 2 * cells + std::max(8 * cells + 16 * at_once, tracing);
}

}  // namespace

double point_bytes_of_caches(const Case& problem) {
  const Model& model = problem.model();
  if (!model.data) return 0;
  const double history = model.parameters <= most_mesh_parameters
                             ? 3.0 * sizeof(double) * PredictionHistory::most_numbers
                             : 0;
  // Either run, or the tracing of a frame, may also have a lattice with a table of its nodes.
  return history + (model.parameters <= Lattice::most_dimensions + 1
                        ? 2 * (NodeTable::most_bytes + 4e6 * (8 * model.parameters + 1))
                        : 0);
}

double point_bytes_needed(const Case& problem, int ranks) {
  const Model& model = problem.model();
  const double sets = problem.scheme.scramblings;
  const double set_size = model.initial->point() ? 1 : problem.scheme.points / sets;
  // The runs that measure the errors have one set, or an eighth of each.
  const double all_sets = sets + (problem.output.errors && sets > 1 ? std::max(1.0, sets / 8) : 0);
  double numbers = std::ceil(set_size / ranks) *
                   (all_sets * numbers_a_point(model, true) + 2 * numbers_in_tables);
  // Every rank screens the start of a whole set, and gathers one for an interaction.
  numbers += set_size * (model.energy.interaction ? 2 * model.parameters + 4 : 2);
  numbers += numbers_in_frame(problem, ranks);
  if (!model.data) return sizeof(double) * numbers + bytes_beside_points(problem, 0);

  const bool sampled = !model.data->finite() && model.data->inputs() > most_tensor_inputs;
  const int order = problem.field.quadrature.value_or(sampled ? order_of_samples : 16);
  const double examples =
      std::max(example_count(model, sampled ? order : finer_order(order)), 4.0 * most_examples);
  // Each set has its predictions at two states, in the run and in one that measures its errors.
  numbers += (4 * sets + 8) * examples;
  return sizeof(double) * numbers + point_bytes_of_caches(problem) +
         bytes_beside_points(problem, (sampled ? 2 * sets + 2 : 4) * examples);
}

int finer_order(int order) { return std::min(order + 1 + order / 3, limits::quadrature_order); }

PointResolution choose_resolution(const Case& problem, const Sampler& start, Choices& choices) {
  const Model& model = problem.model();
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
                                                10 * problem.steps.tolerance.value_or(1e-6));
    return {sets, static_cast<std::size_t>(problem.scheme.points / sets), order, interpolation};
  }
  // Sets of one point differ only if each has its own sample of the data.
  return {summed && model.data->inputs() > most_tensor_inputs ? sets : 1, 1, order};
}

PointSets first_sets(const Dynamics& dynamics, const Sampler& start) {
  PointSets sets;
  const PointResolution& resolution = dynamics.resolution();
  dynamics.ranks().agree([&] {
    for (int r = 0; r < resolution.sets; ++r)
      sets.push_back(dynamics.place(start.sobol(r, resolution.set_size, dynamics.ranks())));
  });
  return sets;
}

}  // namespace mirrorflow
