#include "particles/local_metric.hpp"

#include <cmath>

namespace mirrorflow {

LocalMetric::LocalMetric(const Training& training, std::size_t count)
    : training_(training), moves_(count), squares_(count) {
  if (training.optimizer != Optimizer::natural_gradient) return;
  fisher_.resize(count);
  batch_fisher_.resize(count);
}

const Points& LocalMetric::look_ahead(const Points& thetas) {
  if (training_.optimizer != Optimizer::nesterov) return thetas;
  ahead_ = thetas;
  for (std::size_t k = 0; k < ahead_.coordinates.size(); ++k) {
    ahead_.coordinates[k] += training_.momentum * moves_.coordinates[k];
  }
  return ahead_;
}

void LocalMetric::observe(const Points& slopes) {
  const double share = 1.0 / training_.batch;
  for (std::size_t k = 0; k < batch_fisher_.size(); ++k) {
    const Point s = slopes[k];
    batch_fisher_[k][0] += share * s[0] * s[0];
    batch_fisher_[k][1] += share * s[0] * s[1];
    batch_fisher_[k][2] += share * s[1] * s[1];
  }
}

void LocalMetric::update(const Points& forces, Points& thetas) {
  ++updates_;
  const double alpha = training_.time_step();
  const double beta = training_.momentum;
  // The newest term's weight in a running average that is corrected for having started at zero.
  const auto newest = [&](double decay) { return (1 - decay) / (1 - std::pow(decay, updates_)); };
  switch (training_.optimizer) {
    case Optimizer::adagrad:
      diagonal_update(alpha, 0, 1, forces);
      break;
    case Optimizer::rmsprop:
      diagonal_update(alpha, 0, 1 - training_.decay, forces);
      break;
    case Optimizer::adam:
      diagonal_update(alpha * newest(beta), 1 - newest(beta), newest(training_.decay), forces);
      break;
    case Optimizer::natural_gradient:
      fisher_update(alpha, newest(training_.decay), forces);
      break;
    default:  // H = I
      for (std::size_t k = 0; k < moves_.coordinates.size(); ++k) {
        moves_.coordinates[k] = alpha * forces.coordinates[k] + beta * moves_.coordinates[k];
      }
  }
  for (std::size_t k = 0; k < moves_.coordinates.size(); ++k) {
    thetas.coordinates[k] += moves_.coordinates[k];
  }
}

void LocalMetric::diagonal_update(double alpha, double beta, double weight, const Points& forces) {
  const double kept = training_.optimizer == Optimizer::adagrad ? 1 : 1 - weight;
  const double damping = training_.damping;
  for (std::size_t k = 0; k < moves_.coordinates.size(); ++k) {
    const double force = forces.coordinates[k];
    double& square = squares_.coordinates[k];
    const double carried = beta * (std::sqrt(square) + damping) * moves_.coordinates[k];
    square = kept * square + weight * force * force;
    moves_.coordinates[k] = (alpha * force + carried) / (std::sqrt(square) + damping);
  }
}

void LocalMetric::fisher_update(double alpha, double weight, const Points& forces) {
  const double damping = training_.damping;
  for (std::size_t k = 0; k < fisher_.size(); ++k) {
    auto& fisher = fisher_[k];
    for (int e = 0; e < 3; ++e) fisher[e] += weight * (batch_fisher_[k][e] - fisher[e]);
    batch_fisher_[k] = {};
    const double a = fisher[0] + damping;
    const double c = fisher[2] + damping;
    const double factor = alpha / (a * c - fisher[1] * fisher[1]);
    const Point f = forces[k];
    moves_.set(k, {factor * (c * f[0] - fisher[1] * f[1]), factor * (a * f[1] - fisher[1] * f[0])});
  }
}

}  // namespace mirrorflow
