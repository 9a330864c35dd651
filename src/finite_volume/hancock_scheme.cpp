// MUSCL–Hancock: a whole step of order 2 in one pass over the mesh. It takes a forecast of the
// velocity's mean over the step, and is taken again if the step's end shows that to be poor.
#include "finite_volume/upwind_stages.hpp"

namespace mirrorflow {
namespace {

class HancockScheme final : public Scheme {
 public:
  explicit HancockScheme(UpwindStages& stages)
      : stages_(stages), rhs_(stages.rhs()), forecast_(rhs_.field()) {
    stages.use(forecast_);
  }

  void restart(const CellArray& /*masses*/, const StepperState& state) override {
    forecast_.restart(state.snapshots);
  }

  StepBounds bounds() const override { return {}; }

  double begin(CellArray& masses, const Step& step, RowSums* sums) override {
    forecast_.predict(step.size);
    return stages_.begin(masses, step, sums);
  }

  StepAttempt finish(CellArray& masses, const Step& step, const StepperState& state) override {
    StepAttempt attempt;
    stages_.keep_first_stage(masses);
    rhs_.mark_velocity();
    if (!stages_.finish(masses, step, attempt.rate)) return attempt;
    rhs_.update_velocity(stages_.result(), step.end);
    RightHandSide::Movement movement;
    attempt.corrected = correct_forecast(movement);
    if (attempt.corrected) {
      if (!stages_.take(masses, step, attempt.rate)) return attempt;
      rhs_.update_velocity(stages_.result(), step.end);
      movement = stages_.movement();
    }
    attempt.result = &stages_.result();
    stages_.note_velocity_change(movement, step.size, step.size, 1e-12, state, attempt);
    stages_.note_transport_change(*attempt.result, step, step.size, attempt);
    return attempt;
  }

  void accept(const CellArray& /*masses*/, const Step& step) override {
    step.crosses_jump ? forecast_.restart({}) : forecast_.remember();
  }

  void record(StepperState& state) const override { state.snapshots = forecast_.snapshots(); }

 private:
  /// One reduction gives both the forecast's error and the velocity's movement.
  bool correct_forecast(RightHandSide::Movement& movement) {
    const auto timer = rhs_.phases().time(Phase::reduce);
    std::array<double, 2> miss = forecast_.miss();
    movement = rhs_.movement();
    Reduction reduction;
    reduction.max(miss);
    movement.join(reduction);
    reduction.run(rhs_.mesh().ranks());
    return forecast_.correct(miss);
  }

  UpwindStages& stages_;
  RightHandSide& rhs_;
  Forecast forecast_;
};

}  // namespace

std::unique_ptr<Scheme> hancock_scheme(UpwindStages& stages) {
  return std::make_unique<HancockScheme>(stages);
}

}  // namespace mirrorflow
