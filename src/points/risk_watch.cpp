#include "points/risk_watch.hpp"

#include <algorithm>
#include <cmath>

#include "model/learning_rate.hpp"
#include "points/batch_velocity.hpp"

namespace mirrorflow {

RiskWatch::RiskWatch(const Ensemble& ensemble, const Training& training, double risk)
    : problem_(ensemble.problem()),
      time_step_(training.time_step()),
      probe_(1, problem_.model().parameters),
      update_(ensemble.updates()),
      risk_(risk) {
  probe_.store(0, unit_of_all(ensemble.thetas(), 0, ensemble.width(), ensemble.ranks()));
}

/// The updates so far, each counted by its learning rate.
double RiskWatch::progress(long updates) const {
  const auto& rate = problem_.times().learning_rate;
  return rate ? rate->flow_time(updates * time_step_) / time_step_ : updates;
}

std::vector<double> RiskWatch::schedules(long update) const {
  const Energy energy = problem_.model().energy.at(update * time_step_);
  Points velocity(1, probe_.dimension());
  add_external_velocity(energy, probe_, 1, velocity);
  std::vector<double> all = velocity.coordinates;
  all.push_back(energy.temperature);
  return all;
}

/// Once a formula in t has changed the forces, the pace so far says nothing about the next updates.
std::optional<long> RiskWatch::next_look(long done, long last) {
  const double goal = progress(update_) + gap_;
  const auto& rate = problem_.times().learning_rate;
  const double due = std::floor(rate ? rate->time_at(goal * time_step_) / time_step_ : goal);
  const long look = std::max(std::lround(std::min(due, last + 1.0)), done + 1);
  if (problem_.model().energy.scheduled()) {
    const std::vector<double> before = schedules(std::max(update_ - 1, 0L));
    const auto near = [](double a, double b) { return !(std::abs(a - b) > std::abs(a) / 16); };
    for (long update = done; update < std::min(look, last); ++update) {
      if (std::ranges::equal(before, schedules(update), near)) continue;
      gap_ = 0;
      return update + 1;
    }
  }
  return look <= last ? std::optional(look) : std::nullopt;
}

/// At the fastest recent pace, the next look comes after a quarter of the way that is left. The
/// gaps at most double. The samples also make the risk a random walk, whose reach grows as the root
/// of the updates. Its rises show how far, and get a longer memory and twice the margin, since a
/// few samples may move it far more than the others.
void RiskWatch::note(long update, double risk) {
  const double made = progress(update) - progress(update_);
  if (made > 0) {
    pace_ = std::max(0.75 * pace_, std::abs(risk - risk_) / made);
    noise_ = std::max(0.99 * noise_, (risk - risk_) / std::sqrt(made));
    const double quarter = (risk - problem_.times().stop_risk.value()) / 4;
    const double safe = std::fmin(quarter / pace_, std::pow(quarter / noise_ / 2, 2));
    const double one = progress(update) - progress(update - 1);
    const double gap = std::fmin(safe, 2 * (gap_ > 0 ? made : one));
    gap_ = std::max(problem_.times().learning_rate ? gap : std::round(gap), std::min(one, 1.0));
  }
  update_ = update;
  risk_ = risk;
}

Json RiskWatch::save() const {
  return {{"target", problem_.times().stop_risk.value()},
          {"update", update_},
          {"risk", risk_},
          {"pace", pace_},
          {"noise", noise_},
          {"gap", gap_},
          {"probe", probe_.coordinates}};
}

void RiskWatch::restore(const Json& stored) {
  if (stored.at("target") != problem_.times().stop_risk.value()) return;
  update_ = stored.at("update");
  risk_ = stored.at("risk");
  pace_ = stored.at("pace");
  noise_ = stored.at("noise");
  gap_ = stored.at("gap");
  probe_.coordinates = stored.at("probe").get<std::vector<double>>();
}

}  // namespace mirrorflow
