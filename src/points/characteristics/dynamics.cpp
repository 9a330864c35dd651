#include "points/characteristics/dynamics.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/array_sums.hpp"
#include "core/subnormals.hpp"
#include "formula/breaks.hpp"
#include "input/flow_time.hpp"
#include "mirrorflow/error.hpp"
#include "model/distributions.hpp"
#include "model/mirror_map.hpp"
#include "model/region.hpp"
#include "points/characteristics/resting_kinks.hpp"
#include "points/characteristics/step_passes.hpp"
#include "velocity/moments.hpp"

namespace mirrorflow {
namespace {

void negate(DeviceArray& values) { combine_arrays({{{-1, values.data()}}}, values); }

std::vector<Samples> examples_of(const DataSource* data, const PointResolution& resolution) {
  if (data == nullptr) return {};
  std::vector<Samples> examples(resolution.own_examples ? resolution.sets : 1);
  for (int set = 0; set < std::ssize(examples); ++set)
    examples[set] = data->quadrature(resolution.quadrature, set);
  return examples;
}

}  // namespace

Dynamics::Dynamics(const Case& problem, const PointResolution& resolution,
                   const Communicator& ranks, Phases& phases)
    : problem_(problem),
      model_(problem.model()),
      potential_(*model_.potential),
      resolution_(resolution),
      ranks_(ranks),
      phases_(phases),
      velocity_(problem, {.points = resolution.set_size,
                          .ranks = ranks,
                          .examples = examples_of(model_.data.get(), resolution),
                          .interpolation = resolution.interpolation,
                          .phases = &phases,
                          .full_precision = resolution.full_precision,
                          .run_points = resolution.run_points,
                          .device = problem.device}),
      any_omega_(is_everything(
          model_.parameters, [&](ConstVector omega) { return potential_.contains_mirror(omega); })),
      holds_on_kinks_(!noisy() && has_kinks_across_axes(model_)) {
  if (potential_.quadratic()) {
    const Points origin(1, model_.parameters);
    constant_metric_ = inverse_hessian(potential_, origin, origin);
    constant_diagonal_ = {constant_metric_->diagonal.coordinates, problem.device};
  }
  if (problem.domain().any_periodic()) {
    period_ = problem.mesh.box.value();
    period_in_theta_ = problem.mesh.coordinates == Coordinates::primal && !potential_.separable();
    if (problem.mesh.coordinates == Coordinates::primal && !period_in_theta_) {
      potential_.gradient(problem.mesh.box->lower, period_->lower);
      potential_.gradient(problem.mesh.box->upper, period_->upper);
    }
  }
  kink_ = find_kink();
  formulas_in_time_ = formulas_in_time(model_);
}

std::string Dynamics::find_kink() const {
  const Energy& energy = model_.energy;
  if (model_.kinked_unit()) return "unit";
  if (energy.interaction && !interaction_kernel(problem_).smooth()) return "energy.interaction";
  if (model_.flow && !std::ranges::all_of(model_.flow->formulas(), &Formula::smooth_in_theta))
    return "velocity";
  if (energy.confinement && !energy.confinement->smooth_in_theta()) return "energy.confinement";
  return period_ && jumps_across_period() ? "mesh.boundary" : "";
}

bool Dynamics::jumps_across_period() const {
  if (model_.data) return true;
  constexpr std::size_t count = 16;
  const int size = model_.parameters;
  const KroneckerSequence sequence(size + 1);
  // The velocity at some points of the box, with one coordinate at the given fraction of its side.
  const auto velocities = [&](int axis, double fraction) {
    Points thetas(count, size);
    for (std::size_t k = 0; k < count; ++k) {
      std::vector<double> point = sequence(k);
      point[axis] = fraction;
      for (int d = 0; d < size; ++d)
        point[d] = std::lerp(period_->lower[d], period_->upper[d], point[d]);
      thetas.store(k, point);
    }
    if (!period_in_theta_) thetas = thetas_at(potential_, thetas);
    Points found(count, size);
    velocity_.add_given(0.382 * problem_.times().end, 1, thetas, found);
    return found.coordinates;
  };
  double largest = 0;
  for (const double entry : velocities(size, 0)) largest = std::max(largest, std::abs(entry));
  const auto near = [&](double a, double b) { return std::abs(a - b) <= 1e-6 * largest; };
  for (int d = 0; d < size; ++d) {
    if (problem_.domain().periodic(d) &&
        !std::ranges::equal(velocities(d, 0), velocities(d, 1), near))
      return true;
  }
  return false;
}

/// The mirror map, the metric, the noise and a step's passes over the points.
double Dynamics::seconds_beside_velocity(std::size_t set_size) const {
  const double mapping = constant_metric() ? 2.5 : potential_.separable() ? 5.5 : 8;
  const double a_coordinate = mapping + (!noisy() ? 0 : constant_metric() ? 2.5 : 18);
  return 1e-9 * (5000 + a_coordinate * model_.parameters * static_cast<double>(set_size));
}

double Dynamics::seconds_an_evaluation(bool direct, std::size_t set_size) const {
  if (set_size == 0) set_size = resolution_.set_size;
  return seconds_beside_velocity(set_size) + velocity_.seconds(set_size, direct, carries_density());
}

bool Dynamics::depends_on_time() const {
  return (model_.flow && !model_.flow->steady()) || model_.energy.scheduled();
}

double Dynamics::temperature(double time) const {
  const Energy& energy = model_.energy;
  return energy.temperature_schedule ? energy.at(time).temperature : energy.temperature;
}

/// A jump gets a very short step of its own, so that no stage of another lies on its wrong side.
double Dynamics::step_end(double time, double wanted) const {
  const auto forward = [&](double t) { return path_ != nullptr ? retraced_from_ - t : t; };
  const Break next = next_break(formulas_in_time_, forward(time), forward(wanted));
  if (!next.jump && next.time == forward(wanted)) return wanted;
  const double at = forward(next.time);
  const double margin = 1e-13 * std::max(at, retraced_from_);
  return std::min(wanted, at - time < 2 * margin ? at + margin : next.jump ? at - margin : at);
}

void Dynamics::retrace(const PredictionHistory& path, double from) {
  path_ = &path;
  retraced_from_ = from;
}

PointSet Dynamics::place(Sampler::Sample sample) const {
  PointSet set{.masses = {sample.masses, problem_.device},
               .entropy_correction = sample.entropy_correction,
               .thetas = std::move(sample.thetas)};
  if (problem_.device != Device::cpu)
    set.thetas.coordinates = {set.thetas.coordinates, problem_.device};
  set.omegas = omegas_at(potential_, set.thetas);
  if (!carries_density()) return set;
  find_metric(set);
  set.log_densities = {sample.log_densities, problem_.device};
  combine_arrays({{{1, log_determinants(set).data()}, {1, set.log_densities.data()}}},
                 set.log_densities);
  return set;
}

Points Dynamics::within_period(Points omegas) const {
  if (period_in_theta_) omegas = thetas_at(potential_, omegas);
  for (int d = 0; d < omegas.dimension(); ++d) {
    if (problem_.domain().periodic(d))
      for_all<passes::wrap>(points_of(omegas), period_->lower[d], period_->upper[d],
                            omegas.axis(d));
  }
  return period_in_theta_ ? omegas_at(potential_, omegas) : omegas;
}

Points Dynamics::thetas_of(const Points& omegas) const {
  Points thetas;
  find_thetas(omegas, thetas);
  return thetas;
}

void Dynamics::find_thetas(const Points& omegas, Points& thetas) const {
  const Points images = period_ ? within_period(omegas) : Points();
  const Points& inside = period_ ? images : omegas;
  mirrorflow::find_thetas(potential_, inside, thetas);
  if (!any_omega_) mark_outside(potential_, inside, thetas);
}

void Dynamics::find_metric(PointSet& set) const {
  if (constant_metric_) return;
  set.metric = period_ ? inverse_hessian(potential_, set.thetas, within_period(set.omegas))
                       : inverse_hessian(potential_, set.thetas, set.omegas);
}

passes::Coefficients Dynamics::metric_diagonal(const PointSet& set) const {
  if (constant_metric_) return {constant_diagonal_.data(), true};
  return {set.metric.diagonal.coordinates.data(), false};
}

Points Dynamics::metric_times(const PointSet& set, const Points& vectors) const {
  if (!constant_metric_) return set.metric.times(vectors);
  Points products = thetas_at(potential_, vectors);
  // The map is affine, and a program's own may not take the origin to itself.
  std::vector<double> origin(vectors.dimension());
  potential_.inverse_gradient(std::vector(origin), origin);
  for (int d = 0; d < vectors.dimension(); ++d) {
    for (std::size_t k = 0; origin[d] != 0 && k < vectors.size(); ++k)
      products.axis(d)[k] -= origin[d];
  }
  return products;
}

DeviceArray Dynamics::log_determinants(const PointSet& set) const {
  if (!constant_metric_) return set.metric.log_determinants();
  DeviceArray logarithms = DeviceArray::blank(set.masses.size(), set.masses.device());
  fill_array(constant_metric_->log_determinants()[0], logarithms);
  return logarithms;
}

std::vector<double> Dynamics::test_predictions(const PointSet& set) const {
  std::unique_ptr<Backend>& sums = test_sums_.at(set.single ? 1 : 0);
  if (!sums)
    sums = backend_for(*model_.unit,
                       {model_.test->size(), set.masses.size(), problem_.device, set.single});
  return predictions_of(*sums, model_.unit->outputs(), model_.test->xs(), set.thetas, set.masses,
                        ranks_);
}

void Dynamics::evaluate(double time, int index, PointSet& set, Detail detail) {
  const FlushSubnormals flush;
  const std::size_t count = set.masses.size();
  const int size = model_.parameters;
  if (path_ != nullptr) time = retraced_from_ - time;
  find_thetas(set.omegas, set.thetas);
  if (detail != Detail::velocity) find_metric(set);

  std::optional<Curvature> wanted;
  if (detail == Detail::jacobian || (detail == Detail::state && carries_density())) {
    const bool diagonal = detail == Detail::jacobian || !constant_metric();
    wanted.emplace(Curvature{metric(set), constant_metric(),
                             Points(diagonal ? count : 0, size, problem_.device),
                             DeviceArray(count, problem_.device)});
  }
  const std::vector<double> past = path_ != nullptr ? path_->at(time) : std::vector<double>();
  seconds_ += seconds_beside_velocity(resolution_.set_size);
  seconds_ += velocity_.evaluate(
      time, set,
      {.set = index,
       .curvature = wanted ? &*wanted : nullptr,
       .direct = (detail == Detail::jacobian || detail == Detail::metric) && exact_jacobian_,
       .predictions = past});
  if (holds_on_kinks_) hold_on_kinks(*this, time, set);
  interpolated_ = interpolated_ || set.interpolated;

  if (wanted) {
    set.curvatures = std::move(wanted->diagonal);
    set.other_curvature = std::move(wanted->rest);
  }
  if (path_ == nullptr) return;
  negate(set.velocities.coordinates);
  negate(set.curvatures.coordinates);
  negate(set.other_curvature);
}

Points Dynamics::nearby_velocity(double time, int index, const PointSet& set, Points thetas) {
  const FlushSubnormals flush;
  PointSet moved{.masses = set.masses, .thetas = std::move(thetas)};
  seconds_ += seconds_beside_velocity(resolution_.set_size);
  seconds_ += velocity_.evaluate(
      time, moved,
      {.set = index, .direct = !set.interpolated && !set.single, .kinks_at = &set.thetas});
  for (std::size_t e = 0; e < moved.velocities.coordinates.size() && holds_on_kinks_; ++e) {
    if (set.velocities.coordinates[e] == 0) moved.velocities.coordinates[e] = 0;
  }
  return std::move(moved.velocities);
}

}  // namespace mirrorflow
