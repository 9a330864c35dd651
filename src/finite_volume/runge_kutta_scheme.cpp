// The method of lines: upwind fluxes, and a strong-stability-preserving Runge–Kutta method whose
// every stage has its own velocity.
#include "finite_volume/upwind_stages.hpp"

namespace mirrorflow {
namespace {

class RungeKuttaScheme final : public Scheme {
 public:
  explicit RungeKuttaScheme(UpwindStages& stages) : stages_(stages) {}

  StepBounds bounds(const Diffusion::Activity& /*activity*/) const override {
    return {stages_.step_bound_factor()};
  }

  double begin(StateVector& masses, const Step& step, StageSums* sums) override {
    return stages_.begin(masses, step, sums);
  }

  StepAttempt finish(StateVector& masses, const Step& step, const StepperState& state) override {
    StepAttempt attempt;
    stages_.keep_first_stage(masses);
    const RightHandSide::Velocities before = stages_.rhs().velocities();
    if (!stages_.finish(masses, step, attempt.rate)) return attempt;
    attempt.result = &stages_.result();
    stages_.rhs().update_velocity(*attempt.result, step.end);
    stages_.note_velocity_change(stages_.movement_since(before), step.size, step.size, 1e-12, state,
                                 attempt);
    stages_.note_transport_change(*attempt.result, step, step.size, attempt);
    return attempt;
  }

 private:
  UpwindStages& stages_;
};

}  // namespace

std::unique_ptr<Scheme> runge_kutta_scheme(UpwindStages& stages) {
  return std::make_unique<RungeKuttaScheme>(stages);
}

}  // namespace mirrorflow
