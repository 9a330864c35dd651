// Starts that are narrower than a cell. They are taken as many weighted points, each of which is
// shared among the nearest centres (cloud in cell: Hockney and Eastwood 1988, section 5.3).
// That keeps the mass and the mean wherever the start lies. It also widens the start, so the points
// are first drawn toward their mean until the variance is right, as far as that can go.
#pragma once

#include <optional>

#include "mesh/mesh.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

/// Whether θ is in the mesh's box, or has an image there along the periodic axes.
bool lies_on(const Chart& chart, Point theta);

/// For one Gaussian, or a uniform start. False for any other.
bool is_narrow(const InitialDensity& initial, const Chart& chart);
/// This rank's masses of such a start.
CellArray deposited(const InitialDensity& initial, const Mesh& mesh);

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
