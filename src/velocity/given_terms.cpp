#include <algorithm>

#include "core/array_sums.hpp"
#include "velocity/means.hpp"
#include "velocity/terms.hpp"

namespace mirrorflow {
namespace {

class PrescribedTerm final : public GivenTerm {
 public:
  explicit PrescribedTerm(const PrescribedFlow& flow) : flow_(flow) {}

  void add(double time, double weight, const Points& thetas, Points& sums) const override {
    add_multiple(weight, velocities(time, thetas), sums);
  }

  void add_curvature(double time, const Points& thetas, Curvature& curvature) const override {
    add_curvature_of_velocity([&](const Points& at) { return velocities(time, at); }, thetas,
                              curvature);
  }

  std::string kink() const override {
    return std::ranges::all_of(flow_.formulas(), &Formula::smooth_in_theta)
               ? ""
               : "the velocity has kinks";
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
  explicit ExternalTerm(const Energy& energy) : energy_(energy) {}

  void add(double time, double weight, const Points& thetas, Points& sums) const override {
    if (!energy_.scheduled()) return add_external_velocity(energy_, thetas, weight, sums);
    add_external_velocity(energy_.at(time), thetas, weight, sums);
  }

  void add_curvature(double time, const Points& thetas, Curvature& curvature) const override {
    const Energy energy = energy_.at(time);
    if (energy.weight_decay != 0)
      curvature.add_constant(std::vector(thetas.dimension(), energy.weight_decay));
    if (!energy.confinement) return;
    add_curvature_of_values(
        [&](const Points& at) { return values_at(*energy.confinement, at, energy.time); }, thetas,
        curvature);
  }

  std::string kink() const override {
    const bool smooth = !energy_.confinement || energy_.confinement->smooth_in_theta();
    return smooth ? "" : "energy.confinement has kinks";
  }

 private:
  const Energy& energy_;
};

}  // namespace

std::unique_ptr<GivenTerm> prescribed_term(const PrescribedFlow& flow) {
  return std::make_unique<PrescribedTerm>(flow);
}

std::unique_ptr<GivenTerm> external_term(const Energy& energy) {
  return std::make_unique<ExternalTerm>(energy);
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
