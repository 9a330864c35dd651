#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "formula/broken_line.hpp"
#include "formula/jet.hpp"

namespace mirrorflow {

/// A slow function of one variable as piecewise polynomials, which give it with two derivatives.
///
/// The leading bits of a double name its piece: there are 32 to each octave. So the pieces shrink
/// towards zero, and serve a power as well as an analytic function. A piece is fitted when it is
/// first used, and checked against the function. One that fails, as at a kink, is not used.
class Piecewise {
 public:
  using Exact = std::function<Jet<long double>(long double)>;

  /// Errors below `negligible` pass even where the function is as small.
  Piecewise(Exact exact, int degree, double negligible);

  Jet<double> operator()(double x) const;
  void slopes(std::size_t n, const double* x, double* result) const;
  void curvatures(std::size_t n, const double* x, double* result) const;

  /// The same function, if it is known to be continuous and piecewise linear.
  std::optional<BrokenLine> line;

  // The rest is for the vector kernel in piecewise-inl.hpp.

  static constexpr int dropped_bits = 47;
  /// The pieces of one sign cover the sizes from 2⁻⁶⁴ to 2⁶⁴.
  static constexpr std::int64_t first_piece = (1023 - 64) << (52 - dropped_bits);
  static constexpr std::int64_t pieces = 128 << (52 - dropped_bits);

  int degree() const { return degree_; }
  /// For each piece, degree + 1 coefficients in x less its middle. They are NaN unless it is
  /// fitted. Positive x come first, then negative x, and then one piece for all other numbers.
  const double* coefficients() const { return coefficients_.data(); }
  /// Fits the piece of x if that has not been tried, and says whether it can be used.
  bool prepare(double x) const;
  Jet<double> exact(double x) const;

 private:
  void fit(double x) const;

  Exact exact_;
  int degree_;
  double negligible_;
  Jet<double> at_zero_;
  mutable std::vector<double> coefficients_;
  mutable std::vector<bool> tried_;
};

}  // namespace mirrorflow
