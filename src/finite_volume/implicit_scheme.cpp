// Implicit steps of the fitted fluxes, which carry the drift with the diffusion.
#include <cmath>

#include "finite_volume/row_sums.hpp"
#include "finite_volume/upwind_stages.hpp"

namespace mirrorflow {
namespace {

class ImplicitScheme final : public Scheme {
 public:
  ImplicitScheme(UpwindStages& stages, Diffusion& diffusion, const StepControl& control)
      : stages_(stages), diffusion_(diffusion), control_(control) {}

  /// There is no positivity bound, but a far longer step's system is singular to rounding.
  StepBounds bounds() const override { return {INFINITY, 1e-13 * diffusion_.activity().turnover}; }

  /// A stage of no length gives the sums, and the rate for a return to the upwind fluxes.
  double begin(CellArray& masses, const Step& step, RowSums* sums) override {
    rate_ = stages_.begin(masses, {step.start, 0, step.start}, sums);
    if (sums != nullptr) sums->cells().dissipation = diffusion_.activity().dissipation;
    return rate_;
  }

  StepAttempt finish(CellArray& masses, const Step& step, const StepperState& state) override {
    StepAttempt attempt{.rate = rate_, .nonlinear = diffusion_.coupled()};
    {
      const auto timer = stages_.rhs().phases().time(Phase::diffusion);
      if (!diffuse(diffusion_, control_, step, state, masses, stages_.result(), attempt))
        return attempt;
    }
    attempt.result = &stages_.result();
    stages_.rhs().set_masses(*attempt.result, step.end);
    return attempt;
  }

 private:
  UpwindStages& stages_;
  Diffusion& diffusion_;
  const StepControl& control_;
  double rate_ = 0;
};

}  // namespace

bool diffuse(Diffusion& diffusion, const StepControl& control, const Step& step,
             const StepperState& state, const CellArray& start, CellArray& end,
             StepAttempt& attempt) {
  Diffusion::Outcome outcome = diffusion.advance(start, step, state.implicit, end);
  Change& change = attempt.changes.diffusion;
  change = {outcome.speed, outcome.variation, outcome.speed * step.size > 1e-11};
  // A result that is inaccurate is not worth its safeguards. What they cut off stays well below the
  // step's own error.
  if (step.crosses_jump || control.is_accurate(change, step.size, state.diffusion))
    diffusion.safeguard(start, step, state.implicit, std::pow(control.largest_change(), 2) / 100,
                        end, outcome);
  attempt.linear_iterations = outcome.iterations;
  attempt.first_order = outcome.first_order;
  attempt.failure = outcome.failure;
  return !outcome.failure;
}

std::unique_ptr<Scheme> implicit_scheme(UpwindStages& stages, Diffusion& diffusion,
                                        const StepControl& control) {
  return std::make_unique<ImplicitScheme>(stages, diffusion, control);
}

}  // namespace mirrorflow
