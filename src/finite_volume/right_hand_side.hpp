#pragma once

#include <functional>
#include <vector>

#include "core/phases.hpp"
#include "finite_volume/fluxes/cell_sums.hpp"
#include "finite_volume/fused_step.hpp"
#include "finite_volume/manufactured_source.hpp"
#include "finite_volume/velocity/forecast.hpp"
#include "finite_volume/velocity/mesh_field.hpp"
#include "mesh/geometry.hpp"

namespace mirrorflow {

class RowSums;

/// The upwind discretisation of −div(π v), with the velocity that the masses give. It is never
/// stored: each tile's is added to the masses while it is in the cache. All ranks call every
/// function but the accessors.
class RightHandSide {
 public:
  /// For `needs_slopes` see `MeshField`. `finer`, if it is not null, has the same plan and lends
  /// its tables.
  RightHandSide(const Case& problem, const Mesh& mesh, const Geometry& geometry, FieldPlan plan,
                bool needs_slopes, Phases& phases, const RightHandSide* finer);

  /// Computes the velocity for any masses.
  void set_masses(const CellArray& masses, double time);
  /// The same for the result of the last stage, which that stage has already spread to the nodes.
  void update_velocity(const CellArray& masses, double time) { field_.update(masses, time); }

  /// See `MeshField::couple`.
  double couple(const CellArray& masses, double time, CellArray& potential);

  /// One stage from `masses`, for which the velocity is up to date. It makes one reduction, which
  /// also serves `sums` and the next `update_velocity`. The rate is
  /// infinite if the result or the velocity is not finite.
  /// A `forecast`, unless it is null, gives the velocity that moves the masses.
  Outflow apply(CellArray& masses, const Stage& stage, Forecast* forecast, RowSums* sums);

  void mark_velocity();
  /// How far the velocity has come since it was last marked.
  struct Movement {
    std::array<double, 2> largest{};  ///< at the nodes: the change, and the larger of the two sizes
    std::array<double, 3> squares{};  ///< of the convolution's: the change, and each of the sizes

    void join(Reduction& reduction) {
      reduction.max(largest);
      reduction.sum(squares);
    }
    /// After the reduction: the size of the change, and the larger of the two sizes.
    std::array<double, 2> sizes(double cells) const;
  };
  Movement movement() const;

  /// Calls visit(cell, v) with the velocity −∇Φ of each of this rank's cells.
  void for_each_velocity(const std::function<void(const Index&, const Point&)>& visit);

  const Mesh& mesh() const { return mesh_; }
  const Geometry& geometry() const { return geometry_; }
  MeshField& field() { return field_; }
  const MeshField& field() const { return field_; }
  /// Null unless the solution is manufactured.
  ManufacturedSource* source() const { return source_.get(); }
  Phases& phases() { return phases_; }

 private:
  void spread(const CellArray& masses);
  Outflow advance_tiles(const Stage& stage, Forecast* forecast, RowSums* sums);
  bool result_is_finite();

  const Mesh& mesh_;
  const Geometry& geometry_;
  Phases& phases_;
  MeshField field_;
  std::unique_ptr<ManufacturedSource> source_;
  Transport transport_;
  std::unique_ptr<FusedStep> fused_;  // null unless the card has one for this case
  std::vector<double> marked_nodes_;
  std::vector<CellArray> marked_convolution_;
  std::vector<Block> tiles_;
};

}  // namespace mirrorflow
