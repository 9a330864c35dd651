#include "characteristics/dynamics.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "case/flow_time.hpp"
#include "core/subnormals.hpp"
#include "field/moments.hpp"
#include "field/point_velocity.hpp"
#include "formula/breaks.hpp"
#include "mirrorflow/error.hpp"
#include "model/distributions.hpp"
#include "model/region.hpp"

namespace mirrorflow {
namespace {

void negate(std::vector<double>& values) {
  for (double& value : values) value = -value;
}

}  // namespace

Dynamics::Dynamics(const Case& problem, const Resolution& resolution, const Communicator& ranks,
                   Phases& phases)
    : problem_(problem),
      model_(problem.model),
      potential_(*model_.potential),
      resolution_(resolution),
      ranks_(ranks),
      phases_(phases),
      any_omega_(is_everything(model_.parameters, [&](ConstVector omega) {
        return potential_.contains_mirror(omega);
      })) {
  if (model_.data) {
    const bool sampled = !model_.data->finite() && model_.data->inputs() > most_tensor_inputs;
    for (int set = 0; set < (sampled ? resolution.sets : 1); ++set)
      examples_.push_back(model_.data->quadrature(resolution.quadrature, set));
    risk_.emplace(*model_.unit, *model_.loss);
    if (resolution.interpolation > 0)
      lattice_ = LatticeVelocity::of(*model_.unit, *model_.loss, examples_.front(),
                                     resolution.interpolation);
  }
  if (potential_.quadratic()) {
    const Points origin(1, model_.parameters);
    constant_metric_ = inverse_hessian(potential_, origin, origin);
  }
  if (problem.mesh.any_periodic()) {
    period_ = problem.mesh.box.value();
    period_in_theta_ = problem.mesh.coordinates == Coordinates::primal && !potential_.separable();
    if (problem.mesh.coordinates == Coordinates::primal && !period_in_theta_) {
      potential_.gradient(problem.mesh.box->lower, period_->lower);
      potential_.gradient(problem.mesh.box->upper, period_->upper);
    }
  }
  if (model_.energy.interaction) kernel_.emplace(problem);
  kink_ = find_kink();
  formulas_in_time_ = formulas_in_time(model_);
}

std::string Dynamics::find_kink() const {
  if (model_.unit && !model_.unit->smooth()) return "the unit has kinks";
  if (model_.energy.confinement && !model_.energy.confinement->smooth_in_theta())
    return "energy.confinement has kinks";
  if (kernel_ && !kernel_->smooth()) return "energy.interaction has kinks, or is singular";
  if (model_.flow && !std::ranges::all_of(model_.flow->formulas(), &Formula::smooth_in_theta))
    return "the velocity has kinks";
  if (period_ && jumps_across_period()) return "the velocity jumps across the period";
  return {};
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
    if (!period_in_theta_)
      potential_.inverse_gradient_many(count, Points(thetas).coordinates, thetas.coordinates);
    Points found(count, size);
    add_given_velocity(0.382 * problem_.time.end, thetas, found);
    return found.coordinates;
  };
  double largest = 0;
  for (const double entry : velocities(size, 0)) largest = std::max(largest, std::abs(entry));
  const auto near = [&](double a, double b) { return std::abs(a - b) <= 1e-6 * largest; };
  for (int d = 0; d < size; ++d) {
    if (problem_.mesh.periodic(d) && !std::ranges::equal(velocities(d, 0), velocities(d, 1), near))
      return true;
  }
  return false;
}

