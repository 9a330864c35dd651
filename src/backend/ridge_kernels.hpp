// The loops of `RidgeSums`, for `float` and `double`. They work on tiles: matrices that are stored
// by rows, and whose columns are as many points as two vector registers hold.
#pragma once

#include <cstddef>
#include <span>

#include "core/dense.hpp"
#include "model/units.hpp"

namespace mirrorflow {

/// What is kept of some rows of data at a tile's points: f, and then f′ and f″ if they do not
/// follow from it.
constexpr int planes_of(Activation f) {
  return f == Activation::erf || f == Activation::softplus || f == Activation::formula ? 3 : 1;
}
constexpr bool is_curved(Activation f) { return f != Activation::relu && f != Activation::linear; }

/// The left factor of a product.
template <class Real>
struct Strided {
  const Real* first;
  std::ptrdiff_t down;    ///< from one row to the next
  std::ptrdiff_t across;  ///< from one column to the next

  Strided transposed() const { return {first, across, down}; }
};

template <class Real>
struct RidgeKernels {
  /// `predict` reads a tile's rows in groups of so many.
  static constexpr int row_group = 4;

  /// The second pass over a tile. B = Σ coefficient · amplitude, over the outputs.
  struct Derivatives {
    int rows;
    const Real* planes;
    std::size_t plane;  ///< the distance from one to the next
    /// With one output, B is made from these two. Otherwise they are null.
    const Real* coefficients;
    const Real* amplitudes;
    Real* pulls;           ///< gets B f′, and for several outputs comes in as B
    Real* amplitude_sums;  ///< with one output, Σ coefficient · f is added
    /// Unless it is null, Σ (bend weight · B f″ + slope weight · f′) is added.
    Real* traces;
    const Real* bend_weights;
    const Real* slope_weights;
    /// Unless they are null, they get B f″ and f′.
    Real* bends;
    Real* slopes;
  };

  int width;  ///< of a tile

  /// Rounds `count` numbers.
  void (*convert)(std::size_t count, const double* from, Real* to);
  /// Copies `count` numbers to one row of as many tiles as they fill, which are `stride` apart, and
  /// pads the last with zeros.
  void (*to_tiles)(std::size_t count, const double* from, Real* row, std::size_t stride);
  /// Adds `factor` times such a row to an array.
  void (*from_tiles)(std::size_t count, double factor, const Real* row, std::size_t stride,
                     double* sums);
  /// The tile C (m rows) = or += A (m × k) times the tile B. Meanwhile it fetches `upcoming` into
  /// the cache.
  void (*multiply)(int m, int k, Strided<Real> a, const Real* b, Real* c, Write write,
                   std::span<const Real> upcoming);
  /// Turns the `count` numbers w·x + b of the first plane into the planes, or into f alone if
  /// `plane` is zero.
  void (*activate)(const UnitForm& form, int count, Real* planes, std::size_t plane);
  /// Adds Σ weight · f over the points of some tiles, for each row and output. The tiles of f are
  /// `stride` apart, and those of the weights have a row for each output.
  void (*predict)(int rows, int outputs, int tiles, const Real* values, std::size_t stride,
                  const Real* weights, double* sums);
  void (*differentiate)(Activation f, const Derivatives& tile);
  /// Adds `factor` · Σ α (α B f″ + 2 β f′) over the rows, for the tiles α, β, B f″ and f′.
  void (*add_traces)(int rows, Real factor, const Real* along_w, const Real* along_a,
                     const Real* bends, const Real* slopes, Real* traces);
};

/// Those for this processor.
template <class Real>
RidgeKernels<Real> ridge_kernels();
template <>
RidgeKernels<float> ridge_kernels();
template <>
RidgeKernels<double> ridge_kernels();

}  // namespace mirrorflow
