#include "points/characteristics/set_up.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/broken_line_sums.hpp"
#include "backend/node_table.hpp"
#include "core/limits.hpp"
#include "input/chosen_keys.hpp"
#include "model/mirror_map.hpp"
#include "points/characteristics/mesh_density.hpp"
#include "points/footprint.hpp"
#include "velocity/terms.hpp"

namespace mirrorflow {
namespace {

/// Of a quadrature that the set-up chooses.
constexpr std::size_t most_examples = 2048;

/// A sample of the data has 16 order² examples of each component, and its error falls at best as
/// one over their number. The usual tolerance gives 4,096.
int order_of_sample(double tolerance) {
  const double examples = std::clamp(0.4 / tolerance, 256.0, 65536.0);
  return static_cast<int>(std::sqrt(std::bit_ceil(static_cast<std::size_t>(examples)) / 16));
}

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
  if (samples_data(model)) return order_of_sample(tolerance);
  // Across kinks the velocity's errors cancel between neighbouring θ, and those of averages go as
  // their square. Where nodes are cheap, more of them also save steps late in a run.
  const bool kinked = model.kinked_unit();
  const bool cheap = BrokenLineSums::serve(*model.unit);
  const std::size_t most = cheap ? 1 << 16 : most_examples * (kinked ? 4 : 1);
  const Sampler::Sample sample = start.sobol(0, 256, Communicator::self());
  // A single point shows nothing of the θ that it will reach.
  int order = model.initial->point() || kinked ? 16 : 4;
  if (cheap && model.data->inputs() < 3) order = 36;
  std::vector<double> coarse = probe_velocities(model, model.data->quadrature(order), sample);
  for (;;) {
    const int next = order + 2 * std::max(1, order / 8);
    if (finer_order(next) == limits::quadrature_order) return order;
    const Samples examples = model.data->quadrature(next);
    if (examples.size() > most) return order;
    std::vector<double> fine = probe_velocities(model, examples, sample);
    double gaps = 0;
    double sizes = 0;
    for (std::size_t e = 0; e < fine.size(); ++e) {
      if (!std::isfinite(fine[e])) continue;
      const double mass = sample.masses[e % sample.masses.size()];
      gaps += mass * std::pow(fine[e] - coarse[e], 2);
      sizes += mass * fine[e] * fine[e];
    }
    if (gaps <= (kinked ? 1 : tolerance) * tolerance * sizes) return order;
    order = next;
    coarse = std::move(fine);
  }
}

/// Of one point along its characteristic: two states, the stages and the metric's directions.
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
  if (!problem.output.frames || problem.model().parameters > most_mesh_dimensions) return 0;
  const auto cells = static_cast<double>(MeshDensity{{}, frame_cells(problem)}.size());
  const double at_once = std::min<double>(cells, cells_at_once);
  const double tracing = at_once / ranks * (numbers_a_point(problem.model(), false) + 3 * 12);
  return 6 * cells + std::max(12 * cells + 16 * at_once, tracing);
}

}  // namespace

std::string why_not_on_card(const Model& model) {
  if (model.unit && !suits_card(*model.unit))
    return "its unit is a formula or a program's own, or has a formula as its activation";
  for (const PotentialPart& part : parts_of(*model.potential, model.parameters)) {
    if (!form_of(*part.potential)) return "its potential is a formula or a program's own";
  }
  const Points origin(1, model.parameters);
  if (!model.potential->quadratic() &&
      inverse_hessian(*model.potential, thetas_at(*model.potential, origin), origin)
              .directions.size() > 1)
    return "it has two potentials whose Hessians together have no simple form";
  if (model.energy.interaction) return "it has an interaction";
  if (model.flow && model.flow->formulas().empty()) return "its velocity is not given by formulas";
  if ((model.energy.confinement && !model.energy.confinement->smooth_in_theta()) ||
      (model.flow && !std::ranges::all_of(model.flow->formulas(), &Formula::smooth_in_theta)))
    return "its confinement or its velocity has kinks";
  return {};
}

