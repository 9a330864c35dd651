#include "points/characteristics/frame_fields.hpp"

#include <algorithm>
#include <cmath>

#include "backend/pair_kernel.hpp"
#include "backend/unit_table.hpp"
#include "points/characteristics/measure.hpp"
#include "velocity/moments.hpp"

namespace mirrorflow {
namespace {

/// A case that asks for the points itself gets these fields only by listing them.
bool wants(const Case& problem, const char* field) {
  const std::vector<std::string>& fields = problem.output.fields;
  return std::ranges::count(fields, field) > 0 &&
         (!problem.refine.gives("scheme.method") || fields != decltype(problem.output){}.fields);
}

/// The points of all the ranks, on each. Only an interaction needs more than their predictions.
PointSet all_points(const Dynamics& dynamics, const PointSets& sets) {
  const Points mine = pooled_points(sets, &PointSet::thetas);
  const std::size_t size = dynamics.resolution().set_size;
  const std::size_t first = sets.size() * dynamics.ranks().share(size).first;
  PointSet all{.masses = std::vector<double>(size * sets.size()),
               .thetas = Points(size * sets.size(), mine.dimension())};
  std::ranges::copy(pooled_masses(sets), all.masses.data() + first);
  for (int d = 0; d < mine.dimension(); ++d)
    std::copy_n(mine.axis(d), mine.size(), all.thetas.axis(d) + first);
  dynamics.ranks().sum(all.masses);
  dynamics.ranks().sum(all.thetas.coordinates);
  return all;
}

/// dθ/dt at some centres, which join the points without a mass.
Points velocities_at(const Dynamics& dynamics, const PointSet& points, double time,
                     const Points& centres) {
  const Model& model = dynamics.problem().model();
  const std::size_t count = centres.size();
  PointSet joined{.masses = points.masses,
                  .thetas = Points(points.masses.size() + count, model.parameters)};
  joined.masses.resize(joined.thetas.size());
  for (int d = 0; d < model.parameters; ++d)
    std::copy_n(centres.axis(d), count,
                std::copy_n(points.thetas.axis(d), points.masses.size(), joined.thetas.axis(d)));
  Summation summation{.points = joined.masses.size(),
                      .interpolation = 10 * dynamics.resolution().interpolation};
  if (model.data) summation.examples.push_back(dynamics.examples(0));
  Velocity(dynamics.problem(), std::move(summation))
      .evaluate(time, joined, {.energy = false, .predictions = points.predictions});

  Points velocities = centres;
  for (int d = 0; d < model.parameters; ++d)
    std::copy_n(joined.velocities.axis(d) + points.masses.size(), count, velocities.axis(d));
  Points omegas = centres;
  model.potential->gradient_many(count, centres.coordinates, omegas.coordinates);
  return inverse_hessian(*model.potential, centres, omegas).times(velocities);
}

std::vector<double> first_variation_at(const Dynamics& dynamics, const PointSet& points,
                                       double time, const Points& centres) {
  const Model& model = dynamics.problem().model();
  std::vector<double> values = model.energy.at(time).external(centres);
  if (model.data) {
    std::vector<double> slopes(points.predictions.size());
    weigh_slopes(*model.loss, dynamics.examples(0), points.predictions, 0, slopes);
    const std::vector<double> of_risk =
        UnitTable(*model.unit, dynamics.examples(0).coordinates, centres, UnitTable::values)
            .combine(slopes);
    std::ranges::transform(values, of_risk, values.begin(), std::plus());
  }
  if (!model.energy.interaction) return values;
  PairKernel kernel(dynamics.problem());
  Points unused = points.thetas;
  for (std::size_t k = 0; k < values.size(); ++k)
    values[k] += kernel.add_all(centres[k], 0, points.thetas, points.masses, unused, nullptr);
  return values;
}

double finite_or_zero(double x) { return std::isfinite(x) ? x : 0; }

}  // namespace

FrameFields frame_fields(const Dynamics& dynamics, const PointSets& sets, double time,
                         const MeshDensity& mesh) {
  const Model& model = dynamics.problem().model();
  const Communicator& ranks = dynamics.ranks();
  FrameFields fields;
  if (wants(dynamics.problem(), "velocity")) fields.velocity.resize(3 * mesh.size());
  if (wants(dynamics.problem(), "first_variation")) fields.first_variation.resize(mesh.size());
  if (fields.velocity.empty() && fields.first_variation.empty()) return fields;

  PointSet points = model.energy.interaction
                        ? all_points(dynamics, sets)
                        : PointSet{.masses = {}, .thetas = Points(0, model.parameters)};
  if (model.data)
    points.predictions = sets.size() == 1 ? sets[0].predictions
                                          : predictions_of(*model.unit, dynamics.examples(0).xs(),
                                                           pooled_points(sets, &PointSet::thetas),
                                                           pooled_masses(sets), ranks);
  const std::pair<std::size_t, std::size_t> mine = ranks.share(mesh.size());
  ranks.agree([&] {
    for (std::size_t first = mine.first; first < mine.second; first += cells_at_once) {
      const Points centres = mesh.centres(first, std::min(cells_at_once, mine.second - first));
      if (!fields.first_variation.empty())
        std::ranges::transform(first_variation_at(dynamics, points, time, centres),
                               &fields.first_variation[first], finite_or_zero);
      if (fields.velocity.empty()) continue;
      const Points velocities = velocities_at(dynamics, points, time, centres);
      for (std::size_t k = 0; k < centres.size(); ++k)
        std::ranges::transform(velocities[k], &fields.velocity[3 * (first + k)], finite_or_zero);
    }
  });
  ranks.sum(fields.velocity);
  ranks.sum(fields.first_variation);
  return fields;
}

}  // namespace mirrorflow
