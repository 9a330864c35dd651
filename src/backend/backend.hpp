// The sums over points and rows, which are most of the work of moving points. A row is an example
// of the data, or a point's partner in an interaction.
#pragma once

#include <memory>
#include <span>

#include "backend/cost.hpp"
#include "backend/curvature.hpp"
#include "model/data.hpp"
#include "model/units.hpp"

namespace mirrorflow {

/// Sums of one unit σ(x, θ) over this rank's points, for one block of rows after the other. It
/// never communicates: between `predict` and `pull_back`, the caller adds up the predictions of all
/// ranks. The points' arrays are on its device, and those of the rows on the CPU. A card keeps a
/// copy of each block of rows that it has seen, so those must not change.
class Backend {
 public:
  virtual ~Backend() = default;

  /// The most rows in a block. Blocks that are not to be pulled back may be larger.
  virtual std::size_t block_rows(bool /*keep*/) const { return std::size_t{1} << 40; }

  /// Begins the sums, and keeps references to its arguments until they end. Without masses nothing
  /// is predicted. `curvature` may be null.
  void start(const Points& thetas, std::span<const double> masses, Curvature* curvature) {
    thetas_ = &thetas;
    masses_ = masses;
    curvature_ = curvature;
    prepare();
  }
  /// Sets Σ mass · σ(x, θ) for each row of a block and each output. With `keep`, `pull_back` may
  /// follow.
  virtual void predict(Inputs block, std::span<double> sums, bool keep) = 0;
  /// Adds −∇Φ and the curvature, for Φ = Σ coefficient · σ(x, ·) over the last block's rows and
  /// outputs. Either may wait for `finish`.
  virtual void pull_back(std::span<const double> coefficients, Points& velocities) = 0;
  virtual void finish(Points& /*velocities*/) {}

  /// If the sums go through nodes that the ranks share, the caller adds up the first of these after
  /// `start`, and the second before `finish`.
  virtual std::span<double> node_masses() { return {}; }
  virtual std::span<double> node_velocities() { return {}; }

  /// Of the sums from `start` to `finish`.
  Cost cost;

 protected:
  /// Called by `start`, once these three are set.
  virtual void prepare() {}

  const Points* thetas_ = nullptr;
  std::span<const double> masses_;
  Curvature* curvature_ = nullptr;
};

/// The usual size of some sums, for which a back end is chosen.
struct Workload {
  std::size_t rows;
  std::size_t points;  ///< of all the ranks
  Device device{};
  bool single = false;  ///< allows single precision
  int ranks = 1;
};

/// The quickest that takes the sums term by term, or as exactly. It keeps a reference to the unit.
/// On a card, the unit must be one that `suits_card`.
std::unique_ptr<Backend> backend_for(const Unit& unit, const Workload& workload);

/// Whether the unit is built in, and has no formula.
bool suits_card(const Unit& unit);

/// The CUDA library's own back end.
struct CardBackend {
  static constexpr const char* symbol = "mirrorflow_card_backend";
  std::unique_ptr<Backend> (*make)(const UnitForm& form, const Workload& workload);
};

}  // namespace mirrorflow
