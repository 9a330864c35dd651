#include "points/characteristics/frame_fields.hpp"

#include <algorithm>
#include <cmath>

#include "backend/unit_table.hpp"
#include "model/mirror_map.hpp"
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

/// dθ/dt at some centres, which have no mass.
Points velocities_at(const Dynamics& dynamics, double time, const Request& request,
                     const Points& centres) {
  const Model& model = dynamics.problem().model();
  Summation summation{.points = centres.size(),
                      .interpolation = 10 * dynamics.resolution().interpolation};
  if (model.data) summation.examples.push_back(dynamics.examples(0));
  PointSet set{.masses = {}, .thetas = centres};
  Velocity(dynamics.problem(), std::move(summation)).evaluate(time, set, request);
  return inverse_hessian(*model.potential, centres, omegas_at(*model.potential, centres))
      .times(set.velocities);
}

/// Φ at some centres, from the same predictions and partners.
std::vector<double> first_variation_at(const Dynamics& dynamics, double time,
                                       const Request& request, const Points& centres) {
  const Model& model = dynamics.problem().model();
  std::vector<double> values = model.energy.at(time).external(centres);
  const auto add = [&](const std::vector<double>& terms) {
    std::ranges::transform(values, terms, values.begin(), std::plus());
  };
  if (model.data) {
    std::vector<double> slopes(request.predictions.size());
    weigh_slopes(*model.loss, dynamics.examples(0), request.predictions, 0, slopes);
    add(UnitTable(*model.unit, dynamics.examples(0).coordinates, centres, UnitTable::values)
            .combine(slopes));
  }
  if (!model.energy.interaction) return values;
  // W is even, so each centre may be taken as the partner of the points.
  const Samples& partners = *request.partners;
  Points points(partners.size(), model.parameters);
  for (std::size_t k = 0; k < partners.size(); ++k) points.store(k, partners.x(k));
  const Communicator self = Communicator::self();
  const Samples rows = gathered(centres, values, 0, centres.size(), self);
  add(predictions_of(interaction_kernel(dynamics.problem()), rows.xs(), points, partners.weights,
                     self));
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

  const Points thetas = pooled_points(sets, &PointSet::thetas);
  const std::vector<double> masses = pooled_masses(sets);
  std::vector<double> predictions = sets[0].predictions;
  if (model.data && sets.size() > 1)
    predictions = predictions_of(*model.unit, dynamics.examples(0).xs(), thetas, masses, ranks);
  const std::size_t size = dynamics.resolution().set_size;
  const Samples partners = model.energy.interaction
                               ? gathered(thetas, masses, sets.size() * ranks.share(size).first,
                                          sets.size() * size, ranks)
                               : Samples();
  const Request request{.predictions = predictions, .partners = &partners};
  const std::pair<std::size_t, std::size_t> mine = ranks.share(mesh.size());
  ranks.agree([&] {
    for (std::size_t first = mine.first; first < mine.second; first += cells_at_once) {
      const Points centres = mesh.centres(first, std::min(cells_at_once, mine.second - first));
      if (!fields.first_variation.empty())
        std::ranges::transform(first_variation_at(dynamics, time, request, centres),
                               &fields.first_variation[first], finite_or_zero);
      if (fields.velocity.empty()) continue;
      const Points velocities = velocities_at(dynamics, time, request, centres);
      for (std::size_t k = 0; k < centres.size(); ++k)
        std::ranges::transform(velocities[k], &fields.velocity[3 * (first + k)], finite_or_zero);
    }
  });
  ranks.sum(fields.velocity);
  ranks.sum(fields.first_variation);
  return fields;
}

}  // namespace mirrorflow
