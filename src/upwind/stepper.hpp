#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "mesh/state_vector.hpp"
#include "transport/diffusion.hpp"
#include "transport/runge_kutta.hpp"
#include "upwind/mesh_energy.hpp"
#include "upwind/right_hand_side.hpp"
#include "upwind/step_control.hpp"
#include "upwind/time_sampler.hpp"

namespace mirrorflow {

/// Advances the masses in time. All ranks call every function that is not const.
///
/// A state's diagnostics need its velocity at every cell, and so does the first stage of the next
/// step. One pass over the mesh does both, so between steps the stepper is already one stage ahead.
class Stepper {
 public:
  /// Starts at time zero. `diffusion` is null without a temperature. `sums` are taken of each
  /// state.
  Stepper(const Case& problem, RightHandSide& rhs, MeshEnergy& energy, Diffusion* diffusion,
          CellArray masses, const StepControl& control, StageSums& sums);

  /// Starts from other masses. A state without a rate gets one.
  void restart(CellArray masses, const StepperState& state);

  /// Takes one step. If it throws SolverFailure, the masses and the state are still good.
  void step();

  /// From the next `restart` until a step has been taken.
  void end_next_step_by(double time) { latest_end_ = time; }

  const StateVector& masses() const { return masses_; }
  const StepperState& state() const { return state_; }
  const StepControl& control() const { return control_; }
  /// The next step, if no output time shortened it.
  double allowed_step() const { return allowed_.step; }
  /// Whether ‖∂ρ/∂t‖₁ is below time.steady_tolerance, with no sign that it will rise again.
  bool steady() const { return steady_; }

  const Diffusion::Activity& diffusion_activity() const { return activity_; }

 private:
  /// What one try at a step has shown.
  struct Attempt {
    double rate = 0;  ///< the transport's largest
    long linear_iterations = 0;
    Change velocity{};
    Change diffusion{};
    Change transport{};
    bool first_order = false;
    std::string failure{};  ///< of the implicit solver
  };

  /// Array 0 of the Runge–Kutta method is the one that it starts from.
  StateVector& array(StateVector& start, int index) {
    return index == 0 ? start : work_[index - 1];
  }
  StateVector& result() { return array(masses_, method_.stages.back().result.out); }
  /// Strang's splitting takes the transport in two halves.
  int transport_parts() const { return diffusion_ != nullptr ? 2 : 1; }
  double step_bound_factor() const { return method_.step_bound_factor * transport_parts(); }

  void measure_first_rate();
  void measure_steadiness(const CellArray& result);
  double take_stage(StateVector& start, const RungeKutta::Stage& stage, double step,
                    StageSums* sums);
  /// The rate at which diffusion carries the mass across faces.
  double spreading() const;
  double longest_step(const StepperState& state) const;
  bool choose_drift();
  void look_ahead();
  void begin_step(StageSums* sums);
  bool transport(StateVector& start, double time, std::size_t first_stage, double& rate);
  bool diffuse(StateVector& start, StateVector& end, Attempt& attempt);
  bool try_implicit_step(Attempt& attempt);
  bool try_step(Attempt& attempt);
  void shorten(const Attempt& attempt, int& failures);
  void accept(const Attempt& attempt);
  bool judge_velocity(const RightHandSide::Velocities& before, bool may_correct, Attempt& attempt);
  void note_transport_change(StateVector& masses, Attempt& attempt);
  bool accurate(const Attempt& attempt);
  double time_ahead() const;
  bool brief_rush(double longest) const;

  const Case& problem_;
  RightHandSide& rhs_;
  const Mesh& mesh_;
  Forecast* forecast_;
  MeshEnergy& energy_;
  Diffusion* diffusion_;
  RungeKutta method_;
  StepControl control_;
  std::vector<TimeSampler> samplers_;
  StateVector masses_;
  std::vector<StateVector> work_;
  StateVector middle_;  // between the two halves of the transport, if there is diffusion
  // With a given time.tolerance: the transport's Euler step from a state, and from the one before.
  std::array<CellArray, 2> increments_;

  StepperState state_;
  bool steady_ = false;
  TimeSampler::Limit allowed_{0};
  Step next_;
  double latest_end_ = HUGE_VAL;
  double first_stage_rate_ = 0;
  StageSums& sums_;
  Diffusion::Activity activity_;
};

}  // namespace mirrorflow
