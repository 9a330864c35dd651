#include "velocity/velocity.hpp"

#include "velocity/terms.hpp"

namespace mirrorflow {

Velocity::Velocity(const Case& problem, Summation summation) : summation_(std::move(summation)) {
  const Model& model = problem.model();
  if (model.flow) given_.push_back(prescribed_term(model));
  if (model.energy.has_external()) given_.push_back(external_term(model));
  if (model.data)
    coupled_.emplace_back(Phase::field, risk_term(model, summation_, problem.field.precision));
  if (model.energy.interaction)
    coupled_.emplace_back(Phase::convolution, interaction_term(problem, summation_));
}

Velocity::~Velocity() = default;

double Velocity::evaluate(double time, PointSet& set, const Request& request) {
  set.velocities.make_like(set.thetas);
  set.velocities.coordinates.set_to_zero();
  double spent = 0;
  for (const auto& term : given_) {
    spent += term->cost.seconds(0, summation_.points, request.curvature != nullptr);
    term->add(time, 1, set.thetas, set.velocities);
    if (request.curvature != nullptr) term->add_curvature(time, set.thetas, *request.curvature);
  }
  for (const auto& [phase, term] : coupled_) {
    std::optional<Phases::Scope> timer;
    if (summation_.phases != nullptr) timer.emplace(*summation_.phases, phase);
    spent += term->add(request, set);
  }
  return spent;
}

double Velocity::seconds(std::size_t points, bool direct, bool curved) const {
  double sum = 0;
  for (const auto& term : given_) sum += term->cost.seconds(0, points, curved);
  for (const auto& [phase, term] : coupled_) sum += term->seconds(points, direct, curved);
  return sum;
}

void Velocity::add_given(double time, double weight, const Points& thetas, Points& sums) const {
  for (const auto& term : given_) term->add(time, weight, thetas, sums);
}

void Velocity::add_estimate(Draw& draw, double weight, const Points& thetas, Points& sums) {
  for (const auto& [phase, term] : coupled_) term->add_estimate(draw, weight, thetas, sums);
}

}  // namespace mirrorflow
