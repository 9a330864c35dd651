
#include "core/array_sums.hpp"
#include "formula/second_derivatives.hpp"
#include "velocity/means.hpp"
#include "velocity/terms.hpp"

namespace mirrorflow {
namespace {

class PrescribedTerm final : public GivenTerm {
 public:
  PrescribedTerm(const PrescribedFlow& flow, double size) : flow_(flow) {
    cost = {.a_point = (flow.formulas().empty() ? 5 : 0.5) * size, .curved = 1 + 2 * size};
    for (const Formula& formula : flow.formulas()) cost.a_point += nanoseconds_of(formula);
  }

  void add(double time, double weight, const Points& thetas, Points& sums) const override {
    add_multiple(weight, velocities(time, thetas), sums);
  }

  void add_curvature(double time, const Points& thetas, Curvature& curvature) const override {
    add_curvature_of_velocity([&](const Points& at) { return velocities(time, at); }, thetas,
                              curvature);
  }

 private:
  Points velocities(double time, const Points& thetas) const {
    Points found(thetas.size(), thetas.dimension(), thetas.device());
    flow_.evaluate(thetas, time, found);
    return found;
  }

  const PrescribedFlow& flow_;
};

class ExternalTerm final : public GivenTerm {
 public:
  ExternalTerm(const Energy& energy, double size) : energy_(energy) {
    cost.a_point = 0.2 * size;
    if (!energy.confinement) return;
    bends_ = SecondDerivatives::of(*energy.confinement);
    cost.a_point += 0.5 * size + 1.2 * nanoseconds_of(*energy.confinement);
    cost.curved = bends_ ? 1.5 : 1.5 + size;
  }

  void add(double time, double weight, const Points& thetas, Points& sums) const override {
    if (!energy_.scheduled()) return add_external_velocity(energy_, thetas, weight, sums);
    add_external_velocity(energy_.at(time), thetas, weight, sums);
  }

  void add_curvature(double time, const Points& thetas, Curvature& curvature) const override {
    const Energy energy = energy_.at(time);
    if (energy.weight_decay != 0)
      curvature.add_constant(std::vector(thetas.dimension(), energy.weight_decay));
    if (!energy.confinement) return;
    if (bends_ && curvature.metric.directions.empty()) {
      const Points bends = (*bends_)(thetas, energy.time);
      for (int d = 0; d < bends.dimension(); ++d) curvature.add_diagonal(d, 1, bends.axis(d));
      return;
    }
    add_curvature_of_values(
        [&](const Points& at) { return values_at(*energy.confinement, at, energy.time); }, thetas,
        curvature);
  }

 private:
  const Energy& energy_;
  std::optional<SecondDerivatives> bends_;  // of the confinement
};

}  // namespace

std::unique_ptr<GivenTerm> prescribed_term(const Model& model) {
  return std::make_unique<PrescribedTerm>(*model.flow, model.parameters);
}

std::unique_ptr<GivenTerm> external_term(const Model& model) {
  return std::make_unique<ExternalTerm>(model.energy, model.parameters);
}

void add_external_velocity(const Energy& energy, const Points& thetas, double weight,
                           Points& sums) {
  if (energy.weight_decay != 0) add_multiple(-weight * energy.weight_decay, thetas, sums);
  if (energy.confinement) energy.confinement->add_gradient(thetas, energy.time, -weight, sums);
}

double external_energy(const Energy& energy, const PointSet& set) {
  double sum = 0;
  if (energy.confinement)
    sum = dot_product(set.masses, values_at(*energy.confinement, set.thetas, energy.time));
  if (energy.weight_decay == 0) return sum;
  const std::vector<double> powers = weighted_powers(set.masses, set.thetas);
  for (std::size_t j = 1; j < powers.size(); j += 2) sum += energy.weight_decay * powers[j] / 2;
  return sum;
}

}  // namespace mirrorflow
