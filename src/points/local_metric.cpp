// The optimizers that ignore the potential. With α = step / width, the last move Δ and a unit's
// gradient g, each is θ ← θ − αₖ Hₖ⁻¹ g(θ + γΔ) + βₖ Hₖ⁻¹ Hₖ₋₁ Δ, where β₁ is the momentum, β₂ the
// decay and ε the damping. Unless stated, αₖ = α and βₖ = γ = 0.
//   heavy-ball        H = I, βₖ = β₁
//   nesterov          H = I, βₖ = γ = β₁
//   adagrad           H = √G + ε, where G sums g²
//   rmsprop           H = √G + ε, where G ← β₂G + (1 − β₂)g²
//   adam              H = √(G/(1 − β₂ᵏ)) + ε, αₖ = α(1 − β₁)/(1 − β₁ᵏ), βₖ = 1 − αₖ/α
//   natural-gradient  H = F/(1 − β₂ᵏ) + ε, where F ← β₂F + (1 − β₂)∇σ∇σᵀ is one unit's Fisher
//   matrix
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/cholesky.hpp"
#include "points/batch_velocity.hpp"
#include "points/update.hpp"

namespace mirrorflow {
namespace {

class LocalMetric final : public Update {
 public:
  LocalMetric(const Case& problem, const Training& training, std::size_t count,
              const Communicator& ranks)
      : training_(training),
        unit_(problem.model().unit.get()),
        velocity_(problem, training, ranks),
        moves_(count, problem.model().parameters),
        forces_(moves_) {
    if (training.optimizer == Optimizer::natural_gradient) {
      fisher_ = batch_fisher_ = Points(count, moves_.dimension() * moves_.dimension());
    } else if (has_damping(training.optimizer)) {
      squares_ = moves_;
    }
  }

  void take(PointSet& units, UpdateLog& log) override {
    std::ranges::fill(forces_.coordinates, 0.0);
    velocity_.add(log.updates, 1, look_ahead(units.thetas), forces_,
                  [&](const Samples& examples) { observe(examples, units.thetas); });
    const double alpha = training_.time_step();
    const double beta = training_.momentum;
    // The newest term's weight in a running average that is corrected for having started at zero.
    const auto newest = [&](double decay) {
      return (1 - decay) / (1 - std::pow(decay, log.updates + 1.0));
    };
    switch (training_.optimizer) {
      case Optimizer::adagrad:
        diagonal_update(alpha, 0, 1);
        break;
      case Optimizer::rmsprop:
        diagonal_update(alpha, 0, 1 - training_.decay);
        break;
      case Optimizer::adam:
        diagonal_update(alpha * newest(beta), 1 - newest(beta), newest(training_.decay));
        break;
      case Optimizer::natural_gradient:
        fisher_update(alpha, newest(training_.decay));
        break;
      default:  // H = I
        for (std::size_t k = 0; k < moves_.coordinates.size(); ++k)
          moves_.coordinates[k] = alpha * forces_.coordinates[k] + beta * moves_.coordinates[k];
    }
    const double rate = velocity_.learning_rate(log.updates);
    for (std::size_t k = 0; k < moves_.coordinates.size(); ++k)
      units.thetas.coordinates[k] += rate * moves_.coordinates[k];
  }

  std::vector<Points*> memory(PointSet& /*units*/) override {
    return {&moves_, &squares_, &fisher_};
  }

 private:
  /// Where the next gradient is to be taken.
  const Points& look_ahead(const Points& thetas) {
    if (training_.optimizer != Optimizer::nesterov) return thetas;
    ahead_ = thetas;
    for (std::size_t k = 0; k < ahead_.coordinates.size(); ++k)
      ahead_.coordinates[k] += training_.momentum * moves_.coordinates[k];
    return ahead_;
  }

  /// Takes note of ∇σ at some examples of the batch, for the Fisher matrix. It sums the outputs.
  void observe(const Samples& examples, const Points& thetas) {
    if (batch_fisher_.size() == 0) return;
    Points slopes = thetas;
    std::vector<double> values(thetas.size());
    for (std::size_t e = 0, outputs = unit_->outputs(); e < examples.labels.size(); ++e) {
      unit_->output(e % outputs)
          .evaluate_many(examples.x(e / outputs), thetas.size(), thetas.coordinates, values,
                         slopes.coordinates);
      add_outer_products(slopes);
    }
  }

  void add_outer_products(const Points& slopes) {
    const double share = 1.0 / training_.batch;
    const int size = slopes.dimension();
    for (int e = 0; e < size * size; ++e) {
      const double* first = slopes.axis(e / size);
      const double* second = slopes.axis(e % size);
      double* sums = batch_fisher_.axis(e);
      for (std::size_t k = 0, count = slopes.size(); k < count; ++k)
        sums[k] += share * first[k] * second[k];
    }
  }

  void diagonal_update(double alpha, double beta, double weight) {
    const double kept = training_.optimizer == Optimizer::adagrad ? 1 : 1 - weight;
    const double damping = training_.damping;
    for (std::size_t k = 0; k < moves_.coordinates.size(); ++k) {
      const double force = forces_.coordinates[k];
      double& square = squares_.coordinates[k];
      const double carried = beta * (std::sqrt(square) + damping) * moves_.coordinates[k];
      square = kept * square + weight * force * force;
      moves_.coordinates[k] = (alpha * force + carried) / (std::sqrt(square) + damping);
    }
  }

  void fisher_update(double alpha, double weight) {
    DeviceArray& entries = fisher_.coordinates;
    for (std::size_t e = 0; e < entries.size(); ++e)
      entries[e] += weight * (std::exchange(batch_fisher_.coordinates[e], 0) - entries[e]);
    const std::size_t count = forces_.size();
    const std::size_t size = forces_.dimension();
    std::vector<double> metric(size * size);
    std::vector<double> f(size);
    for (std::size_t k = 0; k < count; ++k) {
      if (size == 2) {  // by Cramer's rule, which is many times faster
        const double a = entries[k] + training_.damping;
        const double b = entries[count + k];
        const double c = entries[3 * count + k] + training_.damping;
        const double factor = alpha / (a * c - b * b);
        const double* force = &forces_.coordinates[k];
        moves_.coordinates[k] = factor * (c * force[0] - b * force[count]);
        moves_.coordinates[count + k] = factor * (a * force[count] - b * force[0]);
        continue;
      }
      fisher_.load(k, metric);
      for (std::size_t d = 0; d < size; ++d) metric[d * size + d] += training_.damping;
      factor_cholesky(size, metric);
      forces_.load(k, f);
      solve_cholesky(metric, f);
      for (double& entry : f) entry *= alpha;
      moves_.store(k, f);
    }
  }

  Training training_;
  const Unit* unit_;
  BatchVelocity velocity_;
  Points moves_;
  Points forces_;  // −∇f, averaged over the batch
  Points ahead_;
  Points squares_;  // the diagonal of G, from which H = √G + damping
  // ∇σ∇σᵀ for each unit, row by row: the running average, and the mean over this batch.
  Points fisher_;
  Points batch_fisher_;
};

}  // namespace

std::unique_ptr<Update> local_metric_update(const Case& problem, const Training& training,
                                            const PointSet& units, const Communicator& ranks) {
  return std::make_unique<LocalMetric>(problem, training, units.thetas.size(), ranks);
}

}  // namespace mirrorflow
