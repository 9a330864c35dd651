// −∇(W ∗ ρ), summed over all the pairs of a set.
#include "backend/backend.hpp"
#include "velocity/terms.hpp"

namespace mirrorflow {
namespace {

class InteractionTerm final : public CoupledTerm {
 public:
  InteractionTerm(const Case& problem, const Summation& summation)
      : summation_(summation),
        kernel_(interaction_kernel(problem, summation.step)),
        backend_(backend_for(kernel_, {summation.points, summation.points})) {}

  double add(const Request& request, PointSet& set) override {
    const bool own = request.partners == nullptr;
    const std::size_t first = summation_.ranks.share(summation_.points).first;
    const Samples partners =
        own ? gathered(set.thetas, set.masses, first, summation_.points, summation_.ranks)
            : *request.partners;
    backend_->start(set.thetas, own ? set.masses : std::span<const double>(), request.curvature);
    set.interaction_energy = 0;
    for (std::size_t k = 0; k < partners.size(); ++k) {
      const double mass = partners.weights[k];
      if (mass == 0) continue;
      set.interaction_energy += mass / 2 * add_partner(partners.x(k), mass, set.velocities);
    }
    return seconds(summation_.points, false, request.curvature != nullptr);
  }

  void add_estimate(Draw& draw, double weight, const Points& thetas, Points& sums) override {
    backend_->start(thetas, {}, nullptr);
    add_partner(draw.partner, weight, sums);
  }

  double seconds(std::size_t points, bool /*direct*/, bool curved) const override {
    return backend_->cost.seconds(points, points, curved);
  }

 private:
  /// Returns Σ mass · W over this rank's points. A partner's weight does not depend on that, so the
  /// ranks need not add it up.
  double add_partner(Input partner, double weight, Points& velocities) {
    double sum = 0;
    backend_->predict({partner.size(), partner}, {&sum, 1}, true);
    backend_->pull_back({&weight, 1}, velocities);
    return sum;
  }

  const Summation& summation_;
  const InteractionKernel kernel_;
  const std::unique_ptr<Backend> backend_;
};

}  // namespace

std::unique_ptr<CoupledTerm> interaction_term(const Case& problem, const Summation& summation) {
  return std::make_unique<InteractionTerm>(problem, summation);
}

InteractionKernel interaction_kernel(const Case& problem, double step) {
  std::vector<double> period(problem.model().parameters);
  if (problem.domain().any_periodic()) {
    Region box = problem.domain().box.value();
    if (problem.mesh.coordinates == Coordinates::mirror) {
      problem.model().potential->inverse_gradient(problem.domain().box->lower, box.lower);
      problem.model().potential->inverse_gradient(problem.domain().box->upper, box.upper);
    }
    for (std::size_t d = 0; d < period.size(); ++d)
      period[d] = problem.domain().periodic(d) ? box.upper[d] - box.lower[d] : 0;
  }
  return {problem.model().energy, std::move(period), step};
}

Samples gathered(const Points& thetas, std::span<const double> masses, std::size_t first,
                 std::size_t total, const Communicator& ranks) {
  const std::size_t size = thetas.dimension();
  std::vector<double> all(total * (size + 1));  // the points, and then their masses
  for (std::size_t k = 0; k < masses.size(); ++k) {
    thetas.load(k, Vector(all).subspan((first + k) * size, size));
    all[total * size + first + k] = masses[k];
  }
  ranks.sum(all);
  std::vector<double> weights(all.data() + total * size, all.data() + all.size());
  all.resize(total * size);
  return {size, std::move(all), {}, std::move(weights)};
}

}  // namespace mirrorflow
