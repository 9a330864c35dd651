#pragma once

#include <memory>
#include <optional>

#include "finite_volume/monitors.hpp"
#include "finite_volume/row_sums.hpp"
#include "finite_volume/stepper.hpp"
#include "method/method.hpp"
#include "method/stop_risk.hpp"

namespace mirrorflow {

/// The finite-volume scheme as a `Method`.
class Upwind final : public Method {
 public:
  /// The case must have a box.
  Upwind(Case problem, const Communicator& ranks, SharedSetUp* shared = nullptr)
      : Upwind(std::move(problem), ranks, shared, nullptr) {}
  /// The case of `finer` on fewer cells, with its velocity's tables. The box must lie within its.
  Upwind(Case problem, const Upwind& finer, const Communicator& ranks)
      : Upwind(std::move(problem), ranks, nullptr, &finer) {}

  void describe(const Say& say, Warnings& warnings) const override;
  void advance() override;
  void set_poll(Poll* poll) override { row_sums_->set_poll(poll); }
  void shorten_step(double time) override;
  const Record& measure() const override { return record_; }
  double work() const override;
  bool steady() const override {
    return problem_.steps.method == TimeMethod::steady ? record_.time >= problem_.times().end
                                                       : stepper_->steady();
  }
  void monitor(Warnings& warnings) override;
  std::optional<ErrorBounds> estimate_errors(Warnings& warnings,
                                             const std::function<bool()>& stop) override;
  Json save(const std::filesystem::path& file) const override;
  bool restore(const std::filesystem::path& file, const Json& description) override;
  std::vector<Series> series() const override;
  void write_frame(const Series& series, OutputFolder& folder, const std::string& stem) override;
  State state() override;
  std::vector<double> predict(std::span<const double> inputs) override;
  Json details() override;
  Phases& phases() override { return phases_; }

  /// Starts from other masses, of the kind that the stepper holds.
  void restart(CellArray masses, const StepperState& state);
  /// Likewise from the case's start.
  void start_again(const StepperState& state);
  bool finished() const {
    return record_.time >= problem_.times().end || steady() ||
           reached_stop_risk(problem_, record_.risk);
  }

  /// With the field's tolerance and quadrature, which the set-up chooses if the case has none.
  const Case& problem() const { return problem_; }
  const Mesh& mesh() const { return mesh_; }
  const Geometry& geometry() const { return geometry_; }
  /// Those of the cells.
  const CellArray& masses() const { return stepper_->cell_masses(); }
  const Stepper& stepper() const { return *stepper_; }
  RightHandSide& right_hand_side() { return *rhs_; }
  MeshField& field() { return rhs_->field(); }
  const FieldReport& field_report() const { return rhs_->field().report(); }
  MeshEnergy& energy() const { return *energy_; }

  // What the error bounds are made from.
  const MonitorState& monitored() const { return monitored_; }
  bool monitored_from_start() const { return monitored_from_start_; }
  /// The time and the `bounded_columns` of the present state.
  Columns error_row() const;
  /// Those of some states from the first to the present.
  std::vector<Columns> sampled_rows() const { return samples_.ending_with(error_row()); }
  const MeshMeans& means() const { return row_sums_->means(); }
  double mass_cut_off() const { return mass_cut_off_; }
  double narrow_mass() const { return narrow_mass_; }
  double first_range_of_phi() const { return first_range_of_phi_; }

 private:
  Upwind(Case problem, const Communicator& ranks, SharedSetUp* shared, const Upwind* finer);
  void settle();
  void take_record() { record_ = row_sums_->record(stepper_->state(), stepper_->steady()); }

  Phases phases_;
  Case problem_;
  Diagnostics setup_warnings_;
  Mesh mesh_;
  Geometry geometry_;
  std::unique_ptr<RightHandSide> rhs_;
  std::unique_ptr<MeshEnergy> energy_;
  std::unique_ptr<RowSums> row_sums_;
  std::unique_ptr<Stepper> stepper_;
  Record record_;
  // Before the last step, if the case has time.stop_risk.
  CellArray previous_masses_;
  StepperState previous_state_;
  MonitorState monitored_;
  ThinnedHistory samples_;
  bool monitored_from_start_ = true;
  double mass_cut_off_ = 0;
  double narrow_mass_ = 0;
  double first_range_of_phi_ = 0;
};

}  // namespace mirrorflow
