#include "run/run.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/codes.hpp"
#include "core/dense.hpp"
#include "core/failure.hpp"
#include "finite_volume/footprint.hpp"
#include "input/case_file.hpp"
#include "input/identity.hpp"
#include "output/checkpoint.hpp"
#include "output/columns.hpp"
#include "refinement/refiner.hpp"
#include "run/error_report.hpp"
#include "run/monitor_observer.hpp"
#include "run/progress_observer.hpp"
#include "run/state_observer.hpp"

namespace mirrorflow {
namespace {

Json row_details(const Columns& row) {
  Json details = object_of(row);
  for (const char* count : {"step", "linear_iterations"}) {
    if (details.contains(count)) details[count] = details[count].get<long>();
  }
  return details;
}

/// The time up to which the column has bounds.
double last_time_bounded(const ErrorBounds& bounds, std::string_view column) {
  double time = 0;
  for (const Columns& row : bounds.rows) {
    if (std::isnan(value_in(row, column))) break;
    time = value_in(row, "time");
  }
  return time;
}

/// Time, memory and traffic, each on the rank that has most of it.
Json cost_details(const Phases& phases, double setup_seconds, const Traffic& traffic,
                  const Communicator& ranks) {
  const auto most = [&](auto count) { return std::llround(ranks.max(static_cast<double>(count))); };
  auto seconds = phases.seconds();
  ranks.max(seconds);
  Json by_phase{{"setup", setup_seconds}};
  for (std::size_t k = 0; k < seconds.size(); ++k) by_phase[phase_names[k]] = seconds[k];
  return {{"instruction_set", instruction_set()},
          {"phase_seconds", by_phase},
          {"peak_memory_bytes", most(peak_bytes())},
          {"busiest_rank",
           {{"messages", most(traffic.messages)},
            {"message_bytes", most(traffic.message_bytes)},
            {"reductions", most(traffic.reductions)},
            {"reduced_bytes", most(traffic.reduced_bytes)}}}};
}

}  // namespace

Run::Run(const Case& problem, const Training* training, const Job& job, const RunHooks& hooks,
         OutputFolder* folder, StoredRun* stored)
    : training_(training),
      job_(job),
      hooks_(hooks),
      folder_(folder),
      stored_(stored),
      solver_(make_solver(problem, job, training)),
      setup_seconds_(since_start_.seconds()),
      warnings_(job.console, hooks.silent_warnings || hooks.refiner != nullptr) {
  if (hooks.refiner != nullptr) hooks.refiner->begin(problem_, method_, job.ranks);
  for (const Diagnostic& each : problem.warnings) warnings_.add(each);
  method_.describe([&](const std::string& line) { say(line); }, warnings_);
}

RunOutcome Run::operator()() {
  if (folder_ != nullptr) folder_->require_free(file_names(solver_));
  const std::optional<Json> checkpoint =
      stored_ != nullptr ? stored_->restore(method_, warnings_) : std::nullopt;
  if (checkpoint) solve_seconds_ = checkpoint->at("tally").at("solve_seconds");
  if (checkpoint && checkpoint->contains("level") && hooks_.refiner != nullptr)
    hooks_.refiner->assessment().restore(checkpoint->at("level"));
  const bool done_before = checkpoint && stored_->finished() &&
                           method_.measure().time == stored_->finished()->at("final").at("time");
  bool finished = done_before || prepare();
  if (checkpoint) {
    if (!finished) return outcome(false);
    say("resuming  at " + state_text(problem_.model(), method_.measure()));
  }
  if (!done_before) {
    try {
      if (folder_ != nullptr) open_folder(checkpoint);
      const Ending ending = finished ? march(checkpoint.has_value()) : Ending::stopped;
      if (ending == Ending::superseded) return {.superseded = true};
      finished = ending == Ending::finished;
      if (finished) tell_warnings();
      summarise(finished ? "finished" : "stopped");
    } catch (const std::exception& error) {
      tell_warnings();
      if (frames_) mark_failed(*folder_, error.what(), progress_details());
      throw;
    }
    if (const std::string reason = hooks_.refiner != nullptr ? hooks_.refiner->reason() : "";
        !reason.empty() && finished)
      say("method    " + reason);
    say(fmt::format("{}  {}, solved in {}",
                    !finished          ? "stopped "
                    : method_.steady() ? "steady  "
                                       : "finished",
                    state_text(problem_.model(), method_.measure()),
                    duration_text(solve_seconds_)));
    if (errors_) {
      for (const std::string& line : error_lines(problem_, method_.measure(), *errors_)) say(line);
    }
    for (const std::string name : {"test_risk", "accuracy", "test_accuracy"}) {
      const double value = value_in(method_.row(), name);
      if (!std::isnan(value) && !(errors_ && name == "test_risk"))
        say(fmt::format("{:9} {:.6g}", name, value));
    }
  }
  if (done_before) tell_warnings();
  if (finished && hooks_.at_end) hooks_.at_end(solver_);
  return outcome(finished);
}

void Run::say(const std::string& text) const {
  if (!hooks_.brief) job_.console.line(text);
}

/// Those of a level are held back for as long as another level may cure them.
void Run::tell_warnings() {
  if (!hooks_.silent_warnings) warnings_.release();
}

bool Run::prepare() {
  const Stopwatch watch;
  const bool ready = method_.prepare([&](const std::string& line) { say(line); },
                                     [&] { return job_.ranks.any(job_.stop.due()); });
  solve_seconds_ += watch.seconds();
  return ready;
}

std::vector<std::string> Run::file_names(const Solver& solver) {
  std::vector<std::string> names = FrameObserver::names(solver.problem, *solver.method);
  names.insert(names.end(), {summary_name, case_name, History::name});
  names.insert(names.end(), checkpoint_names.begin(), checkpoint_names.end());
  if (solver.problem.output.errors && solver.states_errors()) names.emplace_back(errors_name);
  return names;
}

/// Carries on from a checkpoint, or without one clears the folder.
void Run::open_folder(const std::optional<Json>& checkpoint) {
  std::vector<std::string> names = file_names(solver_);
  checkpoint ? folder_->claim(names)
             : folder_->start_afresh(names, inputs_of(problem_, folder_->case_place()));
  // Those of an earlier end no longer hold.
  folder_->remove_if([](const std::string& name) { return name == errors_name; });
  folder_->write(case_name, to_toml(problem_, folder_->case_place()));
  identity_ = identity_of(problem_, training_);
  if (!history_.emplace(*folder_, method_, poll_).history().complete())
    warnings_.add({Code::history_incomplete});
  frames_.emplace(problem_, method_, *folder_,
                  checkpoint ? checkpoint->at("frame_times").get<std::vector<double>>()
                             : std::vector<double>());
  summarise("running");
}

Run::Ending Run::march(bool resumed) {
  constexpr double longest_trial = 1;  // in the seconds of `Method::work`
  Refiner* const refiner = hooks_.refiner;
  const long first_step = method_.measure().step;
  MonitorObserver monitor(warnings_);
  ProgressObserver progress(problem_, job_.console, method_.measure().time);
  CheckpointObserver checkpoints(
      problem_, job_, folder_, method_.measure(), resumed, [&] { return checkpoint_description(); },
      poll_);
  std::vector<Observer*> observers;
  std::optional<StateObserver> states;
  if (history_ && frames_) {
    observers.insert(observers.end(), {&*history_, &*frames_,
                                       &states.emplace(problem_, *folder_, method_.row_number())});
  }
  if (hooks_.observer != nullptr) observers.push_back(hooks_.observer);
  observers.insert(observers.end(), {&progress, &checkpoints});

  for (;;) {
    poll_.settle(job_.ranks);
    monitor.observe(method_);
    if (refiner != nullptr && !refiner->goes_on(method_, warnings_.all()))
      return Ending::superseded;
    if (refiner == nullptr || refiner->size_is_final()) tell_warnings();
    for (Observer* observer : observers) observer->observe(method_);
    if (checkpoints.stopping()) return Ending::stopped;
    if (at_end(problem_, method_)) break;
    if (hooks_.trial && method_.work() > longest_trial &&
        method_.measure().time < problem_.times().end / 2)
      return Ending::stopped;
    if (!advance(checkpoints)) return Ending::superseded;
  }
  if (history_) history_->check();
  monitor.conclude(problem_, method_);
  const bool needs_errors =
      problem_.output.errors || (refiner != nullptr && !refiner->size_is_final());
  if (needs_errors && solver_.states_errors() &&
      !estimate_errors(method_.measure().step > first_step)) {
    checkpoints.save(method_);
    return Ending::stopped;
  }
  if (refiner != nullptr && !refiner->accepts(method_, errors_, warnings_))
    return Ending::superseded;
  if (errors_ && history_ && warnings_.given(Code::entropy_unresolved))
    history_->history().clear_after(last_time_bounded(*errors_, "entropy"), "entropy");
  if (!problem_.output.errors) errors_.reset();
  if (errors_ && folder_ != nullptr) folder_->write(errors_name, csv_of(errors_->rows));
  return Ending::finished;
}

/// False if the job had to stop. The estimate is not saved in parts, so a job that has had nothing
/// else to do finishes it whatever its limit on time. Otherwise resubmitting might never end.
bool Run::estimate_errors(bool took_steps) {
  const Stopwatch watch;
  job_.console.start_progress();
  errors_ = method_.estimate_errors(warnings_, [&] {
    // It takes about as long as the run did. Beyond that there is no telling.
    if (const double seconds = watch.seconds(); seconds > 2)
      job_.console.progress(seconds / std::max(solve_seconds_, 1.25 * seconds),
                            "estimating the errors");
    return job_.ranks.any(took_steps ? job_.stop.due() : job_.stop.asked());
  });
  error_seconds_ = watch.seconds();
  return errors_.has_value();
}

/// False if the step failed, and the refiner has chosen another level.
bool Run::advance(CheckpointObserver& checkpoints) {
  const Stopwatch watch;
  const Traffic before = job_.ranks.traffic();
  try {
    method_.set_poll(&poll_);
    method_.advance();
    method_.set_poll(nullptr);
  } catch (const SolverFailure& failure) {
    if (hooks_.refiner != nullptr && !hooks_.refiner->size_is_final()) {
      hooks_.refiner->failed();
      return false;
    }
    if (folder_ == nullptr) throw;
    checkpoints.save(method_);
    summarise("failed", failure.what());
    throw Failure(failure.cause.code, "{}. The last good state is in {}", failure.cause.words(),
                  cited(job_.output / checkpoint_names[0]));
  }
  solve_seconds_ += watch.seconds();
  const Traffic& after = job_.ranks.traffic();
  traffic_.reductions += after.reductions - before.reductions;
  traffic_.reduced_bytes += after.reduced_bytes - before.reduced_bytes;
  traffic_.messages += after.messages - before.messages;
  traffic_.message_bytes += after.message_bytes - before.message_bytes;
  return true;
}

Json Run::checkpoint_description() {
  history_.value().check();
  history_->history().sync();
  Json tally = diagnostic_details(warnings_.all());
  tally["solve_seconds"] = solve_seconds_;
  Json description{{"case", to_toml(problem_)},
                   {"identity", identity_},
                   {"stepping", stepping_of(problem_)},
                   {"frame_times", frames_.value().times()},
                   {"tally", tally}};
  if (hooks_.refiner != nullptr)
    description.update({{"refinement", hooks_.refiner->details()},
                        {"level", hooks_.refiner->assessment().progress()}});
  return description;
}

/// The part of the summary that a rank knows without asking the others.
Json Run::progress_details() const {
  Json details{{"solve_seconds", solve_seconds_},
               {"wall_seconds", since_start_.seconds()},
               {"steps", method_.measure().step},
               {"final", row_details(method_.row())}};
  details.update(diagnostic_details(warnings_.all()));
  return details;
}

void Run::summarise(std::string_view status, const std::string& error) {
  if (!frames_) return;
  frames_->list_all();
  Json details = progress_details();
  if (errors_) details.update(error_details(*errors_));
  if (hooks_.refiner != nullptr) details["refinement"] = hooks_.refiner->details();
  details["steady"] = method_.steady();
  if (problem_.table) details["data"] = table_details(problem_);
  details.update(method_.details());
  details.update(cost_details(method_.phases(), setup_seconds_, traffic_, job_.ranks), true);
  details["phase_seconds"]["errors"] = error_seconds_;
  if (!error.empty()) details["error"] = error;
  details.update(
      {{"notes", problem_.notes}, {"identity", identity_}, {"stepping", stepping_of(problem_)}});
  write_summary(*folder_, command_of(training_), status, details);
}

RunOutcome Run::outcome(bool finished) const {
  RunOutcome outcome{finished, method_.measure(), solve_seconds_, warnings_.all()};
  if (errors_) {
    outcome.errors = errors_->at_end();
  } else if (finished && stored_ != nullptr && stored_->finished()) {
    outcome.errors = columns_in(stored_->finished()->value("errors", Json::object()));
  }
  return outcome;
}

}  // namespace mirrorflow