double point_bytes_on_card(const Case& problem, int ranks) {
  const Model& model = problem.model();
  const double points = std::ceil(static_cast<double>(problem.scheme.points) / ranks);
  // The back ends' tables, and the rows in both precisions.
  const double rows = model.data && model.data->finite() ? example_count(model, 1) : 1 << 16;
  const double sums =
      model.data ? 2e9 + 12 * rows * static_cast<double>(model.data->inputs() + 1) : 0;
  return sums +
         sizeof(double) * points * (problem.output.errors ? 2 : 1) * numbers_a_point(model, true);
}

double point_bytes_of_caches(const Case& problem) {
  const Model& model = problem.model();
  if (!model.data) return 0;
  const double history = model.parameters <= most_mesh_dimensions
                             ? 3.0 * sizeof(double) * PredictionHistory::most_numbers
                             : 0;
  // Either run, or the tracing of a frame, may also have a lattice with a table of its nodes.
  return history + (model.parameters <= Lattice::most_dimensions + 1
                        ? 2 * (NodeTable::most_bytes + 4e6 * (8 * model.parameters + 1))
                        : 0);
}

double point_bytes_needed(const Case& problem, int ranks) {
  const Model& model = problem.model();
  const double sets = problem.output.errors ? problem.scheme.scramblings : 0;
  const double set_size = is_one_point(model) ? 1 : static_cast<double>(problem.scheme.points);
  // The sets that measure the errors have as many points again, or more with an interaction.
  const double copies = 1 + (sets < 2 ? 0 : model.energy.interaction ? std::sqrt(sets) : 1);
  double numbers =
      std::ceil(set_size / ranks) * (copies * numbers_a_point(model, true) + 2 * numbers_in_tables);
  // Every rank screens the start of a whole set, and gathers one for an interaction.
  numbers += set_size * (model.energy.interaction ? 2 * model.parameters + 4 : 2);
  numbers += numbers_in_frame(problem, ranks);
  if (!model.data) return sizeof(double) * numbers + bytes_beside_points(problem, 0);

  const bool sampled = samples_data(model);
  const int order = problem.field.quadrature.value_or(
      sampled ? order_of_sample(problem.field.tolerance.value_or(usual_field_tolerance)) : 16);
  const double examples =
      std::max(example_count(model, sampled ? order : finer_order(order)), 4.0 * most_examples);
  // Each set has its predictions at two states, in the run and in one that measures its errors.
  numbers += (4 * sets + 8) * examples * static_cast<double>(model.unit->outputs());
  return sizeof(double) * numbers + point_bytes_of_caches(problem) +
         bytes_beside_points(problem, (sampled ? sets + 3 : 4) * examples);
}

int finer_order(int order) { return std::min(order + 1 + order / 3, limits::quadrature_order); }

PointResolution choose_resolution(Case& problem, const Sampler& start) {
  const Model& model = problem.model();
  FieldSettings& field = problem.field;
  const bool summed = model.data && !model.data->finite();
  if (model.data && !field.tolerance) field.tolerance = usual_field_tolerance;
  // The errors of means are far smaller than those of single points' velocities. A run that
  // chooses its own tolerances measures the first, and tightens the tolerance if it has to.
  const bool checked = chooses_size(problem) && !problem.refine.gives("field.tolerance") &&
                       model.data && model.unit->smooth() && !samples_data(model);
  const double field_tolerance = field.tolerance.value_or(0) * (checked ? 20 : 1);
  if (summed && !field.quadrature) field.quadrature = choose_order(model, start, field_tolerance);
  const int order = field.quadrature.value_or(1);
  if (is_one_point(model)) return {1, 1, order};
  // A larger error in the velocity would disturb the control of the steps.
  const double usual = model.energy.temperature > 0 ? 1e-3 : 1e-6;
  const double interpolation =
      field.method == FieldMethod::direct
          ? 0
          : std::min(field_tolerance, 10 * problem.steps.tolerance.value_or(usual));
  return {1, static_cast<std::size_t>(problem.scheme.points), order, interpolation};
}

PointSets first_sets(const Dynamics& dynamics, const Sampler& start) {
  PointSets sets;
  const PointResolution& resolution = dynamics.resolution();
  for (int r = 0; r < resolution.sets; ++r) {
    Sampler::Sample sample =
        start.sobol(resolution.scrambling(r), resolution.set_size, dynamics.ranks());
    dynamics.ranks().agree([&] { sets.push_back(dynamics.place(std::move(sample))); });
  }
  return sets;
}

}  // namespace mirrorflow
