// The fields on which the velocity's approximations are tried before a run.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "field/coupling.hpp"
#include "mesh/mesh.hpp"

namespace mirrorflow {

/// A few ensembles that stand for the densities of a run: the start, lumped into some hundreds of
/// units, and single units around it, whose predictions are rougher than any mixture's.
struct Trials {
  static constexpr std::size_t count = 4;

  Trials(const Mesh& mesh, const Plane& masses);

  /// The coefficients with which a coupling responds to each ensemble, one set after the other.
  std::vector<double> coefficients(Coupling& coupling) const;

  Points thetas;
  std::vector<double> weights;  ///< count × thetas
};

/// ∇Φ for each trial's coefficients: trials × coordinates × points.
std::vector<double> trial_slopes(const Coupling& coupling, std::span<const double> coefficients,
                                 const Points& thetas);

/// The largest magnitude in each of `sets` equal parts, but no less than 1 % of the largest of all,
/// so that a field which vanishes by symmetry is not resolved down to its rounding errors.
std::vector<double> scales_of(std::span<const double> fields, std::size_t sets);

/// The largest difference over the trials, each relative to its own scale. NaN gives infinity.
double relative_error(std::span<const double> approximate, std::span<const double> exact);

/// The θ of well spread points in the box, crowded toward its sides as interpolation needs, with
/// the corners among them. Each `series` gives other points.
Points spread_points(const Chart& chart, std::size_t count, int series);

}  // namespace mirrorflow
