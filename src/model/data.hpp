#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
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

/// Numbers that copies share until one is edited, since a table may fill much of the memory.
class SharedNumbers {
 public:
  SharedNumbers(std::vector<double> numbers = {})
      : numbers_(std::make_shared<std::vector<double>>(std::move(numbers))) {}

  const double* begin() const { return numbers_ ? numbers_->data() : nullptr; }
  const double* end() const { return begin() + size(); }
  const double* data() const { return begin(); }
  std::size_t size() const { return numbers_ ? numbers_->size() : 0; }
  const double& operator[](std::size_t k) const { return begin()[k]; }
  bool operator==(const SharedNumbers& other) const { return std::ranges::equal(*this, other); }

  std::vector<double>& edit() {
    if (numbers_.use_count() != 1) *this = std::vector(begin(), end());
    return *numbers_;
  }

 private:
  std::shared_ptr<std::vector<double>> numbers_;
};

/// Weighted examples. The weights are positive and add up to 1.
struct Samples {
  std::size_t inputs = 0;
  SharedNumbers coordinates;   ///< example by example
  std::vector<double> labels;  ///< likewise, with one for each output, as predictions are
  std::vector<double> weights;

  std::size_t size() const { return weights.size(); }
  std::size_t outputs() const { return weights.empty() ? 1 : labels.size() / size(); }
  Inputs xs() const { return {inputs, coordinates}; }
  Input x(std::size_t q) const { return xs()[q]; }
  std::span<const double> y(std::size_t q) const {
    return std::span(labels).subspan(q * outputs(), outputs());
  }
};

/// What the entries of a label, and of a prediction, stand for.
struct Outputs {
  std::vector<std::string> names{};  ///< of the classes or the labels, if there are several
  bool classes = false;
  /// Of each label in its file. Empty unless the labels were standardised.
  std::vector<double> means{};
  std::vector<double> deviations{};

  std::size_t size() const { return std::max<std::size_t>(names.size(), 1); }
  /// `stem`, or for several outputs `stem`_NAME.
  std::string column(const std::string& stem, std::size_t k) const {
    return names.empty() ? stem : stem + '_' + names[k];
  }
  /// Labels or predictions, row by row.
  std::vector<double> in_file_units(std::vector<double> rows) const {
    for (std::size_t e = 0; e < rows.size() && !means.empty(); ++e)
      rows[e] = means[e % size()] + deviations[e % size()] * rows[e];
    return rows;
  }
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
  virtual const Outputs& outputs() const = 0;

  /// Whether the examples are a finite table, which `quadrature` returns whatever the order.
  virtual bool finite() const = 0;

  /// For each component of a mixture, a Gauss rule with `order` points along each input. With more
  /// than `most_tensor_inputs` it is a sample of at least 16 order² points, and each `scrambling`
  /// gives an independent one.
  virtual Samples quadrature(int order, int scrambling = 0) const = 0;

  /// How many uniform numbers a draw takes.
  virtual std::size_t uniforms() const = 0;
  /// Fills x and y with a random example.
  virtual void draw(Uniforms uniforms, std::span<double> x, std::span<double> y) const = 0;
};

}  // namespace mirrorflow
