#include "case/flow_time.hpp"

#include <fmt/format.h>

#include "model/formula_text.hpp"
#include "model/learning_rate.hpp"

namespace mirrorflow {
namespace {

using TimeMap = std::function<double(double)>;

class RetimedFlow final : public PrescribedFlow {
 public:
  RetimedFlow(std::shared_ptr<const PrescribedFlow> flow, TimeMap time_at)
      : flow_(std::move(flow)), time_at_(std::move(time_at)) {}

  void evaluate(const Points& thetas, double time, Points& velocities) const override {
    flow_->evaluate(thetas, time_at_(time), velocities);
  }
  bool steady() const override { return false; }
  bool smooth() const override { return false; }
  bool smooth_in_space() const override { return flow_->smooth_in_space(); }
  std::optional<std::vector<double>> origin(std::vector<double> /*theta*/,
                                            double /*time*/) const override {
    return std::nullopt;
  }

 private:
  std::shared_ptr<const PrescribedFlow> flow_;
  TimeMap time_at_;
};

/// The step control looks for a pulse at the times that a key's text names. Each formula gets a
/// second key, which names their flow times.
void name_flow_times(const LearningRate& rate, Settings& settings) {
  for (const auto& [key, text] : Settings(settings)) {
    if (!key.starts_with("energy.") && !key.starts_with("velocity.")) continue;
    for (const double time : times_named_in(text))
      settings[key + ".flow_times"] += fmt::format("{} ", rate.flow_time(time));
  }
}

}  // namespace

Case in_flow_time(Case problem) {
  const std::shared_ptr<const LearningRate> rate = problem.time.learning_rate;
  if (!rate) return problem;
  std::vector<double> times{0};
  for (const double time : problem.output.times) {
    if (const double flow = rate->flow_time(time); is_later_flow_time(flow, times.back()))
      times.push_back(flow);
  }
  problem.time.learning_rate = nullptr;
  problem.time.end = times.back();
  problem.output.times = std::move(times);
  problem.output.interval.reset();

  const TimeMap time_at = [rate](double flow) { return rate->time_at(flow); };
  Model& model = problem.model;
  Energy& energy = model.energy;
  for (std::optional<Formula>* formula : {&energy.weight_decay_schedule, &model.exact,
                                          &energy.temperature_schedule, &energy.confinement}) {
    if (*formula) *formula = (*formula)->composed("t", time_at);
  }
  if (model.flow && !model.flow->steady())
    model.flow = std::make_shared<RetimedFlow>(model.flow, time_at);
  name_flow_times(*rate, problem.model_settings);
  return problem;
}

}  // namespace mirrorflow
