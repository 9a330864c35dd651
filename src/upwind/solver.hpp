#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "case/case.hpp"
#include "core/failure.hpp"
#include "core/phases.hpp"
#include "mesh/geometry.hpp"
#include "mesh/mesh.hpp"
#include "mesh_field/forecast.hpp"
#include "mesh_field/mesh_field.hpp"
#include "mirrorflow/run.hpp"
#include "transport/diffusion.hpp"
#include "transport/runge_kutta.hpp"
#include "transport/stage.hpp"
#include "upwind/step_control.hpp"

namespace mirrorflow {

/// The density on the mesh, and its advance in time. All ranks call every function that is not
/// const.
///
/// A state's diagnostics need its velocity at every cell, and so does the first stage of the next
/// step. One sweep does both, so between steps the solver is already one stage ahead.
class Solver {
 public:
  /// Sets up at time zero. The case must have a box; what it leaves open otherwise is settled here.
  Solver(Case problem, const Communicator& ranks);

  /// Starts from other masses. A clock without a rate gets one.
  void restart(Plane masses, const StepperState& clock);

  /// Takes one step. If it throws SolverFailure, the masses and the clock are still a good state.
  void step();

  bool steady() const;
  bool finished() const { return clock_.time >= problem_.time.end || steady(); }
  bool at_output_time() const;
  /// The next step, if no output time shortened it.
  double allowed_step() const { return longest_step(problem_, clock_, gain(), diffusion_rate_); }

  const Case& problem() const { return problem_; }
  const Mesh& mesh() const { return mesh_; }
  const Geometry& geometry() const { return geometry_; }
  const Plane& masses() const { return masses_; }
  const StepperState& clock() const { return clock_; }
  const Record& record() const { return record_; }
  const Diffusion* diffusion() const { return diffusion_.get(); }
  MeshField& field() { return field_; }
  Phases& phases() { return phases_; }
  /// About the set-up.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Calls visit(i, j, v) with the velocity −∇Φ of each of this rank's cells.
  void for_each_velocity(const std::function<void(int, int, const Point&)>& visit);

 private:
  /// The stage's input is plane 0 if it is the first.
  Plane& plane(Plane& start, int index) { return index == 0 ? start : work_[index - 1]; }
  Plane& result() { return plane(masses_, method_.stages.back().result.out); }
  double gain() const { return method_.step_bound_factor * (diffusion_ ? 2 : 1); }
  double transport_step() const { return next_.size / (diffusion_ ? 2 : 1); }

  void take_masses(Plane& masses, double time);
  double sweep(Plane& start, const RungeKutta::Stage& stage, double step, CellSums* sums);
  void look_ahead();
  void begin_step(CellSums* sums);
  bool transport(Plane& start, double time, std::size_t first_stage, double& rate);
  bool try_step(double& rate, long& iterations);
  void measure_change(const Plane& result, const std::vector<double>& velocities);
  [[noreturn]] void fail_not_finite(const Plane& masses);
  [[noreturn]] void fail_collapsed(double longest);

  Phases phases_;
  Case problem_;
  std::vector<std::string> warnings_;
  Mesh mesh_;
  Geometry geometry_;
  Plane masses_;
  std::unique_ptr<Diffusion> diffusion_;
  MeshField field_;
  std::optional<Forecast> forecast_;  // for Hancock's step
  Transport transport_;
  RungeKutta method_;
  std::vector<Block> tiles_;
  std::vector<Plane> work_;
  Plane middle_;  // between the two halves of the transport, if there is diffusion

  StepperState clock_;
  Record record_;
  Step next_;
  double first_rate_ = 0;
  double diffusion_rate_ = 0;
};

}  // namespace mirrorflow
