// Starts that an earlier run has left: the masses of its cells, or its weighted points.
#pragma once

#include <vector>

#include "core/block.hpp"
#include "model/distributions.hpp"

namespace mirrorflow {

struct MeshMasses {
  bool mirror = false;  ///< whether the edges are in ω
  GridLines edges;
  std::vector<double> masses;  ///< row by row
};

/// In each cell it is the product of a linear function of each mesh coordinate. That keeps the
/// cell's mass, is of second order, and is nowhere negative.
class StoredDensity final : public InitialDensity {
 public:
  /// `potential` is the earlier run's. Only a mirror mesh needs one.
  StoredDensity(MeshMasses cells, std::shared_ptr<const Potential> potential);

  void evaluate(const Points& thetas, std::span<double> densities) const override;
  std::optional<Region> support(double tail) const override;
  bool draw(Uniforms uniforms, Vector theta) const override;
  const StoredDensity* stored_density() const override { return this; }

  /// The point's coordinates in the earlier mesh. NaN outside that run's domain.
  Point coordinates_of(const Point& theta) const;
  /// The exact masses of the boxes between the edges, which are in those coordinates, row by row.
  std::vector<double> masses_between(const GridLines& edges) const;

 private:
  int dimension() const { return static_cast<int>(cells_.edges.size()); }
  double mass(const Index& cell) const { return cells_.masses[all_.place(cell)]; }
  double width(int d, std::size_t k) const { return cells_.edges[d][k + 1] - cells_.edges[d][k]; }
  double tilt(const Index& cell, int d) const;
  Point theta_of(const Point& point) const;
  std::vector<double> running_sums(int d) const;

  MeshMasses cells_;
  std::shared_ptr<const Potential> potential_;
  Block all_;
  GridLines marginals_;             // the mass below each edge
  mutable GridLines conditionals_;  // the `running_sums`, made for the first draw
};

struct WeightedSets {
  Points thetas;                        ///< one set after the other
  std::vector<double> weights;          ///< of all the sets together, they add up to 1
  std::vector<double> log_densities{};  ///< in θ; empty if the points carry none
  std::size_t sets = 1;                 ///< of equal size
  /// Whether they stand for a mean-field limit, and are not the units of a training.
  bool of_limit = false;

  std::size_t size() const { return weights.size(); }
};

/// A draw is one of the points. The characteristics carry those of a limit on as they are.
class StoredPoints final : public InitialDensity {
 public:
  explicit StoredPoints(WeightedSets points);

  /// Throws InputError, since the density is known only at the points.
  void evaluate(const Points& thetas, std::span<double> densities) const override;
  bool smooth() const override { return false; }
  std::optional<Region> support(double tail) const override;
  bool draw(Uniforms uniforms, Vector theta) const override;
  bool has_density() const override { return points_.of_limit && !points_.log_densities.empty(); }
  std::optional<std::vector<double>> point() const override;
  const WeightedSets* stored_points() const override { return &points_; }

 private:
  WeightedSets points_;
  Chooser chooser_;
};

}  // namespace mirrorflow
