#include "finite_volume/upwind_stages.hpp"

#include <algorithm>
#include <cmath>

#include "finite_volume/messages.hpp"
#include "finite_volume/scheme_choice.hpp"
#include "model/terms.hpp"

namespace mirrorflow {

UpwindStages::UpwindStages(const Case& problem, RightHandSide& rhs)
    : problem_(problem), rhs_(rhs), method_(stages_of(problem)) {
  if (measures_transport()) increments_ = {rhs.mesh().make_array(), rhs.mesh().make_array()};
  for (int k = 1; k < method_.arrays; ++k) work_.push_back(rhs.mesh().make_array());
}

ConstView UpwindStages::source_at(double time) const {
  return rhs_.source() != nullptr ? rhs_.source()->at(time).view() : ConstView{};
}

void UpwindStages::take_stage(CellArray& start, std::size_t index, const Step& step,
                              RowSums* sums) {
  const RungeKutta::Stage& stage = method_.stages[index];
  const auto blend = [&](const RungeKutta::Result& result) {
    if (result.out == 0) return Blend{};
    return Blend{result.keep, array(start, result.base).view(), array(start, result.out).view()};
  };
  CellArray& in = array(start, stage.in);
  const ConstView source = source_at(step.start + stage.time * step.size);
  outflow_ = rhs_.apply(
      in,
      {stage.step * step.size, in.view(), blend(stage.result), blend(stage.second_output), source},
      forecast_, sums);
  if (std::isinf(outflow_.rate)) fail_not_finite(rhs_, array(start, stage.result.out), step.start);
}

double UpwindStages::begin(CellArray& masses, const Step& step, RowSums* sums) {
  take_stage(masses, 0, step, sums);
  return outflow_.rate;
}

bool UpwindStages::finish(CellArray& masses, const Step& step, double& rate, double stretch) {
  for (std::size_t k = 0; k < method_.stages.size(); ++k) {
    const RungeKutta::Stage& stage = method_.stages[k];
    if (k > 0) {
      rhs_.update_velocity(array(masses, stage.in), step.start + stage.time * step.size);
      take_stage(masses, k, step, nullptr);
    }
    rate = std::max(rate, outflow_.rate);
    // A deficit that is lost in the rounding of the total mass does no harm.
    const double allowed = outflow_.deficit < 1e-17 ? stretch : 1;
    if (outflow_.rate * stage.step * step.size > (1 - 1e-10) * allowed) return false;
  }
  return true;
}

RightHandSide::Movement UpwindStages::movement() const {
  if (is_pure_transport(problem_.model())) return {};
  const auto timer = rhs_.phases().time(Phase::reduce);
  RightHandSide::Movement movement = rhs_.movement();
  Reduction reduction;
  movement.join(reduction);
  reduction.run(rhs_.mesh().ranks());
  return movement;
}

/// Near a point of rest the velocity is small, but its answer to the density may still be fast. The
/// change of a prescribed one is bounded by its `TimeSampler`.
void UpwindStages::note_velocity_change(const RightHandSide::Movement& movement, double duration,
                                        double size, double noise, const StepperState& state,
                                        StepAttempt& attempt) const {
  if (is_pure_transport(problem_.model())) return;
  const auto [change, speed] = movement.sizes(problem_.mesh.cell_count());
  attempt.changes.velocity = {
      speed, change / speed / duration,
      attempt.rate * size > noise && speed > 1e-6 * state.velocity.peak && speed > 0};
}

void UpwindStages::keep_first_stage(const CellArray& masses) {
  if (!measures_transport()) return;
  const CellArray& first = work_[method_.stages[0].result.out - 1];
  rhs_.mesh().combine(increments_[0], {{1, first}, {-1, masses}});
}

void UpwindStages::note_transport_change(CellArray& masses, const Step& part, double size,
                                         StepAttempt& attempt) {
  if (!measures_transport()) return;
  std::swap(increments_[0], increments_[1]);
  CellArray& now = increments_[0];
  const CellArray& before = increments_[1];
  const double step = method_.stages[0].step * part.size;
  rhs_.apply(
      masses,
      {step, masses.view(), {0, {}, now.view()}, {}, source_at(rhs_.field().snapshot().time)},
      forecast_, nullptr);
  const Mesh& mesh = rhs_.mesh();
  mesh.combine(now, {{1, now}, {-1, masses}});
  const auto [gap, larger] = mesh.gap_and_size(now, before);
  // A prescribed velocity may pass through zero, where no relative change is small. Its own change
  // is bounded by the sampler, so here only the masses' counts.
  const Model& model = problem_.model();
  const bool sampled =
      (model.flow && !model.flow->steady()) || model.energy.scheduled() || model.manufactured;
  const double relative = sampled ? std::min(gap / larger, larger) : gap / larger;
  if (larger > 1e-10 && relative / size >= attempt.changes.transport.rate)
    attempt.changes.transport = {larger / step, relative / size, true};
}

}  // namespace mirrorflow
