#include "velocity/coupling.hpp"

#include <cmath>
#include <numeric>

#include "model/batched_unit.hpp"
#include "model/interaction_kernel.hpp"
#include "velocity/moments.hpp"

namespace mirrorflow {
namespace {

class ExactRisk final : public Coupling {
 public:
  explicit ExactRisk(Risk risk) : risk_(std::move(risk)) {}
  const Unit& unit() const override { return *risk_.unit; }
  std::span<const double> inputs() const override { return risk_.samples->coordinates; }
  Response respond(std::span<const double> moments) override { return risk_.weigh(0, moments); }
  const Samples* examples() const override { return risk_.examples.get(); }
  std::vector<double> predictions(std::span<const double> moments) override {
    return {moments.begin(), moments.end()};
  }
  double norm(std::span<const double> change) const override {
    double sum = 0;
    for (std::size_t q = 0; q < change.size(); ++q)
      sum += risk_.samples->weights[q] * change[q] * change[q];
    return std::sqrt(sum);
  }

 private:
  Risk risk_;
};

/// The output of a unit that a further input names.
class ChosenOutput final : public BatchedUnit {
 public:
  explicit ChosenOutput(std::shared_ptr<const Unit> unit) : unit_(std::move(unit)) {}
  std::size_t inputs() const override { return unit_->inputs() + 1; }
  std::size_t parameters() const override { return unit_->parameters(); }
  bool smooth() const override { return unit_->smooth(); }
  void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                     Vector slopes) const override {
    unit_->output(static_cast<std::size_t>(x.back()))
        .evaluate_many(x.first(x.size() - 1), n, thetas, values, slopes);
  }

 private:
  std::shared_ptr<const Unit> unit_;
};

/// W ∗ ρ ≈ W(·, X) A⁻ᵀ (W ∗ ρ)(Θ). The inputs are X and then Θ, whose coefficients are zero.
class CompressedInteraction final : public Coupling {
 public:
  CompressedInteraction(std::shared_ptr<const Unit> kernel, const CrossApproximation& cross)
      : kernel_(std::move(kernel)), core_(*kernel_, cross), inputs_(cross.inputs) {
    for (std::size_t k = 0; k < cross.thetas.size(); ++k) {
      const Point theta = cross.thetas[k];
      inputs_.insert(inputs_.end(), theta.begin(), theta.end());
    }
  }

  const Unit& unit() const override { return *kernel_; }
  std::span<const double> inputs() const override { return inputs_; }

  Response respond(std::span<const double> moments) override {
    std::vector<double> coefficients = core_.solve_transposed(moments.subspan(size() / 2));
    coefficients.resize(size());
    const double energy =
        std::inner_product(coefficients.begin(), coefficients.end(), moments.begin(), 0.0) / 2;
    return {std::move(coefficients), energy};
  }

 private:
  std::shared_ptr<const Unit> kernel_;
  CrossMatrix core_;
  std::vector<double> inputs_;
};

}  // namespace

double Coupling::norm(std::span<const double> change) const {
  return std::sqrt(std::inner_product(change.begin(), change.end(), change.begin(), 0.0));
}

Risk::Risk(std::shared_ptr<const Unit> whole_unit, std::shared_ptr<const Loss> its_loss,
           Samples rows)
    : unit(std::move(whole_unit)),
      loss(std::move(its_loss)),
      examples(std::make_shared<const Samples>(std::move(rows))),
      samples(examples) {
  const std::size_t outputs = unit->outputs();
  if (outputs == 1) return;
  unit = std::make_shared<ChosenOutput>(unit);
  Samples entries{unit->inputs(), {}, examples->labels, {}};
  std::vector<double>& xs = entries.coordinates.edit();
  for (std::size_t e = 0; e < entries.labels.size(); ++e) {
    std::ranges::copy(examples->x(e / outputs), std::back_inserter(xs));
    xs.push_back(static_cast<double>(e % outputs));
    entries.weights.push_back(examples->weights[e / outputs]);
  }
  samples = std::make_shared<const Samples>(std::move(entries));
}

Coupling::Response Risk::weigh(std::size_t first, std::span<const double> predictions) const {
  const std::size_t row = first / examples->outputs();
  Coupling::Response response{std::vector<double>(predictions.size()),
                              risk_of(*loss, *examples, predictions, row)};
  weigh_slopes(*loss, *examples, predictions, row, response.coefficients);
  return response;
}

std::unique_ptr<Coupling> exact_risk(Risk risk) {
  return std::make_unique<ExactRisk>(std::move(risk));
}

std::shared_ptr<const Unit> kernel_as_unit(const Energy& energy, int dimension) {
  return std::make_shared<InteractionKernel>(energy, std::vector<double>(dimension));
}

std::unique_ptr<Coupling> compressed_interaction(std::shared_ptr<const Unit> kernel,
                                                 const CrossApproximation& cross) {
  return std::make_unique<CompressedInteraction>(std::move(kernel), cross);
}

}  // namespace mirrorflow
