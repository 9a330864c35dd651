// The search of a start by formula for peaks that are narrower than a cell.
#pragma once

#include <optional>

#include "mesh/mesh.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

/// A start by formula, less what stands out from its surroundings in peaks narrower than a cell.
class WithoutNarrowPeaks final : public InitialDensity {
 public:
  /// Keeps a reference to the start.
  WithoutNarrowPeaks(const InitialDensity& start, const Chart& chart);

  void evaluate(const Points& thetas, std::span<double> densities) const override;
  bool normalised() const override { return false; }
  bool smooth() const override { return start_.smooth(); }
  std::optional<Region> support(double /*tail*/) const override { return std::nullopt; }
  bool draw(Uniforms /*uniforms*/, Vector /*theta*/) const override { return false; }

  /// Adds what has been left out to this rank's masses.
  void deposit_peaks(const Mesh& mesh, CellArray& masses) const;

 private:
  struct Patch {
    Region box;
    int thinnest;  // the axis along which it spans the fewest cells
  };
  const InitialDensity& start_;
  std::vector<Patch> patches_;  // no two overlap
};

/// Whether a formula's averages over the cells are empty, or gathered in a few slabs along some
/// direction. All ranks call it.
bool may_hide_spikes(const Mesh& mesh, const CellArray& masses);
/// Looks for a formula's mass on a fine grid, and closes in on each patch of it. Empty if there is
/// none, or too many.
std::optional<CellArray> deposited_spikes(const InitialDensity& initial, const Mesh& mesh);

}  // namespace mirrorflow
