#include "points/characteristics/density_tracer.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "points/characteristics/integrator.hpp"
#include "points/start_table.hpp"

namespace mirrorflow {
namespace {

struct Selection {
  std::vector<std::size_t> places;
  Points points;
};

template <class Test>
Selection select(const Points& all, const Test& test) {
  Selection chosen;
  std::vector<double> point(all.dimension());
  for (std::size_t k = 0; k < all.size(); ++k) {
    all.load(k, point);
    if (test(point)) chosen.places.push_back(k);
  }
  chosen.points = Points(chosen.places.size(), all.dimension());
  for (std::size_t j = 0; j < chosen.places.size(); ++j) {
    all.load(chosen.places[j], point);
    chosen.points.store(j, point);
  }
  return chosen;
}

}  // namespace

DensityTracer::DensityTracer(const Dynamics& forward, const Sampler& start, PredictionHistory path)
    : problem_(forward.problem()),
      resolution_(forward.resolution()),
      tolerance_(std::max(10 * time_tolerance(forward), 1e-9)),
      log_total_(start.sobol(0, 1 << 14, forward.ranks()).log_total),
      path_(std::move(path)) {}

/// Where the points came from. Each log-density is that now less that at the start.
std::optional<PointSet> DensityTracer::trace_back(Points thetas, const Communicator& ranks) const {
  constexpr long most_steps = 60;
  const std::size_t count = thetas.size();
  const double total = ranks.sum(static_cast<double>(count));
  if (total == 0) return PointSet{.masses = {}, .omegas = thetas, .thetas = thetas};
  const double time = path_.times.back();
  Phases phases;
  Dynamics backward(
      problem_,
      {1, static_cast<std::size_t>(total), resolution_.quadrature, resolution_.interpolation},
      ranks, phases);
  backward.retrace(path_, time);
  PointIntegrator integrator(backward, tolerance_);
  integrator.stay_explicit();
  if (!integrator.restart({backward.place(
          {std::move(thetas), std::vector(count, 1 / total), std::vector<double>(count)})})) {
    return std::nullopt;
  }
  while (integrator.state().time < time) {
    if (integrator.state().step + integrator.state().retaken > most_steps) return std::nullopt;
    integrator.advance(time);
  }
  PointSet origins = integrator.sets().front();
  const DeviceArray stretch = backward.log_determinants(origins);
  for (std::size_t k = 0; k < count; ++k)
    origins.log_densities[k] = stretch[k] - origins.log_densities[k];
  return origins;
}

std::optional<std::vector<double>> DensityTracer::operator()(const Points& thetas,
                                                             const Communicator& ranks) const {
  const Model& model = problem_.model();
  const Selection inside =
      select(thetas, [&](ConstVector theta) { return model.potential->contains(theta); });
  std::vector<double> densities(thetas.size());
  try {
    const std::optional<PointSet> origins = trace_back(inside.points, ranks);
    if (!origins) return std::nullopt;
    ranks.agree([&] {
      const Selection started =
          select(origins->thetas, [&](ConstVector theta) { return may_start_at(problem_, theta); });
      std::vector<double> logarithms(started.places.size());
      model.initial->evaluate_log(started.points, logarithms);
      for (std::size_t j = 0; j < logarithms.size(); ++j) {
        const std::size_t k = started.places[j];
        densities[inside.places[k]] =
            std::exp(logarithms[j] - log_total_ + origins->log_densities[k]);
      }
    });
  } catch (const SolverFailure&) {
    return std::nullopt;  // an empty corner has come from infinity
  } catch (const InputError&) {
    return std::nullopt;  // or from where the start's formula has no value
  }
  return densities;
}

}  // namespace mirrorflow
