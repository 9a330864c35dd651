#include "method/stop_risk.hpp"

#include <fmt/core.h>

#include <cmath>

#include "method/wrapper.hpp"

namespace mirrorflow {
namespace {

class StopAtRisk final : public MethodWrapper {
 public:
  StopAtRisk(const Case& problem, std::unique_ptr<Method> inner)
      : MethodWrapper(std::move(inner)), target_(problem.time.stop_risk.value()) {}

  void advance() override {
    const Record before = measure();
    MethodWrapper::advance();
    sensitivities_ = Json::object();
    if (measure().risk > target_ + slack()) return;
    const Record after = measure();
    find_moment(before, after);
    if (measure().risk > target_ + slack()) return;
    for (const Record* other : {&before, &after}) note_sensitivities(*other);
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
    return description;
  }

  bool restore(const std::filesystem::path& file, const Json& description) override {
    if (!MethodWrapper::restore(file, description)) return false;
    sensitivities_ = description.value("stop_sensitivities", Json::object());
    return true;
  }

 private:
  double slack() const { return stop_risk_tolerance * std::abs(target_); }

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
  Json sensitivities_ = Json::object();
};

}  // namespace

std::string stop_risk_warning(const Case& problem, double time, double risk) {
  if (!problem.time.stop_risk) return {};
  const double wanted = *problem.time.stop_risk;
  if (!reached_stop_risk(problem, risk)) {
    return fmt::format(
        "the risk is still {:.6g} at the end, t = {:.6g}, and has not fallen to time.stop_risk = "
        "{}. Raise that, or time.end",
        risk, time, wanted);
  }
  if (time > 0) return {};
  return fmt::format("the risk starts at {:.6g}, so time.stop_risk = {} ends the run at once", risk,
                     wanted);
}

std::unique_ptr<Method> with_stop_risk(const Case& problem, std::unique_ptr<Method> inner) {
  return std::make_unique<StopAtRisk>(problem, std::move(inner));
}

}  // namespace mirrorflow
