#include "points/normal_sample.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/sobol.hpp"
#include "model/distributions.hpp"
#include "points/start_proposal.hpp"

namespace mirrorflow {

namespace {

/// Takes two or three uniform numbers as polar coordinates, and replaces them by those of the same
/// point's Cartesian ones. The radius is Box and Muller's, so in space the point has a weight. In
/// the plane the point is one of a golden spiral of `size`, which the `shifts` move as a whole.
double from_polar(Vector u, std::size_t size, Uniforms shifts) {
  const bool plane = u.size() == 2;
  const double index = std::floor(u[0] * static_cast<double>(size));
  const double turn = plane ? shifts[1] + index * std::numbers::phi : u[1];
  const double angle = 2 * std::numbers::pi * (turn - std::floor(turn));
  const double radius =
      std::sqrt(-2 * std::log(plane ? (index + shifts[0]) / static_cast<double>(size) : u[2]));
  const double height = plane ? 0 : 2 * u[0] - 1;
  const double across = std::sqrt(1 - height * height);
  const std::array direction{across * std::cos(angle), across * std::sin(angle), height};
  for (std::size_t d = 0; d < u.size(); ++d)
    u[d] = std::min(std::erfc(-radius * direction[d] / std::numbers::sqrt2) / 2, 1 - 0x1p-53);
  return plane ? 1 : radius;
}

/// The middle of the cell, among `size` equal ones, whose digits are those of k reversed. A later
/// run that takes a block of the points then gets evenly spaced ones of the spiral, and not a
/// random choice. The size is a power of 2.
double reversed_fraction(std::size_t k, std::size_t size) {
  std::size_t cell = 0;
  for (std::size_t digit = 1; digit < size; digit *= 2)
    cell = 2 * cell + ((k & digit) != 0 ? 1 : 0);
  return (static_cast<double>(cell) + 0.5) / static_cast<double>(size);
}

}  // namespace

NormalSample::NormalSample(const InitialDensity& start, double widening, bool polar)
    : owned_(start.components()), widening_(widening), polar_(polar) {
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

NormalSample::Drawn NormalSample::operator()(std::uint64_t seed, int scrambling, std::size_t size,
                                             const Communicator& ranks) const {
  const std::size_t parameters = components_.front().mean.size();
  std::vector<double> shares;
  shares.reserve(components_.size());
  for (const Component& each : components_)
    shares.push_back(std::max(each.weight, least_share(components_.size())));
  const Chooser component_at(shares);
  // For each component, about its true mean: the points, their weight, and for each coordinate the
  // weighted offsets and their squares.
  const std::size_t stride = 2 + 2 * parameters;
  std::vector<double> sums(components_.size() * stride);

  const auto [first, last] = ranks.share(size);
  const std::size_t count = last - first;
  Drawn drawn{Points(count, static_cast<int>(parameters)), {}};
  std::vector<std::size_t> chosen;
  const std::size_t skipped = components_.size() > 1 ? 1 : 0;
  std::vector<double> uniforms(parameters + skipped);
  const Uniforms of_point = Uniforms(uniforms).subspan(skipped);
  std::vector<double> point(parameters);
  ScrambledSobol sequence(uniforms.size(), seed, scrambling);
  sequence.skip(first);
  std::vector<double> shifts(uniforms.size());
  if (polar_) ScrambledSobol(uniforms.size(), seed, scrambling).next(shifts);
  for (std::size_t k = 0; k < count; ++k) {
    sequence.next(uniforms);
    const std::size_t c = component_at(uniforms[0]);
    if (polar_ && uniforms.size() == 2 && std::has_single_bit(size))
      uniforms[0] = reversed_fraction(first + k, size);
    double weight = polar_ ? from_polar(Vector(uniforms).subspan(skipped), size,
                                        Uniforms(shifts).subspan(skipped))
                           : 1;
    components_[c].density->transform(of_point, point);
    for (std::size_t d = 0; d < parameters && widening_ != 1; ++d)
      weight *=
          std::exp((1 - widening_ * widening_) * std::pow(normal_quantile(of_point[d]), 2) / 2);
    double* own = &sums[c * stride];
    ++own[0];
    own[1] += weight;
    for (std::size_t d = 0; d < parameters; ++d) {
      point[d] = widening_ * (point[d] - components_[c].mean[d]);
      own[2 + 2 * d] += weight * point[d];
      own[3 + 2 * d] += weight * point[d] * point[d];
    }
    drawn.thetas.store(k, point);
    drawn.masses.push_back(weight);
    chosen.push_back(c);
  }
  ranks.sum(sums);

  double total = 0;
  for (std::size_t c = 0; c < components_.size(); ++c)
    total += sums[c * stride] > 0 ? components_[c].weight : 0;
  for (std::size_t k = 0; k < count; ++k)
    drawn.masses[k] *= components_[chosen[k]].weight / total / sums[chosen[k] * stride + 1];
  for (std::size_t d = 0; d < parameters; ++d) {
    std::vector<double> offsets(components_.size(), 0);
    std::vector<double> stretches(components_.size(), 1);
    for (std::size_t c = 0; c < components_.size(); ++c) {
      const double* own = &sums[c * stride];
      const double offset = own[2 + 2 * d] / own[1];
      const double variance = own[3 + 2 * d] / own[1] - offset * offset;
      if (!(own[0] >= 4 && variance > 0)) continue;
      offsets[c] = offset;
      stretches[c] = std::sqrt(components_[c].variances[d] / variance);
    }
    double* x = drawn.thetas.axis(static_cast<int>(d));
    for (std::size_t k = 0; k < count; ++k)
      x[k] = (x[k] - offsets[chosen[k]]) * stretches[chosen[k]] + components_[chosen[k]].mean[d];
  }
  return drawn;
}

}  // namespace mirrorflow
