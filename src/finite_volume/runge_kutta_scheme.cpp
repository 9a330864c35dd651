// The method of lines: upwind fluxes, and a strong-stability-preserving Runge–Kutta method whose
// every stage has its own velocity.
//
// At order 4 the bound that proves positivity is a quarter of the one for stability, and a smooth
// density stays positive far beyond it. So a step may *stretch* that bound, and is taken again with
// less stretch if a mass turns negative.
#include <algorithm>
#include <cmath>

#include "finite_volume/upwind_stages.hpp"

namespace mirrorflow {
namespace {

/// A Courant number of 1.8, where the linear scheme is stable up to 1.9.
constexpr double most_stretch = 3.6;
/// The same for the mean under the masses: up to a Courant number of 0.8, the error in time is
/// below that in space.
constexpr double most_mean_stretch = 1.6;

class RungeKuttaScheme final : public Scheme {
 public:
  RungeKuttaScheme(UpwindStages& stages, bool stretches)
      : stages_(stages), most_(stretches ? most_stretch : 1) {}

  void restart(const CellArray& /*masses*/, const StepperState& state) override {
    if (state.stretch > 0) stretch_ = std::min(state.stretch, most_);
  }
  void record(StepperState& state) const override { state.stretch = stretch_; }

  StepBounds bounds() const override { return {stretch_ * stages_.step_bound_factor()}; }

  double begin(CellArray& masses, const Step& step, RowSums* sums) override {
    const double rate = stages_.begin(masses, step, sums);
    if (step.size == 0) set_stretch(most_);  // the first rate is being measured
    return rate;
  }

  StepAttempt finish(CellArray& masses, const Step& step, const StepperState& state) override {
    StepAttempt attempt;
    stages_.keep_first_stage(masses);
    stages_.rhs().mark_velocity();
    if (!stages_.finish(masses, step, attempt.rate, stretch_)) {
      if (stages_.outflow().deficit > 0)
        set_stretch(0.7 *
                    std::min(stretch_, attempt.rate * step.size / stages_.step_bound_factor()));
      return attempt;
    }
    attempt.result = &stages_.result();
    stages_.rhs().update_velocity(*attempt.result, step.end);
    stages_.note_velocity_change(stages_.movement(), step.size, step.size, 1e-12, state, attempt);
    stages_.note_transport_change(*attempt.result, step, step.size, attempt);
    return attempt;
  }

  void accept(const CellArray& /*masses*/, const Step& /*step*/) override {
    set_stretch(1.07 * stretch_);
  }

 private:
  /// In sixteenths, so that the order of a sum over the ranks changes no step.
  void set_stretch(double wanted) {
    const Outflow& outflow = stages_.outflow();
    wanted = std::fmin(wanted, most_mean_stretch * outflow.rate / outflow.mean_rate);
    stretch_ = std::clamp(std::floor(16 * wanted) / 16, 1.0, most_);
  }

  UpwindStages& stages_;
  double most_;
  double stretch_ = 1;
};

}  // namespace

std::unique_ptr<Scheme> runge_kutta_scheme(UpwindStages& stages, bool stretches) {
  return std::make_unique<RungeKuttaScheme>(stages, stretches);
}

}  // namespace mirrorflow