bool Dynamics::depends_on_time() const {
  return model_.flow ? !model_.flow->steady() : model_.energy.scheduled();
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

PointSet Dynamics::place(SobolStart::Sample sample) const {
  PointSet set{.masses = std::move(sample.masses), .omegas = sample.thetas};
  set.thetas = std::move(sample.thetas);
  set.entropy_correction = sample.entropy_correction;
  potential_.gradient_many(set.thetas.size(), set.thetas.coordinates, set.omegas.coordinates);
  if (!carries_density()) return set;
  find_metric(set);
  set.log_densities = log_determinants(set);
  for (std::size_t k = 0; k < set.masses.size(); ++k)
    set.log_densities[k] += sample.log_densities[k];
  return set;
}

Points Dynamics::within_period(Points omegas) const {
  if (!period_) return omegas;
  const std::size_t count = omegas.size();
  Points points = omegas;
  if (period_in_theta_)
    potential_.inverse_gradient_many(count, omegas.coordinates, points.coordinates);
  for (int d = 0; d < points.dimension(); ++d) {
    if (!problem_.mesh.periodic(d)) continue;
    for (double& x : std::span(points.axis(d), count))
      x = wrapped(x, period_->lower[d], period_->upper[d]);
  }
  if (!period_in_theta_) return points;
  potential_.gradient_many(count, points.coordinates, omegas.coordinates);
  return omegas;
}

Points Dynamics::thetas_of(const Points& omegas) const {
  const std::size_t count = omegas.size();
  const Points images = period_ ? within_period(omegas) : Points();
  const Points& inside = period_ ? images : omegas;
  Points thetas(count, omegas.dimension());
  potential_.inverse_gradient_many(count, inside.coordinates, thetas.coordinates);
  std::vector<double> omega(omegas.dimension());
  for (std::size_t k = 0; k < count && !any_omega_; ++k) {
    inside.load(k, omega);
    if (!potential_.contains_mirror(omega)) thetas.coordinates[k] = NAN;
  }
  return thetas;
}

void Dynamics::find_metric(PointSet& set) const {
  if (!constant_metric_)
    set.metric = inverse_hessian(potential_, set.thetas, within_period(set.omegas));
}

Points Dynamics::metric_times(const PointSet& set, const Points& vectors) const {
  if (!constant_metric_) return set.metric.times(vectors);
  Points products(vectors.size(), vectors.dimension());
  potential_.inverse_gradient_many(vectors.size(), vectors.coordinates, products.coordinates);
  // The map is affine, and a program's own may not take the origin to itself.
  std::vector<double> origin(vectors.dimension());
  potential_.inverse_gradient(std::vector(origin), origin);
  for (int d = 0; d < vectors.dimension(); ++d) {
    for (double& entry : std::span(products.axis(d), vectors.size())) entry -= origin[d];
  }
  return products;
}

std::vector<double> Dynamics::log_determinants(const PointSet& set) const {
  if (!constant_metric_) return set.metric.log_determinants();
  return std::vector(set.masses.size(), constant_metric_->log_determinants()[0]);
}

void Dynamics::add_given_velocity(double time, const Points& thetas, Points& velocities) const {
  if (model_.flow) return model_.flow->evaluate(thetas, time, velocities);
  add_external_velocity(model_.energy.at(time), thetas, 1, velocities);
}

void Dynamics::add_given_curvature(double time, const Points& thetas, Curvature& curvature) const {
  Energy energy = model_.energy.at(time);
  const double decay = std::exchange(energy.weight_decay, 0);
  const auto flow = [&](const Points& at) {
    Points velocities = at;
    model_.flow->evaluate(at, time, velocities);
    return velocities;
  };
  const auto confinement = [&](const Points& at) { return energy.external(at); };
  if (model_.flow) add_curvature_of_velocity(flow, thetas, curvature);
  if (decay != 0) curvature.add_isotropic(decay);
  if (energy.confinement) add_curvature_of_values(confinement, thetas, curvature);
}

double Dynamics::add_interaction(const Points& thetas, std::span<const double> masses,
                                 Points& velocities, Curvature* curvature) {
  const auto timer = phases_.time(Phase::convolution);
  return kernel_.value().add_pairs(thetas, masses, resolution_.set_size, ranks_, velocities,
                                   curvature);
}

/// Newton's method takes differences of the velocity, so it gets the direct sum every time.
void Dynamics::add_risk(double time, int index, PointSet& set, Detail detail,
                        Curvature* curvature) {
  const auto timer = phases_.time(Phase::field);
  const Samples& data = examples(index);
  set.predictions = path_ != nullptr ? path_->at(time) : std::vector<double>();
  if (lattice_ && detail != Detail::jacobian &&
      lattice_->add(set.thetas, set.masses, resolution_.set_size, ranks_, set.predictions,
                    set.velocities, curvature)) {
    interpolated_ = true;
  } else if (path_ != nullptr) {
    risk_->add(data, set.predictions, set.thetas, set.velocities, curvature);
  } else {
    set.predictions = risk_->add(data, set.thetas, set.masses, resolution_.set_size, ranks_,
                                 set.velocities, curvature);
  }
}

void Dynamics::evaluate(double time, int index, PointSet& set, Detail detail) {
  const FlushSubnormals flush;
  const std::size_t count = set.masses.size();
  const int size = model_.parameters;
  if (path_ != nullptr) time = retraced_from_ - time;
  set.thetas = thetas_of(set.omegas);
  set.velocities = Points(count, size);
  if (detail != Detail::velocity) find_metric(set);

  std::optional<Curvature> wanted;
  if (detail == Detail::jacobian || (detail == Detail::state && carries_density())) {
    const bool diagonal = detail == Detail::jacobian || !constant_metric();
    wanted.emplace(Curvature{metric(set), constant_metric(), Points(diagonal ? count : 0, size),
                             std::vector<double>(count)});
  }
  Curvature* curvature = wanted ? &*wanted : nullptr;

  add_given_velocity(time, set.thetas, set.velocities);
  if (wanted) add_given_curvature(time, set.thetas, *wanted);
  if (risk_) add_risk(time, index, set, detail, curvature);
  if (kernel_)
    set.interaction_energy = add_interaction(set.thetas, set.masses, set.velocities, curvature);

  if (wanted) {
    set.curvatures = std::move(wanted->diagonal);
    set.other_curvature = std::move(wanted->rest);
  }
  if (path_ == nullptr) return;
  negate(set.velocities.coordinates);
  negate(set.curvatures.coordinates);
  negate(set.other_curvature);
}

Points Dynamics::nearby_velocity(double time, int index, const PointSet& set,
                                 const Points& thetas) {
  const FlushSubnormals flush;
  Points velocities(thetas.size(), thetas.dimension());
  add_given_velocity(time, thetas, velocities);
  if (risk_) {
    const auto timer = phases_.time(Phase::field);
    const Samples& data = examples(index);
    if (model_.unit->smooth()) {
      risk_->add(data, thetas, set.masses, resolution_.set_size, ranks_, velocities, nullptr);
    } else {
      risk_->add(data, predictions_of(*model_.unit, data.xs(), thetas, set.masses, ranks_),
                 set.thetas, velocities, nullptr);
    }
  }
  if (kernel_) add_interaction(thetas, set.masses, velocities, nullptr);
  return velocities;
}

}  // namespace mirrorflow
