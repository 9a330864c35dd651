#include "method/stop_risk.hpp"

#include <cmath>

#include "method/wrapper.hpp"
#include "model/learning_rate.hpp"

namespace mirrorflow {
namespace {

/// Of one step, in the search for a dip.
constexpr int most_trials = 100;

class StopAtRisk final : public MethodWrapper {
 public:
  StopAtRisk(const Case& problem, std::unique_ptr<Method> inner)
      : MethodWrapper(std::move(inner)),
        target_(problem.times().stop_risk.value()),
        rate_(problem.times().learning_rate),
        may_rise_(problem.model().flow || problem.model().energy.has_external() ||
                  problem.model().energy.interaction || problem.model().energy.temperature > 0) {}

  void advance() override {
    Record before = measure();
    MethodWrapper::advance();
    sensitivities_ = Json::object();
    if (may_rise_) end_in_dip(before);
    if (measure().risk > target_ + slack()) return;
    const Record after = measure();
    find_moment(before, after);
    if (measure().risk > target_ + slack()) return;
    note_sensitivities(before);
    note_sensitivities(after);
    if (sensitivities_.empty()) note_sensitivities(before, 0);
  }

  /// The exact solution reaches the risk at a slightly different moment. So each number's error
  /// grows by what it changes while the risk changes by the risk's error.
  std::optional<ErrorBounds> estimate_errors(Warnings& warnings,
                                             const std::function<bool()>& stop) override {
    std::optional<ErrorBounds> bounds = MethodWrapper::estimate_errors(warnings, stop);
    if (!bounds || sensitivities_.empty()) return bounds;
    const double of_risk = value_in(bounds->rows.back(), "risk");
    for (auto& [name, bound] : bounds->rows.back()) {
      const double shift = of_risk * sensitivities_.value(name, 0.0);
      if (name == "time") {
        bounds->details["stop_time_error"] = rounded_bound(shift);
      } else if (name != "risk") {
        bound = rounded_bound(bound + shift);
      }
    }
    return bounds;
  }

  Json save(const std::filesystem::path& file) const override {
    Json description = MethodWrapper::save(file);
    description["stop_sensitivities"] = sensitivities_;
    if (pace_) description["risk_pace"] = *pace_;
    return description;
  }

  bool restore(const std::filesystem::path& file, const Json& description) override {
    if (!MethodWrapper::restore(file, description)) return false;
    sensitivities_ = description.at("stop_sensitivities");
    if (description.contains("risk_pace")) pace_ = description.at("risk_pace").get<double>();
    return true;
  }

 private:
  double slack() const { return stop_risk_tolerance * std::abs(target_); }

  double flow_time(const Record& record) const {
    return rate_ ? rate_->flow_time(record.time) : record.time;
  }
  double pace_between(const Record& a, const Record& b) const {
    return std::abs(b.risk - a.risk) / (flow_time(b) - flow_time(a));
  }

  /// The risk may fall to the target and rise again within a step. If it does, the step now ends in
  /// that dip, and `before` is a moment ahead of it. Near a minimum the risk is convex, and falls
  /// no faster than it did just before. So the step is bisected wherever twice that pace could
  /// reach the target. The first step gets its pace from a small part of itself.
  void end_in_dip(Record& before) {
    std::vector<Record> ahead{measure()};  // the nearest moment last
    const double end = measure().time;
    for (int trials = 0; !ahead.empty() && ahead.back().risk > target_ + slack();) {
      const double from = flow_time(before);
      const double span = flow_time(ahead.back()) - from;
      const double flow = from + span / (pace_ ? 2 : 256);
      const double time = rate_ ? rate_->time_at(flow) : flow;
      const bool clear = pace_ && before.risk - 2 * *pace_ * span > target_;
      const bool divisible = span > 0 && time > before.time && time < ahead.back().time;
      if (clear || !divisible || trials == most_trials) {
        if (span > 0) pace_ = pace_between(before, ahead.back());
        before = ahead.back();
        ahead.pop_back();
        continue;
      }
      ++trials;
      shorten_step(time);
      ahead.push_back(measure());
      if (!pace_) pace_ = pace_between(before, measure());
    }
    if (ahead.empty() && measure().time != end) shorten_step(end);
  }

  /// Regula falsi in its Illinois form (Dowell and Jarratt 1971), each trial being the step taken
  /// again. Where rounding or a jump keeps the risk from the target, it ends just beyond.
  void find_moment(const Record& before, const Record& after) {
    std::array times{before.time, after.time};
    std::array gaps{before.risk - target_, after.risk - target_};
    for (int trial = 0, last = -1; std::abs(measure().risk - target_) > slack() / 10; ++trial) {
      const double time = std::lerp(times[0], times[1], gaps[0] / (gaps[0] - gaps[1]));
      if (trial == 40 || !(time > times[0] && time < times[1])) {
        if (measure().time != times[1]) shorten_step(times[1]);
        return;
      }
      shorten_step(time);
      if (measure().time < time) return;  // the step control wants less, so the run goes on
      const int side = measure().risk > target_ ? 0 : 1;
      if (side == last) gaps[1 - side] /= 2;
      times[side] = time;
      gaps[side] = measure().risk - target_;
      last = side;
    }
  }

  /// |Δcolumn / Δrisk| toward another state, unless that is too near to tell.
  void note_sensitivities(const Record& other, double least_gap = 1e3) {
    const double gap = std::abs(other.risk - measure().risk);
    if (!(gap > least_gap * slack())) return;
    const Columns there = columns_of(other);
    for (const auto& [name, value] : columns_of(measure())) {
      const double ratio = std::abs(value_in(there, name) - value) / gap;
      if (ratio > sensitivities_.value(name, 0.0)) sensitivities_[name] = ratio;
    }
  }

  double target_;
  std::shared_ptr<const LearningRate> rate_;
  bool may_rise_;               // the risk cannot if it is the whole energy
  std::optional<double> pace_;  // |Δrisk| over Δ flow time, just before the present state
  Json sensitivities_ = Json::object();
};

}  // namespace

std::unique_ptr<Method> with_stop_risk(const Case& problem, std::unique_ptr<Method> inner) {
  return std::make_unique<StopAtRisk>(problem, std::move(inner));
}

}  // namespace mirrorflow
