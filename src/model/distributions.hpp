// The distributions from which both data and starts are made.
#pragma once

#include <functional>
#include <vector>

#include "core/section.hpp"
#include "mirrorflow/model.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

/// The uniform numbers that `standard_normals` takes for `size` normal ones.
constexpr std::size_t uniforms_for_normals(std::size_t size) { return size + size % 2; }

/// By the method of Box and Muller (1958).
void standard_normals(Uniforms uniforms, Vector normals);

/// log(exp(a) + exp(b)).
double log_sum(double a, double b);

/// A normal distribution: mean + L z with z standard and L lower triangular.
class Normal {
 public:
  /// From the keys `mean` (default 0), and `std` (default 1) or `covariance`.
  Normal(const Section& section, std::size_t size);

  std::size_t size() const { return mean_.size(); }
  Gaussian moments() const;
  double mean(std::size_t d) const { return mean_[d]; }
  double variance(std::size_t d) const;

  /// Replaces z by mean + L z.
  void from_standard(Vector z) const;
  /// −‖z‖²/2 at `exponents.size()` of the points, from `first` on.
  void exponents(const Points& points, std::size_t first, Vector exponents) const;
  /// The density at the mean, which may overflow in many dimensions, and its logarithm.
  double peak() const;
  double log_peak() const;

 private:
  std::vector<double> mean_;
  std::vector<double> diagonal_;    // of L
  std::vector<double> factor_;      // all of L, or empty if it is diagonal
  std::vector<double> covariance_;  // likewise
};

/// Chooses an index with probability in proportion to its weight.
class Chooser {
 public:
  explicit Chooser(const std::vector<double>& weights);
  std::size_t operator()(double uniform) const;

 private:
  std::size_t count_;
  std::vector<double> cumulative_;  ///< empty if the weights are equal
};

/// The multiples of the primes' square roots, modulo 1. They fill the unit cube more evenly than
/// random points do (Kronecker's sequence).
class KroneckerSequence {
 public:
  explicit KroneckerSequence(std::size_t dimension);
  std::vector<double> operator()(std::size_t k) const;

 private:
  std::vector<double> roots_;
};

/// `count` equally weighted examples. `fill` gets each one's number, and sets its uniform numbers.
Samples drawn_sample(const DataSource& data, std::size_t count,
                     const std::function<void(std::size_t, Vector)>& fill);

/// The same, drawn at the points of Kronecker's sequence.
Samples even_sample(const DataSource& data, std::size_t count);

/// The `weight` (default 1) of each of a mixture's components, normalised.
std::vector<double> read_weights(const Section& mixture, const std::vector<Section>& components);

}  // namespace mirrorflow
