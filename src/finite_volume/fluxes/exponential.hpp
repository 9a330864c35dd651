#pragma once

#include <span>
#include <utility>

#include "finite_volume/fluxes/fitted_fluxes.hpp"

namespace mirrorflow {

/// Solves w′ = L w + Σ gⱼ (s/h)ʲ / j! from w = 0, where L is the rate of some fluxes, by the
/// Chebyshev series of the exponential (Tal-Ezer and Kosloff 1984). With the spectral radius λ and
/// z = λt/2,
///
///     exp(tL) = Σ′ 2 exp(−z) Iₖ(z) Tₖ(1 + 2L/λ).
///
/// The terms that it needs go as √z. Under a strong drift the Tₖ grow, so the series goes on until
/// the terms themselves are small. All ranks call it.
class Exponential {
 public:
  explicit Exponential(const Mesh& mesh);

  struct Equation {
    const FittedFluxes& fluxes;
    double radius;
    double step;                                ///< h
    std::span<const CellArray* const> forcing;  ///< at most three
  };
  /// w at `time`, within `tolerance` of its own size. False if the terms grow so far that their sum
  /// would be lost in rounding, which a shorter time cures.
  bool solve(const Equation& equation, double time, double tolerance, CellArray& result);

  /// About how many terms that takes.
  static double terms(double radius_times_time, double tolerance);
  /// How many it has taken since the last call.
  long take_count() { return std::exchange(count_, 0); }

 private:
  const Mesh& mesh_;
  CellArray current_;
  CellArray previous_;
  long count_ = 0;
};

}  // namespace mirrorflow
