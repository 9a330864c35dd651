#include "input/flow_time.hpp"

#include <algorithm>

#include "model/learning_rate.hpp"

namespace mirrorflow {
namespace {

class RetimedFlow final : public PrescribedFlow {
 public:
  RetimedFlow(std::shared_ptr<const PrescribedFlow> flow, std::shared_ptr<const Clock> clock)
      : flow_(std::move(flow)), clock_(std::move(clock)) {
    for (const Formula& formula : flow_->formulas()) formulas_.push_back(formula.retimed(clock_));
  }

  void evaluate(const Points& thetas, double time, Points& velocities) const override {
    flow_->evaluate(thetas, clock_->to_own(time), velocities);
  }
  bool steady() const override { return false; }
  std::span<const Formula> formulas() const override { return formulas_; }
  std::optional<std::vector<double>> origin(std::vector<double> /*theta*/,
                                            double /*time*/) const override {
    return std::nullopt;
  }

 private:
  std::shared_ptr<const PrescribedFlow> flow_;
  std::shared_ptr<const Clock> clock_;
  std::vector<Formula> formulas_;
};

}  // namespace

std::vector<Formula> formulas_in_time(const Model& model) {
  std::vector<Formula> all;
  const Energy& energy = model.energy;
  for (const auto& term :
       {energy.weight_decay_schedule, energy.temperature_schedule, energy.confinement}) {
    if (term) all.push_back(*term);
  }
  if (model.flow) std::ranges::copy(model.flow->formulas(), std::back_inserter(all));
  std::erase_if(all, [](const Formula& formula) { return !formula.uses("t"); });
  return all;
}

Case in_flow_time(Case problem) {
  const std::shared_ptr<const LearningRate> rate = problem.times().learning_rate;
  if (!rate) return problem;
  std::vector<double> times{0};
  for (const double time : problem.times().outputs) {
    if (const double flow = rate->flow_time(time); is_later_flow_time(flow, times.back()))
      times.push_back(flow);
  }
  const TimeSpan span{.end = times.back(),
                      .outputs = times,
                      .steady_tolerance = problem.times().steady_tolerance,
                      .stop_risk = problem.times().stop_risk};

  const auto clock =
      std::make_shared<Clock>(Clock{[rate](double flow) { return rate->time_at(flow); },
                                    [rate](double time) { return rate->flow_time(time); }});
  Model model = problem.model();
  Energy& energy = model.energy;
  for (std::optional<Formula>* formula : {&energy.weight_decay_schedule, &model.exact,
                                          &energy.temperature_schedule, &energy.confinement}) {
    if (*formula) *formula = (*formula)->retimed(clock);
  }
  if (model.flow && !model.flow->steady())
    model.flow = std::make_shared<RetimedFlow>(model.flow, clock);
  problem.posed = std::make_shared<Problem>(Problem{std::move(model), problem.domain(), span});
  return problem;
}

}  // namespace mirrorflow
