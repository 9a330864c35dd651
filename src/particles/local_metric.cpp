#include "particles/local_metric.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/cholesky.hpp"

namespace mirrorflow {

LocalMetric::LocalMetric(const Training& training, std::size_t count, int parameters)
    : training_(training), moves_(count, parameters) {
  if (training.optimizer == Optimizer::natural_gradient) {
    fisher_ = batch_fisher_ = Points(count, parameters * parameters);
  } else if (has_damping(training.optimizer)) {
    squares_ = moves_;
  }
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
  if (batch_fisher_.size() == 0) return;
  const std::size_t count = slopes.size();
  const int size = slopes.dimension();
  for (int e = 0; e < size * size; ++e) {
    const double* first = slopes.axis(e / size);
    const double* second = slopes.axis(e % size);
    double* entries = batch_fisher_.axis(e);
    for (std::size_t k = 0; k < count; ++k) entries[k] += share * first[k] * second[k];
  }
}

void LocalMetric::update(long done, const Points& forces, double learning_rate, Points& thetas) {
  const auto updates = static_cast<double>(done + 1);
  const double alpha = training_.time_step();
  const double beta = training_.momentum;
  // The newest term's weight in a running average that is corrected for having started at zero.
  const auto newest = [&](double decay) { return (1 - decay) / (1 - std::pow(decay, updates)); };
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
    thetas.coordinates[k] += learning_rate * moves_.coordinates[k];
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
  for (std::size_t e = 0; e < fisher_.coordinates.size(); ++e) {
    double& average = fisher_.coordinates[e];
    average += weight * (std::exchange(batch_fisher_.coordinates[e], 0) - average);
  }
  const std::size_t count = forces.size();
  const std::size_t size = forces.dimension();
  std::vector<double> metric(size * size);
  std::vector<double> f(size);
  for (std::size_t k = 0; k < count; ++k) {
    const double* fisher = &fisher_.coordinates[k];
    if (size == 2) {  // by Cramer's rule, which is many times faster
      const double a = fisher[0] + training_.damping;
      const double c = fisher[3 * count] + training_.damping;
      const double factor = alpha / (a * c - fisher[count] * fisher[count]);
      const double* force = &forces.coordinates[k];
      moves_.coordinates[k] = factor * (c * force[0] - fisher[count] * force[count]);
      moves_.coordinates[count + k] = factor * (a * force[count] - fisher[count] * force[0]);
      continue;
    }
    fisher_.load(k, metric);
    for (std::size_t d = 0; d < size; ++d) metric[d * size + d] += training_.damping;
    factor_cholesky(size, metric);
    forces.load(k, f);
    solve_cholesky(metric, f);
    for (double& entry : f) entry *= alpha;
    moves_.store(k, f);
  }
}

}  // namespace mirrorflow
