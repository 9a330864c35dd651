#include "points/schedule_rule.hpp"

#include "formula/breaks.hpp"
#include "input/flow_time.hpp"
#include "model/learning_rate.hpp"

namespace mirrorflow {

ScheduleRule::ScheduleRule(const Case& problem, double time_step)
    : formulas_(formulas_in_time(problem.model())),
      rate_(problem.times().learning_rate),
      time_step_(time_step) {}

const std::vector<std::pair<double, double>>& ScheduleRule::operator()(long update) {
  constexpr long together = 32;
  if (std::exchange(update_, update) == update) return rule_;
  if (const long block = update / together; std::exchange(block_, block) != block) {
    block_is_resolved_ =
        is_resolved(formulas_, block * together * time_step_, (block + 1) * together * time_step_);
  }
  const double from = update * time_step_;
  const double to = (update + 1) * time_step_;
  const auto flow = [&](double time) { return rate_ ? rate_->flow_time(time) : time; };
  if (block_is_resolved_ || is_resolved(formulas_, from, to) || !(flow(to) > flow(from)))
    return rule_ = {{from, 1}};
  rule_.clear();
  const std::vector<double> times = straight_pieces(formulas_, from, to);
  for (std::size_t k = 1; k < times.size(); ++k) {
    rule_.emplace_back((times[k - 1] + times[k]) / 2,
                       (flow(times[k]) - flow(times[k - 1])) / (flow(to) - flow(from)));
  }
  return rule_;
}

}  // namespace mirrorflow
