#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/point.hpp"
#include "model/data.hpp"

namespace mirrorflow {

class Formula;
class StoredDensity;
struct WeightedSets;

struct Gaussian {
  std::vector<double> mean;
  std::vector<double> covariance;  ///< row by row
};

constexpr std::size_t uniforms_for_start(std::size_t parameters) {
  return parameters + parameters % 2 + 1;
}

/// The density in θ at time zero.
class InitialDensity {
 public:
  virtual ~InitialDensity() = default;

  virtual void evaluate(const Points& thetas, std::span<double> densities) const = 0;

  /// The same in logarithms, which neither overflow nor vanish with many parameters.
  virtual void evaluate_log(const Points& thetas, std::span<double> logarithms) const;

  /// Whether it integrates to 1 over all θ. A formula need not.
  virtual bool normalised() const { return true; }

  /// False if it may jump, so that a cell's average takes more points.
  virtual bool smooth() const { return true; }

  /// A box that holds all but `tail` of the mass. A formula has none.
  virtual std::optional<Region> support(double tail) const = 0;

  // These two make a θ from `uniforms_for_start` uniform numbers. A formula has no sampler of its
  // own, and returns false.

  virtual bool draw(Uniforms uniforms, std::span<double> theta) const = 0;
  /// By quantile functions, which keep an even set of uniform numbers even. The first numbers
  /// matter most.
  virtual bool transform(Uniforms uniforms, std::span<double> theta) const {
    return draw(uniforms, theta);
  }

  /// Its parameters, if it is one Gaussian.
  virtual std::optional<Gaussian> gaussian() const { return std::nullopt; }

  using Components = std::vector<std::pair<double, std::shared_ptr<const InitialDensity>>>;
  /// If it is a mixture of several Gaussians, each with its weight.
  virtual Components components() const { return {}; }

  /// False if its mass lies at single points, so that it has no entropy.
  virtual bool has_density() const { return true; }
  /// The θ at which all its mass lies, if it is a point.
  virtual std::optional<std::vector<double>> point() const { return std::nullopt; }

  // What it was made from. Each is null for a start of another type.
  virtual const Formula* formula() const { return nullptr; }
  virtual const WeightedSets* stored_points() const { return nullptr; }
  virtual const StoredDensity* stored_density() const { return nullptr; }

  /// The start as it was given, before it was wrapped around the periodic axes.
  virtual const InitialDensity& unwrapped() const { return *this; }
  /// The whole periods by which the box can be moved to meet that, in a mesh of these dimensions.
  virtual Points shifts(int dimension) const { return Points(1, dimension); }
};

}  // namespace mirrorflow
