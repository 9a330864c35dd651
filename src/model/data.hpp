#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace mirrorflow {

/// Weighted examples. The weights are positive and add up to 1.
struct Samples {
  std::size_t inputs = 0;
  std::vector<double> coordinates;  ///< example by example
  std::vector<double> labels;
  std::vector<double> weights;

  std::size_t size() const { return labels.size(); }
  std::span<const double> x(std::size_t q) const { return {&coordinates[q * inputs], inputs}; }
};

/// Independent uniform numbers in (0, 1): all the randomness that one draw may use.
using Uniforms = std::array<double, 4>;

/// The distribution of the examples (x, y).
class DataSource {
 public:
  virtual ~DataSource() = default;

  virtual std::size_t inputs() const = 0;

  /// Whether the examples are a finite table, which `quadrature` returns whatever the order.
  virtual bool finite() const = 0;

  /// A rule with `order` points along each input, for each component of a mixture.
  virtual Samples quadrature(int order) const = 0;

  /// Fills x with a random example, and returns its label.
  virtual double draw(const Uniforms& uniforms, std::span<double> x) const = 0;
};

}  // namespace mirrorflow
