#include "field/point_velocity.hpp"

#include "core/dense.hpp"

namespace mirrorflow {

PointVelocity::PointVelocity(const Case& problem, Sources sources, double step)
    : model_(problem.model), sources_(std::move(sources)) {
  if (model_.energy.interaction) kernel_.emplace(problem, step);
}

double PointVelocity::add_example(Input x, double label, double weight, const Points& thetas,
                                  Points& sums) {
  if (slopes_.coordinates.size() != thetas.coordinates.size()) {
    slopes_ = thetas;
    values_.resize(thetas.size());
  }
  model_.unit->evaluate_many(x, thetas.size(), thetas.coordinates, values_, slopes_.coordinates);
  double sum = 0;
  add_product(1, static_cast<int>(sources_.masses.size()), {values_.data(), 0},
              sources_.masses.data(), &sum);
  const double prediction = sources_.ranks.sum(sum) / sources_.total;
  add_multiple(-weight * model_.loss->derivative(label, prediction), slopes_, sums);
  return prediction;
}

void PointVelocity::add_partner(ConstVector partner, double weight, const Points& thetas,
                                Points& sums) {
  kernel_.value().add_velocity(partner, weight, thetas, sums);
}

Points PointVelocity::operator()(const Samples& examples, const Points& thetas, double time) {
  Points sums(thetas.size(), thetas.dimension());
  if (model_.flow) model_.flow->evaluate(thetas, time, sums);
  for (std::size_t q = 0; q < examples.size(); ++q) {
    add_example(examples.x(q), examples.labels[q], examples.weights[q], thetas, sums);
  }
  add_external_velocity(model_.energy.at(time), thetas, 1, sums);
  std::vector<double> partner(thetas.dimension());
  for (std::size_t k = 0; kernel_ && k < sources_.masses.size(); ++k) {
    thetas.load(k, partner);
    add_partner(partner, sources_.masses[k] / sources_.total, thetas, sums);
  }
  return sums;
}

void add_external_velocity(const Energy& energy, const Points& thetas, double weight,
                           Points& sums) {
  if (energy.weight_decay != 0) add_multiple(-weight * energy.weight_decay, thetas, sums);
  if (energy.confinement) energy.confinement->add_gradient(thetas, energy.time, -weight, sums);
}

void add_multiple(double factor, const Points& points, Points& sums) {
  add_transposed_product(1, static_cast<int>(points.coordinates.size()),
                         {points.coordinates.data(), 0}, &factor, sums.coordinates.data());
}

}  // namespace mirrorflow
