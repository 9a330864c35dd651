#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace mirrorflow {

/// One input x of a unit.
using Input = std::span<const double>;

/// A view of many inputs, one after the other.
struct Inputs {
  std::size_t dimension;
  std::span<const double> coordinates;

  std::size_t size() const { return coordinates.size() / dimension; }
  Input operator[](std::size_t q) const { return coordinates.subspan(q * dimension, dimension); }
  Inputs part(std::size_t first, std::size_t count) const {
    return {dimension, coordinates.subspan(first * dimension, count * dimension)};
  }
};

/// Weighted examples. The weights are positive and add up to 1.
struct Samples {
  std::size_t inputs = 0;
  std::vector<double> coordinates;  ///< example by example
  std::vector<double> labels;
  std::vector<double> weights;

  std::size_t size() const { return labels.size(); }
  Inputs xs() const { return {inputs, coordinates}; }
  Input x(std::size_t q) const { return xs()[q]; }
};

/// Independent uniform numbers in (0, 1): all the randomness that one draw may use.
using Uniforms = std::span<const double>;

/// With more inputs than this, a distribution's quadrature is a scrambled Sobol sample.
inline constexpr std::size_t most_tensor_inputs = 3;

/// The distribution of the examples (x, y).
class DataSource {
 public:
  virtual ~DataSource() = default;

  virtual std::size_t inputs() const = 0;

  /// Whether the examples are a finite table, which `quadrature` returns whatever the order.
  virtual bool finite() const = 0;

  /// For each component of a mixture, a Gauss rule with `order` points along each input. With more
  /// than `most_tensor_inputs` it is a sample of at least 16 order² points, and each `scrambling`
  /// gives an independent one.
  virtual Samples quadrature(int order, int scrambling = 0) const = 0;

  /// How many uniform numbers a draw takes.
  virtual std::size_t uniforms() const = 0;
  /// Fills x with a random example, and returns its label.
  virtual double draw(Uniforms uniforms, std::span<double> x) const = 0;
};

}  // namespace mirrorflow
