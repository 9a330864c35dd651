#include "model/distributions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/cholesky.hpp"

namespace mirrorflow {

void standard_normals(Uniforms uniforms, Vector normals) {
  for (std::size_t d = 0; d < normals.size(); d += 2) {
    const double radius = std::sqrt(-2 * std::log(uniforms[d]));
    const double angle = 2 * std::numbers::pi * uniforms[d + 1];
    normals[d] = radius * std::cos(angle);
    if (d + 1 < normals.size()) normals[d + 1] = radius * std::sin(angle);
  }
}

double log_sum(double a, double b) {
  const auto [smaller, larger] = std::minmax(a, b);
  return smaller > larger - 40 ? larger + std::log1p(std::exp(smaller - larger)) : larger;
}

Normal::Normal(const Section& section, std::size_t size) {
  section.either({"std"}, {"covariance"});
  mean_ = section.coordinates("mean", size, 0);
  if (section.has("covariance")) {
    factor_ = covariance_ = section.positive_definite("covariance", size);
    factor_cholesky(size, factor_);
    for (std::size_t d = 0; d < size; ++d) diagonal_.push_back(factor_[d * size + d]);
    return;
  }
  diagonal_ = section.coordinates("std", size, 1);
  const auto [least, most] = std::ranges::minmax(diagonal_);
  section.require(least > 0, "std", "`rule=positive`");
  section.require(std::isnormal(least * least) && std::isnormal(most * most), "std",
                  "between 1e-150 and 1e150");
}

double Normal::variance(std::size_t d) const {
  return covariance_.empty() ? diagonal_[d] * diagonal_[d] : covariance_[d * size() + d];
}

Gaussian Normal::moments() const {
  Gaussian result{mean_, covariance_};
  result.covariance.resize(size() * size());
  for (std::size_t d = 0; d < size(); ++d) result.covariance[d * size() + d] = variance(d);
  return result;
}

void Normal::from_standard(Vector z) const {
  for (std::size_t i = size(); i-- > 0;) {
    double sum = mean_[i];
    for (std::size_t j = 0; j < i && !factor_.empty(); ++j) sum += factor_[i * size() + j] * z[j];
    z[i] = sum + diagonal_[i] * z[i];
  }
}

void Normal::exponents(const Points& points, std::size_t first, Vector exponents) const {
  const std::size_t count = exponents.size();
  std::vector<double> standard(size() * count);
  std::fill(exponents.begin(), exponents.end(), 0.0);
  for (std::size_t i = 0; i < size(); ++i) {
    const double* x = points.axis(static_cast<int>(i)) + first;
    double* z = &standard[i * count];
    for (std::size_t k = 0; k < count; ++k) z[k] = x[k] - mean_[i];
    for (std::size_t j = 0; j < i && !factor_.empty(); ++j) {
      const double entry = factor_[i * size() + j];
      for (std::size_t k = 0; k < count; ++k) z[k] -= entry * standard[j * count + k];
    }
    const double inverse = 1 / diagonal_[i];
    for (std::size_t k = 0; k < count; ++k) {
      z[k] *= inverse;
      exponents[k] -= z[k] * z[k] / 2;
    }
  }
}

double Normal::peak() const {
  double volume = std::pow(2 * std::numbers::pi, static_cast<double>(size()) / 2);
  for (const double deviation : diagonal_) volume *= deviation;
  return 1 / volume;
}

double Normal::log_peak() const {
  double sum = -std::log(2 * std::numbers::pi) * static_cast<double>(size()) / 2;
  for (const double deviation : diagonal_) sum -= std::log(deviation);
  return sum;
}

Chooser::Chooser(const std::vector<double>& weights) : count_(weights.size()) {
  if (std::adjacent_find(weights.begin(), weights.end(), std::not_equal_to{}) == weights.end()) {
    return;
  }
  cumulative_.resize(count_);
  std::partial_sum(weights.begin(), weights.end(), cumulative_.begin());
}

std::size_t Chooser::operator()(double uniform) const {
  if (cumulative_.empty()) return std::min(count_ - 1, static_cast<std::size_t>(uniform * count_));
  return std::lower_bound(cumulative_.begin(), cumulative_.end() - 1,
                          uniform * cumulative_.back()) -
         cumulative_.begin();
}

KroneckerSequence::KroneckerSequence(std::size_t dimension) {
  std::vector<int> primes;
  for (int number = 2; primes.size() < dimension; ++number) {
    if (std::ranges::any_of(primes, [&](int prime) { return number % prime == 0; })) continue;
    primes.push_back(number);
    roots_.push_back(std::sqrt(number));
  }
}

std::vector<double> KroneckerSequence::operator()(std::size_t k) const {
  std::vector<double> uniforms = roots_;
  for (double& u : uniforms) {
    u *= static_cast<double>(k + 1);
    u -= std::floor(u);
  }
  return uniforms;
}

Samples drawn_sample(const DataSource& data, std::size_t count,
                     const std::function<void(std::size_t, Vector)>& fill) {
  const std::size_t inputs = data.inputs();
  const std::size_t outputs = data.outputs().size();
  std::vector<double> xs(count * inputs);
  std::vector<double> ys(count * outputs);
  std::vector<double> uniforms(data.uniforms());
  for (std::size_t q = 0; q < count; ++q) {
    fill(q, uniforms);
    data.draw(uniforms, {&xs[q * inputs], inputs}, {&ys[q * outputs], outputs});
  }
  return {inputs, std::move(xs), std::move(ys), std::vector(count, 1.0 / count)};
}

Samples even_sample(const DataSource& data, std::size_t count) {
  const KroneckerSequence sequence(data.uniforms());
  return drawn_sample(data, count, [&](std::size_t q, Vector uniforms) {
    std::ranges::copy(sequence(q), uniforms.begin());
  });
}

std::vector<double> read_weights(const Section& mixture, const std::vector<Section>& components) {
  std::vector<double> weights;
  weights.reserve(components.size());
  for (const Section& component : components) {
    weights.push_back(component.non_negative("weight", 1));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isnormal(total)) {
    mixture.fail("components", "must have weights with a positive, finite sum, not `sum={}`",
                 total);
  }
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace mirrorflow
