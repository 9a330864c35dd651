#include "model/distributions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace mirrorflow {

Normal::Normal(const Section& section, std::size_t size) {
  section.either({"std"}, {"covariance"});
  moments_.mean = section.point("mean", 0, size);
  auto& covariance = moments_.covariance;
  if (section.has("covariance")) {
    covariance = section.positive_definite("covariance", size);
    diagonal_[0] = std::sqrt(covariance[0]);
    below_ = covariance[2] / diagonal_[0];
    diagonal_[1] = std::sqrt(covariance[3] - below_ * below_);
  } else {
    diagonal_ = section.point("std", 1, size);
    for (std::size_t d = 0; d < size; ++d) {
      section.require(diagonal_[d] > 0, "std", "positive");
      covariance[3 * d] = diagonal_[d] * diagonal_[d];
      section.require(std::isnormal(covariance[3 * d]), "std", "between 1e-150 and 1e150");
    }
  }
  for (std::size_t d = 0; d < size; ++d) inverse_diagonal_[d] = 1 / diagonal_[d];
}

Point Normal::from_standard(const Point& z) const {
  return {moments_.mean[0] + diagonal_[0] * z[0],
          moments_.mean[1] + below_ * z[0] + diagonal_[1] * z[1]};
}

double Normal::peak() const { return 1 / (2 * std::numbers::pi * diagonal_[0] * diagonal_[1]); }

Point Normal::draw(double first, double second) const {
  const double radius = std::sqrt(-2 * std::log(first));
  const double angle = 2 * std::numbers::pi * second;
  return from_standard({radius * std::cos(angle), radius * std::sin(angle)});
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

Uniforms evenly_spread(std::size_t k) {
  Uniforms uniforms{2, 3, 5, 7};
  for (double& u : uniforms) u = std::fmod(static_cast<double>(k + 1) * std::sqrt(u), 1.0);
  return uniforms;
}

std::vector<double> read_weights(const Section& mixture, const std::vector<Section>& components) {
  std::vector<double> weights;
  weights.reserve(components.size());
  for (const Section& component : components) {
    weights.push_back(component.non_negative("weight", 1));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isnormal(total)) {
    mixture.fail("components", "must have weights with a positive, finite sum");
  }
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace mirrorflow
