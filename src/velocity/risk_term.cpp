// −Σ w ∂₂ℓ(y, h(x)) ∇σ(x, θ) over the examples, where h(x) = Σ mass · σ(x, θ) over the points.
#include <algorithm>

#include "backend/backend.hpp"
#include "core/dense.hpp"
#include "velocity/lattice_velocity.hpp"
#include "velocity/moments.hpp"
#include "velocity/terms.hpp"

namespace mirrorflow {
namespace {

class RiskTerm final : public CoupledTerm {
 public:
  RiskTerm(const Model& model, const Summation& summation)
      : unit_(*model.unit), loss_(*model.loss), summation_(summation), ranks_(summation.ranks) {
    if (summation.examples.empty()) return;
    const Samples& examples = summation.examples.front();
    backend_ = cpu_backend(unit_, examples.size(), summation.points / ranks_.size());
    if (summation.interpolation > 0)
      lattice_ = LatticeVelocity::of(unit_, loss_, examples, summation.interpolation);
  }

  void add(const Request& request, PointSet& set) override {
    const Samples& examples =
        summation_.examples.at(summation_.examples.size() > 1 ? request.set : 0);
    const bool held = request.kinks_at != nullptr && !unit_.smooth();
    set.predictions.assign(request.predictions.begin(), request.predictions.end());
    if (held)
      set.predictions = predictions_of(unit_, examples.xs(), set.thetas, set.masses, ranks_);
    set.interpolated = lattice_ && !request.direct &&
                       lattice_->add(set.thetas, set.masses, summation_.points, ranks_,
                                     set.predictions, set.velocities, request.curvature);
    if (!set.interpolated)
      add_directly(examples, held ? *request.kinks_at : set.thetas, request.curvature, set);
  }

  void add_estimate(Draw& draw, double weight, const Points& thetas, Points& sums) override {
    if (draw.slopes.size() != thetas.size()) draw.slopes = thetas;
    values_.resize(thetas.size());
    ones_.resize(thetas.size(), 1);
    unit_.evaluate_many(draw.input, thetas.size(), thetas.coordinates, values_,
                        draw.slopes.coordinates);
    double sum = 0;
    add_product(1, static_cast<int>(ones_.size()), {values_.data(), 0}, ones_.data(), &sum);
    const double prediction = ranks_.sum(sum) / static_cast<double>(summation_.points);
    add_multiple(-weight * loss_.derivative(draw.label, prediction), draw.slopes, sums);
  }

  std::string kink() const override { return unit_.smooth() ? "" : "the unit has kinks"; }

 private:
  /// Under the set's predictions, which are found on the way if it has none.
  void add_directly(const Samples& examples, const Points& thetas, Curvature* curvature,
                    PointSet& set) {
    const bool own = set.predictions.empty();
    set.predictions.resize(examples.size());
    backend_->start(thetas, own ? set.masses : std::span<const double>(), curvature);
    std::vector<double> block;
    for (std::size_t first = 0; first < examples.size(); first += block.size()) {
      block.resize(std::min(backend_->block_rows(true), examples.size() - first));
      backend_->predict(examples.xs().part(first, block.size()), block, true);
      if (own) {
        ranks_.sum(block);
        std::ranges::copy(block, &set.predictions[first]);
      }
      for (std::size_t k = 0, q = first; k < block.size(); ++k, ++q)
        block[k] = examples.weights[q] * loss_.derivative(examples.labels[q], set.predictions[q]);
      backend_->pull_back(block, set.velocities);
    }
    backend_->finish(set.velocities);
  }

  const Unit& unit_;
  const Loss& loss_;
  const Summation& summation_;
  const Communicator& ranks_;
  std::unique_ptr<Backend> backend_;
  std::optional<LatticeVelocity> lattice_;
  std::vector<double> values_;  // of σ at a drawn example
  std::vector<double> ones_;
};

}  // namespace

std::unique_ptr<CoupledTerm> risk_term(const Model& model, const Summation& summation) {
  return std::make_unique<RiskTerm>(model, summation);
}

}  // namespace mirrorflow
