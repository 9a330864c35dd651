#include "field/coupling.hpp"

#include <Eigen/LU>
#include <cmath>
#include <numeric>

#include "field/unit_table.hpp"

namespace mirrorflow {
namespace {

/// The matrix A = σ(X, Θ) of a skeleton. It is badly conditioned, but elimination is backward
/// stable, and the large errors lie in combinations of units that cancel.
class Core {
 public:
  Core(const Unit& unit, const Skeleton& skeleton) {
    const std::size_t rank = skeleton.thetas.size();
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> matrix(rank, rank);
    for (std::size_t s = 0; s < rank; ++s) {
      unit.evaluate_many(std::span(skeleton.inputs).subspan(s * unit.inputs(), unit.inputs()), rank,
                         skeleton.thetas.coordinates, {matrix.data() + s * rank, rank}, {});
    }
    factors_.compute(matrix);
  }

  std::vector<double> solve(std::span<const double> right) const {
    return copy(factors_.solve(view(right)));
  }
  std::vector<double> solve_transposed(std::span<const double> right) const {
    return copy(factors_.transpose().solve(view(right)));
  }

 private:
  static Eigen::Map<const Eigen::VectorXd> view(std::span<const double> values) {
    return {values.data(), static_cast<Eigen::Index>(values.size())};
  }
  static std::vector<double> copy(const Eigen::VectorXd& values) {
    return {values.data(), values.data() + values.size()};
  }

  Eigen::PartialPivLU<Eigen::MatrixXd> factors_;
};

/// w ∂ℓ for the examples from `first` on, and their part of the risk.
Coupling::Response weigh(const Risk& risk, std::size_t first, std::span<const double> predictions) {
  Coupling::Response response{std::vector<double>(predictions.size())};
  long double sum = 0;  // a million terms must add up alike on any number of ranks
  for (std::size_t q = 0; q < predictions.size(); ++q) {
    const double label = risk.samples->labels[first + q];
    const double weight = risk.samples->weights[first + q];
    response.coefficients[q] = weight * risk.loss->derivative(label, predictions[q]);
    sum += weight * risk.loss->value(label, predictions[q]);
  }
  response.energy = static_cast<double>(sum);
  return response;
}

class ExactRisk final : public Coupling {
 public:
  explicit ExactRisk(Risk risk) : risk_(std::move(risk)) {}
  const Unit& unit() const override { return *risk_.unit; }
  std::span<const double> inputs() const override { return risk_.samples->coordinates; }
  Response respond(std::span<const double> moments) override { return weigh(risk_, 0, moments); }

 private:
  Risk risk_;
};

/// The ensemble acts on the examples as the units Θ with weights A⁻¹h(X), and the examples act on
/// the ensemble as the inputs X with coefficients A⁻ᵀΦ(Θ).
class CompressedRisk final : public Coupling {
 public:
  CompressedRisk(Risk risk, Skeleton skeleton, const Communicator& ranks)
      : risk_(std::move(risk)),
        skeleton_(std::move(skeleton)),
        ranks_(ranks),
        share_(ranks.share(risk_.samples->size())),
        core_(*risk_.unit, skeleton_),
        examples_(*risk_.unit, my_inputs(), skeleton_.thetas, UnitTable::values,
                  risk_.samples->size() <= most_tabled_examples ? SIZE_MAX : 0) {}

  const Unit& unit() const override { return *risk_.unit; }
  std::span<const double> inputs() const override { return skeleton_.inputs; }

  Response respond(std::span<const double> moments) override {
    const Response mine = weigh(risk_, share_.first, examples_.integrate(core_.solve(moments)));
    std::vector<double> sums = examples_.combine(mine.coefficients);
    sums.push_back(mine.energy);
    ranks_.sum(sums);
    return {core_.solve_transposed({sums.data(), sums.size() - 1}), sums.back()};
  }

 private:
  static constexpr std::size_t most_tabled_examples = 16384;

  std::span<const double> my_inputs() const {
    const std::size_t size = risk_.samples->inputs;
    return std::span(risk_.samples->coordinates)
        .subspan(share_.first * size, (share_.second - share_.first) * size);
  }

  Risk risk_;
  Skeleton skeleton_;
  Communicator ranks_;
  std::pair<std::size_t, std::size_t> share_;
  Core core_;
  UnitTable examples_;
};

class Kernel final : public Unit {
 public:
  explicit Kernel(Energy energy) : energy_(std::move(energy)) {}
  std::size_t inputs() const override { return dimensions; }
  double value(ConstVector x, ConstVector theta) const override {
    return (*energy_.interaction)({distance(x, theta)});
  }
  void gradient(ConstVector x, ConstVector theta, Vector slope) const override {
    const double r = distance(x, theta);
    const double pull = r > 0 ? energy_.interaction_slope(r) / r : 0;
    for (int d = 0; d < dimensions; ++d) slope[d] = pull * (theta[d] - x[d]);
  }

 private:
  static double distance(ConstVector a, ConstVector b) {
    return std::hypot(a[0] - b[0], a[1] - b[1]);
  }

  Energy energy_;
};

/// W ∗ ρ ≈ W(·, X) A⁻ᵀ (W ∗ ρ)(Θ). The inputs are X and then Θ, whose coefficients are zero.
class CompressedInteraction final : public Coupling {
 public:
  CompressedInteraction(std::shared_ptr<const Unit> kernel, const Skeleton& skeleton)
      : kernel_(std::move(kernel)), core_(*kernel_, skeleton), inputs_(skeleton.inputs) {
    for (std::size_t k = 0; k < skeleton.thetas.size(); ++k) {
      const Point theta = skeleton.thetas[k];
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
  Core core_;
  std::vector<double> inputs_;
};

}  // namespace

std::unique_ptr<Coupling> exact_risk(Risk risk) {
  return std::make_unique<ExactRisk>(std::move(risk));
}

std::unique_ptr<Coupling> compressed_risk(Risk risk, Skeleton skeleton, const Communicator& ranks) {
  return std::make_unique<CompressedRisk>(std::move(risk), std::move(skeleton), ranks);
}

std::shared_ptr<const Unit> kernel_as_unit(const Energy& energy) {
  return std::make_shared<Kernel>(energy);
}

std::unique_ptr<Coupling> compressed_interaction(std::shared_ptr<const Unit> kernel,
                                                 const Skeleton& skeleton) {
  return std::make_unique<CompressedInteraction>(std::move(kernel), skeleton);
}

}  // namespace mirrorflow
