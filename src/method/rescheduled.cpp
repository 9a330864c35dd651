#include "method/rescheduled.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "input/flow_time.hpp"
#include "method/wrapper.hpp"
#include "model/learning_rate.hpp"

namespace mirrorflow {
namespace {

class Rescheduled final : public MethodWrapper {
 public:
  Rescheduled(const Case& problem, std::unique_ptr<Method> inner, Console& console)
      : MethodWrapper(std::move(inner)),
        rate_(problem.times().learning_rate),
        outputs_(problem.times().outputs),
        inner_warnings_(console, true) {
    take_record(0, 0);
  }

  void advance() override {
    step_start_ = record_.time;
    const double next = *std::ranges::upper_bound(outputs_, step_start_);
    const auto arrived = [&] { return !is_later_flow_time(rate_->flow_time(next), flow_time()); };
    if (arrived()) {
      ++idle_steps_;
    } else {
      in_own_time([&] { MethodWrapper::advance(); });
    }
    const double time = arrived() ? next : time_before(next);
    take_record(time, time - step_start_);
  }

  void shorten_step(double time) override {
    in_own_time([&] { MethodWrapper::shorten_step(rate_->flow_time(time)); });
    const double reached = flow_time() == rate_->flow_time(time) ? time : time_before(time);
    take_record(reached, reached - step_start_);
  }

  const Record& measure() const override { return record_; }

  void monitor(Warnings& warnings) override {
    MethodWrapper::monitor(inner_warnings_);
    pass_on_warnings(warnings);
  }

  std::optional<ErrorBounds> estimate_errors(Warnings& warnings,
                                             const std::function<bool()>& stop) override {
    std::optional<ErrorBounds> bounds = MethodWrapper::estimate_errors(inner_warnings_, stop);
    pass_on_warnings(warnings);
    if (!bounds) return bounds;
    for (Columns& row : bounds->rows) row.front().second = rate_->time_at(row.front().second);
    bounds->rows.back().front().second = record_.time;
    if (bounds->unresolved_from) bounds->unresolved_from = rate_->time_at(*bounds->unresolved_from);
    return bounds;
  }

  Json save(const std::filesystem::path& file) const override {
    Json description = MethodWrapper::save(file);
    description["schedule"] = {
        {"time", record_.time}, {"step_size", record_.step_size}, {"idle_steps", idle_steps_}};
    return description;
  }

  bool restore(const std::filesystem::path& file, const Json& description) override {
    if (!MethodWrapper::restore(file, description)) return false;
    const Json& stored = description.at("schedule");
    idle_steps_ = stored.at("idle_steps");
    take_record(stored.at("time"), stored.at("step_size"));
    return true;
  }

  Json details() override {
    Json details = MethodWrapper::details();
    details["flow_time"] = flow_time();
    if (const char* key = "density_traced_until"; details.contains(key))
      details[key] = rate_->time_at(details[key]);
    return details;
  }

 private:
  double flow_time() const { return MethodWrapper::measure().time; }

  /// The time of the present flow time, which rounding must not take out of the step.
  double time_before(double limit) const {
    return std::max(std::min(rate_->time_at(flow_time()), std::nextafter(limit, 0.0)),
                    std::nextafter(step_start_, limit));
  }

  void take_record(double time, double step_size) {
    record_ = MethodWrapper::measure();
    record_.time = time;
    record_.step += idle_steps_;
    record_.step_size = step_size;
    const double rate = (*rate_)(time);  // which may be infinite at t = 0
    record_.dissipation *= std::isfinite(rate) ? rate : NAN;
  }

  /// The inner method knows only the flow time.
  Diagnostic retimed(const Diagnostic& found) const {
    return found.retimed([&](double flow) { return rate_->time_at(flow); });
  }

  void in_own_time(const std::function<void()>& work) const {
    try {
      work();
    } catch (const SolverFailure& failure) {
      throw SolverFailure(retimed(failure.cause));
    }
  }

  void pass_on_warnings(Warnings& warnings) const {
    for (const Diagnostic& found : inner_warnings_.all()) {
      if (!warnings.given(found.code)) warnings.add(retimed(found));
    }
  }

  std::shared_ptr<const LearningRate> rate_;
  std::vector<double> outputs_;
  Warnings inner_warnings_;
  Record record_;
  double step_start_ = 0;
  long idle_steps_ = 0;  // to an output time, while the rate is zero
};

}  // namespace

std::unique_ptr<Method> with_learning_rate(const Case& problem, std::unique_ptr<Method> inner,
                                           Console& console) {
  return std::make_unique<Rescheduled>(problem, std::move(inner), console);
}

}  // namespace mirrorflow
