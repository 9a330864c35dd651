#pragma once

#include <optional>
#include <span>

#include "core/point.hpp"
#include "model/data.hpp"

namespace mirrorflow {

struct Gaussian {
  Point mean;
  std::array<double, 4> covariance;  ///< row by row
};

/// The density in θ at time zero.
class InitialDensity {
 public:
  virtual ~InitialDensity() = default;

  virtual void evaluate(const Points& thetas, std::span<double> densities) const = 0;

  /// Whether it integrates to 1 over the plane. A formula need not.
  virtual bool normalised() const { return true; }

  /// False if it may jump, so that a cell's average takes more points.
  virtual bool smooth() const { return true; }

  /// A box that holds all but `tail` of the mass. A formula has none.
  virtual std::optional<Region> support(double tail) const = 0;

  /// A random θ. A formula has no sampler of its own.
  virtual std::optional<Point> draw(const Uniforms& uniforms) const = 0;

  /// Its parameters, if it is one Gaussian.
  virtual std::optional<Gaussian> gaussian() const { return std::nullopt; }
};

}  // namespace mirrorflow
