// The sums over points and rows of data, which are most of the work of moving points.
#pragma once

#include <memory>
#include <span>

#include "backend/curvature.hpp"
#include "model/data.hpp"
#include "model/units.hpp"

namespace mirrorflow {

/// Sums of one unit σ(x, θ) over some points, for a block of rows at a time. It knows nothing of
/// ranks: between `predict` and `pull_back`, the caller adds up the predictions of all of them.
/// The points' arrays are on its device, and those of the rows on the CPU. A card keeps a copy of
/// each block of rows that it has seen, so those must not change.
class Backend {
 public:
  virtual ~Backend() = default;

  /// The most rows in a block. Blocks that are not to be pulled back may be larger.
  virtual std::size_t block_rows(bool /*keep*/) const { return std::size_t{1} << 40; }

  /// Begins the sums, and keeps references to its arguments until they end. Without masses nothing
  /// is predicted. `curvature` may be null.
  virtual void start(const Points& thetas, std::span<const double> masses,
                     Curvature* curvature) = 0;
  /// Sets Σ mass · σ(x, θ) for each row of a block and each output. With `keep`, `pull_back` may
  /// follow.
  virtual void predict(Inputs block, std::span<double> sums, bool keep) = 0;
  /// Adds −∇Φ and the curvature, for Φ = Σ coefficient · σ(x, ·) over the last block's rows and
  /// outputs. Either may wait for `finish`.
  virtual void pull_back(std::span<const double> coefficients, Points& velocities) = 0;
  virtual void finish(Points& /*velocities*/) {}
};

/// The quickest for the unit, and for about so many rows and points. It keeps a reference to the
/// unit. `single` allows single precision. On a card, the unit must be one that `suits_card`.
std::unique_ptr<Backend> backend_for(const Unit& unit, std::size_t rows, std::size_t points,
                                     Device device, bool single = false);

/// Whether the unit is built in, and has no formula.
bool suits_card(const Unit& unit);

/// The CUDA library's own back end.
struct CardBackend {
  static constexpr const char* symbol = "mirrorflow_card_backend";
  std::unique_ptr<Backend> (*make)(const UnitForm& form, std::size_t points, bool single);
};

}  // namespace mirrorflow
