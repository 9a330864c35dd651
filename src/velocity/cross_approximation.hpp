// Cross approximation: σ(x, θ) ≈ σ(x, Θ) σ(X, Θ)⁻¹ σ(X, θ) for a few chosen inputs X and
// parameters Θ. It interpolates in x and in θ at once, with σ itself as the basis.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/device_array.hpp"
#include "core/point.hpp"
#include "mirrorflow/model.hpp"
#include "model/data.hpp"

namespace mirrorflow {

class Communicator;

struct CrossApproximation {
  std::vector<double> inputs;  ///< X, one after the other
  Points thetas;               ///< Θ
};

/// The matrix A = σ(X, Θ) of a cross approximation. It is badly conditioned, but elimination is
/// backward stable, and the large errors lie in combinations of units that cancel.
class CrossMatrix {
 public:
  CrossMatrix(const Unit& unit, const CrossApproximation& cross);

  /// A⁻ᵀ times each of some vectors, which follow each other.
  std::vector<double> solve_transposed(std::span<const double> vectors) const;

 private:
  struct Factors;
  std::shared_ptr<const Factors> factors_;
};

/// At most about `most` of the examples, spread over the region that all of them cover. Each has
/// the weight of those around it.
Samples representatives(const Samples& samples, std::size_t most);

/// Gaussian elimination with rook pivoting on the matrix √w σ(candidates, probes), of which it
/// evaluates only the rows and columns that it visits.
class CrossSearch {
 public:
  CrossSearch(const Unit& unit, Samples candidates, Points probes, std::size_t highest_rank);

  /// Adds pivots until what remains is below `threshold` times the largest entry.
  /// False if that takes more than the highest rank.
  bool refine(double threshold);

  /// The root's. All ranks call it.
  CrossApproximation cross(const Communicator& ranks) const;

 private:
  std::vector<double> remaining_row(std::size_t candidate) const;
  std::vector<double> remaining_column(std::size_t probe) const;

  const Unit& unit_;
  Samples candidates_;
  Points probes_;
  std::size_t highest_rank_;
  DeviceArray rows_;     // of the factors: rank × probes
  DeviceArray columns_;  // rank × candidates
  std::vector<std::size_t> pivot_candidates_;
  std::vector<std::size_t> pivot_probes_;
  std::size_t starts_ = 0;
  double largest_ = 0;
};

}  // namespace mirrorflow
