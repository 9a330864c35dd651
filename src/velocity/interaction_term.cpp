// −∇(W ∗ ρ), summed over all the pairs of a set.
#include "backend/pair_kernel.hpp"
#include "velocity/terms.hpp"

namespace mirrorflow {
namespace {

class InteractionTerm final : public CoupledTerm {
 public:
  InteractionTerm(const Case& problem, const Summation& summation)
      : summation_(summation), kernel_(problem, summation.step) {}

  void add(const Request& request, PointSet& set) override {
    const std::size_t size = set.thetas.dimension();
    std::vector<double> all(summation_.points * (size + 1));  // each θ with its mass
    const auto entry = [&](std::size_t k) { return Vector(all).subspan(k * (size + 1), size + 1); };
    const std::size_t first = summation_.ranks.share(summation_.points).first;
    for (std::size_t k = 0; k < set.masses.size(); ++k) {
      set.thetas.load(k, entry(first + k));
      entry(first + k).back() = set.masses[k];
    }
    summation_.ranks.sum(all);
    set.interaction_energy = 0;
    for (std::size_t k = 0; k < summation_.points; ++k) {
      const double mass = entry(k).back();
      const ConstVector partner = entry(k).first(size);
      if (mass == 0) continue;
      if (request.energy) {
        set.interaction_energy += mass / 2 *
                                  kernel_.add_all(partner, mass, set.thetas, set.masses,
                                                  set.velocities, request.curvature);
      } else {
        kernel_.add_velocity(partner, mass, set.thetas, set.velocities);
      }
    }
  }

  void add_estimate(Draw& draw, double weight, const Points& thetas, Points& sums) override {
    kernel_.add_velocity(draw.partner, weight, thetas, sums);
  }

  std::string kink() const override {
    return kernel_.smooth() ? "" : "energy.interaction has kinks, or is singular";
  }

 private:
  const Summation& summation_;
  PairKernel kernel_;
};

}  // namespace

std::unique_ptr<CoupledTerm> interaction_term(const Case& problem, const Summation& summation) {
  return std::make_unique<InteractionTerm>(problem, summation);
}

}  // namespace mirrorflow
