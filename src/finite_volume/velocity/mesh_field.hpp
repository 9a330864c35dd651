#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/phases.hpp"
#include "core/reduction.hpp"
#include "finite_volume/fluxes/stage.hpp"
#include "finite_volume/velocity/convolution.hpp"
#include "finite_volume/velocity/plan.hpp"
#include "finite_volume/velocity/snapshot.hpp"
#include "finite_volume/velocity/transfer.hpp"
#include "input/case.hpp"
#include "velocity/feature_table.hpp"
#include "velocity/moments.hpp"

namespace mirrorflow {

/// The integrals against the density that the nodes give.
struct Moments {
  double risk = 0;
  double potential_energy = 0;  ///< weight decay, confinement and interaction
  double external_energy = 0;   ///< the first two of those
  PointMoments theta;
};

/// Whether the masses are point masses, as `point_masses.hpp` describes them, and not the cells'.
inline bool holds_point_values(const Model& model, int order) {
  return order == 4 && model.energy.temperature > 0;
}

/// The moments of the risk's features, which fix the predictions, as a function of time.
using PredictionPath = std::function<std::vector<double>(double time)>;

/// Density in, velocity out: spread the masses to the nodes, update there, and interpolate.
class MeshField {
 public:
  /// Unless it `needs_slopes`, a confinement without finite ones is left out of the velocity.
  /// `finer`, if it is not null, has the same plan, and lends its tables where the nodes are the
  /// same.
  MeshField(const Model& model, const Mesh& mesh, FieldPlan plan, int order, bool needs_slopes,
            Phases& phases, const MeshField* finer = nullptr);

  const FieldPlan& plan() const { return plan_; }
  /// Null unless the FFT gives the interaction.
  const Convolution* convolution() const { return convolution_.get(); }
  const FieldReport& report() const { return plan_.report; }

  /// Takes the masses that the next `update` is for, a tile at a time.
  Spreader& spreader() { return *spreader_; }

  /// Integrates the features against what was spread. The reduction must run before the next
  /// `update` or `couple`.
  void integrate(Reduction& reduction);

  /// All ranks call it. `masses` are the ones that were integrated.
  void update(const CellArray& masses, double time);

  /// For masses that were integrated: the part of Φ that depends on them, at the cells. Returns its
  /// energy. It leaves the velocity out of date. All ranks call it.
  double couple(const CellArray& masses, double time, CellArray& potential);

  /// For masses that were integrated: only the integrals. It leaves the velocity out of date too.
  void weigh(const CellArray& masses, double time);

  bool lacks_external_slopes() const { return lacks_slopes_; }

  TileVelocity velocity(const Block& tile);

  /// A point at which this rank's velocity is not finite, in mesh coordinates.
  std::optional<Point> broken_node() const;

  /// v at this rank's nodes, one coordinate after the other.
  const std::vector<double>& node_velocities() const { return velocities_; }
  /// The same for the density of which a snapshot was taken.
  std::vector<double> node_velocities(const Snapshot& snapshot);
  const Snapshot& snapshot() const { return snapshot_; }
  const NodeGrid& mass_grid() const { return mass_grid_; }
  /// Its targets reach one vertex beyond the rank's own.
  const NodeGrid& velocity_grid() const { return velocity_grid_; }

  // These describe the density of the last update, and all ranks call them.
  /// This rank's part of the sums from which `moments` are made. Those of point masses leave out
  /// the energy.
  std::vector<double> moment_sums(const CellArray& masses) const;
  Moments moments(const std::vector<double>& sums) const;
  /// Φ at the cells, without the entropy's part.
  CellArray first_variation();
  /// Its largest value less its smallest.
  double first_variation_range();
  /// This rank's nodes and their masses, which stand for the density in every integral of a unit.
  const Points& mass_thetas() const { return mass_thetas_; }
  const std::vector<double>& node_masses() const { return node_masses_; }
  /// h at the given inputs, one after the other.
  std::vector<double> predict(std::span<const double> inputs);

  /// The columns of `scores_of`. Unless `thorough`, those that would take a pass over thousands of
  /// rows are NaN, and h at a table's rows may be that of the modes.
  std::vector<std::pair<std::string, double>> scores(bool thorough);

  /// The predictions from which the last update computed the risk.
  const std::vector<double>& predictions() const { return terms_.front().moments; }
  /// The root mean square over the data of a change in them.
  double prediction_norm(std::span<const double> change) const { return plan_.risk->norm(change); }
  /// From now on the velocity follows these predictions and not the density's own.
  void follow(PredictionPath path) { path_ = std::move(path); }
  bool follows_path() const { return path_ != nullptr; }

  /// The multiply-adds on this rank's nodes in one update.
  std::size_t node_work() const;

 private:
  struct Term {
    Coupling& coupling;
    std::shared_ptr<FeatureTable> values;
    std::shared_ptr<FeatureTable> slopes;  // null until they are needed
    std::vector<double> moments;
    double energy = 0;
    std::vector<double> next_moments{};
  };

  Point origin() const;
  void set_external(double time);
  double convolution_energy(const CellArray& masses) const;
  std::vector<double> first_variation_at_nodes(bool with_external);
  void interpolate_to_cells(const std::vector<double>& at_nodes, CellArray& result);

  const Model& model_;
  const Mesh& mesh_;
  Phases& phases_;
  FieldPlan plan_;
  int reach_;
  bool at_points_;
  NodeGrid mass_grid_;
  NodeGrid velocity_grid_;
  Points mass_thetas_;
  Points velocity_thetas_;
  std::vector<CellArray> point_offsets_;  // θ less the origin, if the masses are at points
  std::unique_ptr<Spreader> spreader_;
  std::unique_ptr<Interpolator> to_cells_;  // null until it is needed
  VelocityInterpolator interpolator_;
  std::vector<Term> terms_;  // the risk comes first
  std::unique_ptr<Convolution> convolution_;
  std::optional<UnitTable> test_table_;
  std::vector<double> external_;         // at the mass nodes
  std::vector<double> external_slopes_;  // at the velocity nodes
  std::vector<double> prescribed_;       // likewise, if there is such a velocity
  double external_time_ = 0;
  bool needs_slopes_;
  bool lacks_slopes_ = false;
  std::vector<double> node_masses_;
  std::vector<double> next_node_masses_;
  Snapshot snapshot_;
  std::vector<double> velocities_;
  PredictionPath path_;
};

}  // namespace mirrorflow
