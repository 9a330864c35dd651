// Strang's splitting (LeVeque 2002, section 17.4): half a step of the upwind transport, an implicit
// step of the diffusion, and the other half. Its error grows with what each part does to the
// transport, which the parts may well undo between them. So each part's change is noted by itself.
#include "finite_volume/row_sums.hpp"
#include "finite_volume/upwind_stages.hpp"

namespace mirrorflow {
namespace {

class SplitScheme final : public Scheme {
 public:
  SplitScheme(UpwindStages& stages, Diffusion& diffusion, const StepControl& control)
      : stages_(stages),
        rhs_(stages.rhs()),
        diffusion_(diffusion),
        control_(control),
        middle_(rhs_.mesh().make_array()) {}

  /// Diffusion may carry the mass across about one face, which bounds the error of the splitting.
  StepBounds bounds() const override {
    return {2 * stages_.step_bound_factor(), diffusion_.activity().total_spreading()};
  }

  double begin(CellArray& masses, const Step& step, RowSums* sums) override {
    const double rate = stages_.begin(masses, first_half(step), sums);
    if (sums != nullptr) sums->cells().dissipation = diffusion_.activity().dissipation;
    return rate;
  }

  StepAttempt finish(CellArray& masses, const Step& step, const StepperState& state) override {
    const Step first = first_half(step);
    const Step second{first.end, first.size, step.end};
    CellArray& result = stages_.result();
    StepAttempt attempt;
    stages_.keep_first_stage(masses);
    if (!stages_.finish(masses, first, attempt.rate)) return attempt;
    if (stages_.measures_transport()) rhs_.update_velocity(result, first.end);
    stages_.note_transport_change(result, first, step.size, attempt);

    {
      const auto timer = rhs_.phases().time(Phase::diffusion);
      if (!diffuse(diffusion_, control_, step, state, result, middle_, attempt)) return attempt;
    }
    rhs_.set_masses(middle_, second.start);
    stages_.note_transport_change(middle_, second, step.size, attempt);

    rhs_.mark_velocity();
    if (!stages_.take(middle_, second, attempt.rate)) return attempt;
    attempt.result = &result;
    rhs_.update_velocity(result, step.end);
    stages_.note_velocity_change(stages_.movement(), second.size, step.size, 1e-10, state, attempt);
    return attempt;
  }

 private:
  static Step first_half(const Step& step) {
    return {step.start, step.size / 2, step.start + step.size / 2};
  }

  UpwindStages& stages_;
  RightHandSide& rhs_;
  Diffusion& diffusion_;
  const StepControl& control_;
  CellArray middle_;
};

}  // namespace

std::unique_ptr<Scheme> split_scheme(UpwindStages& stages, Diffusion& diffusion,
                                     const StepControl& control) {
  return std::make_unique<SplitScheme>(stages, diffusion, control);
}

}  // namespace mirrorflow
