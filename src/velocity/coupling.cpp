#include "velocity/coupling.hpp"

#include <cmath>
#include <numeric>

namespace mirrorflow {
namespace {

class ExactRisk final : public Coupling {
 public:
  explicit ExactRisk(Risk risk) : risk_(std::move(risk)) {}
  const Unit& unit() const override { return *risk_.unit; }
  std::span<const double> inputs() const override { return risk_.samples->coordinates; }
  Response respond(std::span<const double> moments) override { return risk_.weigh(0, moments); }
  const Samples* examples() const override { return risk_.samples.get(); }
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

class KernelAsUnit final : public Unit {
 public:
  KernelAsUnit(Energy energy, int dimension) : energy_(std::move(energy)), dimension_(dimension) {}
  std::size_t inputs() const override { return dimension_; }
  std::size_t parameters() const override { return dimension_; }
  double value(ConstVector x, ConstVector theta) const override {
    return energy_.kernel(gap(x, theta));
  }
  void gradient(ConstVector x, ConstVector theta, Vector slope) const override {
    energy_.kernel_gradient(gap(x, theta), slope);
  }

 private:
  static Point gap(ConstVector x, ConstVector theta) {
    Point difference(theta);
    for (std::size_t d = 0; d < x.size(); ++d) difference[d] -= x[d];
    return difference;
  }

  Energy energy_;
  int dimension_;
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

Coupling::Response Risk::weigh(std::size_t first, std::span<const double> predictions) const {
  Coupling::Response response{std::vector<double>(predictions.size())};
  long double sum = 0;  // a million terms must add up alike on any number of ranks
  for (std::size_t q = 0; q < predictions.size(); ++q) {
    const double label = samples->labels[first + q];
    const double weight = samples->weights[first + q];
    response.coefficients[q] = weight * loss->derivative(label, predictions[q]);
    sum += weight * loss->value(label, predictions[q]);
  }
  response.energy = static_cast<double>(sum);
  return response;
}

std::unique_ptr<Coupling> exact_risk(Risk risk) {
  return std::make_unique<ExactRisk>(std::move(risk));
}

std::shared_ptr<const Unit> kernel_as_unit(const Energy& energy, int dimension) {
  return std::make_shared<KernelAsUnit>(energy, dimension);
}

std::unique_ptr<Coupling> compressed_interaction(std::shared_ptr<const Unit> kernel,
                                                 const CrossApproximation& cross) {
  return std::make_unique<CompressedInteraction>(std::move(kernel), cross);
}

}  // namespace mirrorflow
