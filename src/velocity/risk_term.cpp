// −Σ w ∂₂ℓ(y, h(x)) ∇σ(x, θ) over the examples, where h(x) = Σ mass · σ(x, θ) over the points.
#include <algorithm>

#include "backend/backend.hpp"
#include "core/array_sums.hpp"
#include "core/dense.hpp"
#include "model/unit_kernels.hpp"
#include "velocity/lattice_velocity.hpp"
#include "velocity/moments.hpp"
#include "velocity/rounding_check.hpp"
#include "velocity/terms.hpp"
#include "velocity/velocity_passes.hpp"

namespace mirrorflow {
namespace {

class RiskTerm final : public CoupledTerm {
 public:
  RiskTerm(const Model& model, const Summation& summation, Precision precision)
      : unit_(*model.unit), loss_(*model.loss), summation_(summation), ranks_(summation.ranks) {
    const std::size_t rows = summation.examples.empty() ? 1 : summation.examples.front().size();
    const std::size_t points = summation.points / ranks_.size();
    backend_ = backend_for(unit_, rows, points, summation.device);
    if (summation.interpolation > 0 && !summation.examples.empty() &&
        summation.device == Device::cpu)
      lattice_ =
          LatticeVelocity::of(unit_, loss_, summation.examples.front(), summation.interpolation);
    if (summation.full_precision || !ridge()) return;
    if (precision == Precision::automatic &&
        RoundingCheck::worthwhile(unit_, rows, std::max(summation.points, summation.run_points),
                                  summation.interpolation))
      rounding_.emplace(unit_, summation.examples.front(), summation.interpolation);
    if (precision == Precision::single || rounding_)
      single_backend_ = backend_for(unit_, rows, points, summation.device, true);
  }

  void add(const Request& request, PointSet& set) override {
    const Samples& examples =
        summation_.examples.at(summation_.examples.size() > 1 ? request.set : 0);
    const bool held = request.kinks_at != nullptr && !unit_.smooth();
    set.predictions.assign(request.predictions.begin(), request.predictions.end());
    set.interpolated =
        lattice_ && !request.direct &&
        lattice_->add(set.thetas, set.masses, summation_.points, ranks_, set.predictions,
                      set.velocities, request.curvature, single_backend_ ? 0.35 : 1);
    set.single = false;
    if (set.interpolated) return;
    Backend& backend = request.direct ? *backend_ : quickest(set.thetas);
    set.single = &backend != backend_.get();
    if (held)
      set.predictions =
          predictions_of(backend, unit_.outputs(), examples.xs(), set.thetas, set.masses, ranks_);
    add_directly(backend, examples, held ? *request.kinks_at : set.thetas, set.masses, 1,
                 request.curvature, set.predictions, set.velocities);
  }

  void add_estimate(Draw& draw, double weight, const Points& thetas, Points& sums) override {
    const Samples& examples = draw.examples;
    const auto count = static_cast<double>(summation_.points);
    if (examples.labels.size() > 1) {
      std::vector<double> predictions;
      return add_directly(quickest(thetas), examples, thetas, std::vector(thetas.size(), 1 / count),
                          weight, nullptr, predictions, sums);
    }
    // One number is not worth arranging the points for matrix products.
    const Input x = examples.x(0);
    values_.resize(thetas.size());
    ones_.resize(thetas.size(), 1);
    if (ridge()) {
      if (slopes_.size() != thetas.size()) slopes_ = Points(thetas.size(), 2);
      evaluate_units(*form_, x.data(),
                     {.n = thetas.size(),
                      .thetas = thetas.axis(0),
                      .values = values_.data(),
                      .slopes = slopes_.axis(0),
                      .factored = true});
    } else {
      slopes_.make_like(thetas);
      unit_.evaluate_many(x, thetas.size(), thetas.coordinates, values_, slopes_.coordinates);
    }
    double sum = 0;
    add_product(1, static_cast<int>(ones_.size()), {values_.data(), 0}, ones_.data(), &sum);
    weight *= -loss_.derivative(examples.labels[0], ranks_.sum(sum) / count);
    if (!ridge()) return add_multiple(weight, slopes_, sums);
    const auto add = [&](int first, int axes, const double* factors, const double* inputs) {
      for_all<passes::add_ridge_slopes>({Device::cpu, thetas.size(), axes}, weight, factors, inputs,
                                        sums.axis(first));
    };
    const int inputs = static_cast<int>(x.size());
    const double one = 1;
    add(0, inputs, slopes_.axis(0), x.data());
    if (form_->bias) add(inputs, 1, slopes_.axis(0), &one);
    if (form_->amplitude) add(thetas.dimension() - 1, 1, slopes_.axis(1), &one);
  }

  std::string kink() const override { return unit_.smooth() ? "" : "the unit has kinks"; }

 private:
  bool ridge() const { return form_ && !form_->width; }

  Backend& quickest(const Points& thetas) const {
    return single_backend_ && (!rounding_ || rounding_->allows(thetas, summation_.points, ranks_))
               ? *single_backend_
               : *backend_;
  }

  /// Adds `weight` times the velocity. The predictions are found on the way if they come in empty.
  void add_directly(Backend& backend, const Samples& examples, const Points& thetas,
                    std::span<const double> masses, double weight, Curvature* curvature,
                    std::vector<double>& predictions, Points& velocities) {
    const bool own = predictions.empty();
    const std::size_t outputs = examples.outputs();
    predictions.resize(examples.labels.size());
    backend.start(thetas, own ? masses : std::span<const double>(), curvature);
    std::vector<double> block;
    // Each block costs a reduction, so on several ranks they are not made small to fit the cache.
    const std::size_t most = std::max<std::size_t>(
        backend.block_rows(true),
        ranks_.size() > 1 ? std::min<std::size_t>(examples.size() / 4 + 1, 128) : 0);
    const std::size_t blocks = std::max<std::size_t>((examples.size() + most - 1) / most, 1);
    const std::size_t each = ((examples.size() + blocks - 1) / blocks + 7) / 8 * 8;
    for (std::size_t first = 0, rows = 0; first < examples.size(); first += rows) {
      rows = std::min(each, examples.size() - first);
      const auto wanted = std::span(predictions).subspan(first * outputs, rows * outputs);
      block.resize(wanted.size());
      backend.predict(examples.xs().part(first, rows), own ? wanted : block, true);
      if (own) ranks_.sum(wanted);
      weigh_slopes(loss_, examples, wanted, first, block);
      for (std::size_t e = 0; e < block.size() && weight != 1; ++e) block[e] *= weight;
      backend.pull_back(block, velocities);
    }
    backend.finish(velocities);
  }

  const Unit& unit_;
  const std::optional<UnitForm> form_ = form_of(unit_);
  const Loss& loss_;
  const Summation& summation_;
  const Communicator& ranks_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Backend> single_backend_;
  std::optional<RoundingCheck> rounding_;  // unless the case asks for a precision
  std::optional<LatticeVelocity> lattice_;
  // σ and its gradient at a drawn example.
  std::vector<double> values_;
  Points slopes_;
  std::vector<double> ones_;
};

}  // namespace

std::unique_ptr<CoupledTerm> risk_term(const Model& model, const Summation& summation,
                                       Precision precision) {
  return std::make_unique<RiskTerm>(model, summation, precision);
}

}  // namespace mirrorflow
