#include "points/normal_sample.hpp"

#include <algorithm>
#include <cmath>

#include "core/sobol.hpp"
#include "model/distributions.hpp"
#include "points/start_proposal.hpp"

namespace mirrorflow {
namespace {

/// Of the points that a component has got, weighted, about its true mean.
struct Sums {
  double count = 0;
  double weight = 0;
  std::vector<double> offsets;
  std::vector<double> squares;
};

}  // namespace

NormalSample::NormalSample(const InitialDensity& start, double widening)
    : owned_(start.components()), widening_(widening) {
  const auto add = [&](double weight, const InitialDensity& density) {
    const std::optional<Gaussian> normal = density.gaussian();
    if (!normal || weight == 0) return;
    Component& added = components_.emplace_back(Component{weight, &density, normal->mean});
    for (std::size_t d = 0, size = added.mean.size(); d < size; ++d)
      added.variances.push_back(normal->covariance[d * size + d]);
  };
  add(1, start);
  for (const auto& [weight, density] : owned_) add(weight, *density);
}

/// Every rank goes through the whole sequence, so that the sums do not depend on the ranks.
NormalSample::Drawn NormalSample::operator()(std::uint64_t seed, int scrambling, std::size_t size,
                                             const Communicator& ranks) const {
  const std::size_t parameters = components_.front().mean.size();
  std::vector<double> shares;
  shares.reserve(components_.size());
  for (const Component& each : components_)
    shares.push_back(std::max(each.weight, least_share(components_.size())));
  const Chooser component_at(shares);
  std::vector<Sums> sums(components_.size(),
                         {0, 0, std::vector<double>(parameters), std::vector<double>(parameters)});

  const auto [first, last] = ranks.share(size);
  Drawn drawn{Points(last - first, static_cast<int>(parameters)), {}};
  std::vector<std::size_t> chosen;
  const std::size_t skipped = components_.size() > 1 ? 1 : 0;
  std::vector<double> uniforms(parameters + skipped);
  const Uniforms of_point = Uniforms(uniforms).subspan(skipped);
  std::vector<double> point(parameters);
  ScrambledSobol sequence(uniforms.size(), seed, scrambling);
  for (std::size_t k = 0; k < size; ++k) {
    sequence.next(uniforms);
    const std::size_t c = component_at(uniforms[0]);
    components_[c].density->transform(of_point, point);
    double weight = 1;
    for (std::size_t d = 0; d < parameters && widening_ != 1; ++d)
      weight *=
          std::exp((1 - widening_ * widening_) * std::pow(normal_quantile(of_point[d]), 2) / 2);
    ++sums[c].count;
    sums[c].weight += weight;
    for (std::size_t d = 0; d < parameters; ++d) {
      point[d] = widening_ * (point[d] - components_[c].mean[d]);
      sums[c].offsets[d] += weight * point[d];
      sums[c].squares[d] += weight * point[d] * point[d];
    }
    if (k < first || k >= last) continue;
    drawn.thetas.store(k - first, point);
    drawn.masses.push_back(weight);
    chosen.push_back(c);
  }

  double total = 0;
  for (std::size_t c = 0; c < sums.size(); ++c)
    total += sums[c].count > 0 ? components_[c].weight : 0;
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    const Component& component = components_[chosen[k]];
    const Sums& found = sums[chosen[k]];
    drawn.masses[k] *= component.weight / total / found.weight;
    drawn.thetas.load(k, point);
    for (std::size_t d = 0; d < parameters; ++d) {
      const double offset = found.offsets[d] / found.weight;
      const double variance = found.squares[d] / found.weight - offset * offset;
      if (found.count >= 4 && variance > 0)
        point[d] = (point[d] - offset) * std::sqrt(component.variances[d] / variance);
      point[d] += component.mean[d];
    }
    drawn.thetas.store(k, point);
  }
  return drawn;
}

}  // namespace mirrorflow
