// The fields on which the velocity's approximations are tried before a run.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "mesh/mesh.hpp"
#include "velocity/coupling.hpp"

namespace mirrorflow {

/// A few ensembles that stand for the densities of a run: the start, lumped into some hundreds of
/// units, and single units around it, whose predictions are rougher than any mixture's.
struct TestEnsembles {
  static constexpr std::size_t count = 4;

  TestEnsembles(const Mesh& mesh, const CellArray& masses);
  /// Single units near the sides of the box, where the predictions are roughest of all.
  explicit TestEnsembles(const Chart& chart);

  /// The coefficients with which a coupling responds to each ensemble, one set after the other.
  std::vector<double> coefficients(Coupling& coupling) const;

  Points thetas;
  std::vector<double> weights;  ///< count × thetas
};

/// ∇Φ for each ensemble's coefficients: ensembles × coordinates × points.
std::vector<double> ensemble_slopes(const Coupling& coupling, std::span<const double> coefficients,
                                    const Points& thetas);

/// Some fields at the points, one field after the other. All ranks call it, and each evaluates a
/// share of the points.
std::vector<double> evaluate_in_shares(
    const std::function<std::vector<double>(const Points&)>& fields, const Points& points,
    const Communicator& ranks);

/// The largest magnitude in each of `sets` equal parts, but no less than 1 % of the largest of all,
/// so that a field which vanishes by symmetry is not resolved down to its rounding errors.
std::vector<double> scales_of(std::span<const double> fields, std::size_t sets);

/// The largest difference over the ensembles, each relative to its own scale. NaN gives infinity.
double relative_error(std::span<const double> approximate, std::span<const double> exact);

/// Points that stand for where a run's mass is, with weights that add up to 1.
struct MassSample {
  /// Half of the weight follows the first ensemble, and half is a bell over the box, which a user
  /// draws around the places that the mass will reach.
  MassSample(const Chart& chart, const TestEnsembles& ensembles);

  /// The weighted mean of the difference, relative to the largest speed, for the worst ensemble.
  double error(std::span<const double> approximate, std::span<const double> exact) const;

  Points thetas;
  std::vector<double> weights;
};

/// What every choice is measured with.
struct ErrorProbe {
  const Mesh& mesh;
  TestEnsembles ensembles;
  Points checks;  ///< where errors are measured; no approximation is fitted at them
  double tolerance;

  /// Those of `ensemble_slopes`. All ranks call it.
  std::vector<double> slopes(Coupling& coupling, const Points& thetas) const;
  std::vector<double> slopes(Coupling& coupling) const { return slopes(coupling, checks); }
};

/// The θ of well spread points in the box, crowded toward its sides as interpolation needs, with
/// the corners among them. Each `series` gives other points.
Points spread_points(const Chart& chart, std::size_t count, int series);

}  // namespace mirrorflow
