#include "run/run_case.hpp"

#include <fmt/core.h>

#include "case/case_file.hpp"
#include "run/recorder.hpp"
#include "run/report.hpp"
#include "run/resume.hpp"
#include "upwind/footprint.hpp"
#include "upwind/picard.hpp"

namespace mirrorflow {
namespace {

std::string state_text(const Solver& solver) {
  const Record& record = solver.record();
  const Model& model = solver.problem().model;
  std::string when = fmt::format("t = {:.6g}  step {}", record.time, record.step);
  if (model.flow) return when;
  return when + (model.data ? fmt::format("  risk {:.7f}", record.risk)
                            : fmt::format("  energy {:.7g}", record.energy));
}

/// The time loop and its observers.
class Run {
 public:
  Run(Case problem, const Job& job, const RunHooks& hooks)
      : job_(job), hooks_(hooks), solver_(std::move(problem), job.ranks), warnings_(job.console) {
    setup_seconds_ = since_start_.seconds();
    say(mesh_text(solver_.problem(), solver_.mesh().partition()));
    say(field_text(solver_.field().report()));
    for (const std::string& text : solver_.warnings()) warnings_.add(text);
  }

  RunOutcome operator()(OutputFolder* folder, StoredRun* earlier) {
    std::optional<StoredRun::State> state =
        earlier != nullptr ? earlier->load(solver_, warnings_) : std::nullopt;
    const bool done_before =
        state && earlier->finished() &&
        state->description.clock.time == earlier->finished()->at("final").at("time");
    if (state) earlier_ = state->description.tally;
    bool finished =
        done_before || solver_.problem().time.method != TimeMethod::picard || find_path();
    if (state) {
      if (!finished) return outcome(false);
      solver_.restart(std::move(state->masses), state->description.clock);
      say("resuming  at " + state_text(solver_));
    }
    if (!done_before) {
      try {
        if (folder != nullptr) open(*folder, state ? &state->description : nullptr);
        finished = finished && march();
        summarise(finished ? "finished" : "stopped");
      } catch (const std::exception& error) {
        if (recorder_) mark_failed(*folder, error.what(), progress_details());
        throw;
      }
      say(fmt::format("{}  {}, solved in {}",
                      !finished          ? "stopped "
                      : solver_.steady() ? "steady  "
                                         : "finished",
                      state_text(solver_), duration_text(tally().solve_seconds)));
    }
    if (finished && hooks_.at_end) hooks_.at_end(solver_);
    return outcome(finished);
  }

 private:
  void say(const std::string& text) const {
    if (!hooks_.brief) job_.console.line(text);
  }

  RunOutcome outcome(bool finished) const {
    return {{finished, solver_.record(), warnings_.all()}, tally().solve_seconds};
  }

  Tally tally() const {
    const Diffusion* diffusion = solver_.diffusion();
    return {
        earlier_.solve_seconds + solve_seconds_,
        earlier_.first_order_steps + (diffusion != nullptr ? diffusion->first_order_steps() : 0),
        warnings_.by_kind()};
  }

  bool find_path() {
    const Stopwatch watch;
    const bool found = iterate_paths(
        solver_,
        [&](double residual) {
          residuals_.push_back(residual);
          say(fmt::format("picard    sweep {:2}  residual {:.3e}", residuals_.size(), residual));
        },
        [&] { return job_.ranks.any(job_.stop.due()); });
    solve_seconds_ += watch.seconds();
    return found;
  }

  void open(OutputFolder& folder, const Checkpoint* resumed) {
    recorder_.emplace(solver_, folder, resumed);
    if (!recorder_->history_complete())
      warnings_.add("history.csv lacks some rows from before the checkpoint");
    summarise("running");
  }

  /// False if it stopped before the end.
  bool march() {
    const double end = solver_.problem().time.end;
    const long first_step = solver_.clock().step;
    job_.console.start_progress(solver_.clock().time / end);
    for (;; step()) {
      warnings_.watch(solver_);
      if (recorder_) recorder_->record();
      if (hooks_.watch) hooks_.watch(solver_.record());
      if (!solver_.finished())
        job_.console.progress(solver_.clock().time / end, state_text(solver_));

      // However little time it has, a job takes one step, so that resubmitting it comes to an end.
      const bool wanted = solver_.clock().step > first_step ? job_.stop.due() : job_.stop.asked();
      std::array<double, 2> due{wanted ? 1.0 : 0.0,
                                recorder_ && recorder_->checkpoint_due() ? 1.0 : 0.0};
      job_.ranks.max(due);
      const bool stop = due[0] > 0 && !solver_.finished();
      if (recorder_ && (stop || due[1] > 0)) recorder_->checkpoint(tally());
      if (stop || solver_.finished()) return !stop;
    }
  }

  void step() {
    const Stopwatch watch;
    const Traffic before = job_.ranks.traffic();
    try {
      solver_.step();
    } catch (const SolverFailure& failure) {
      if (!recorder_) throw;
      recorder_->checkpoint(tally());
      summarise("failed", failure.what());
      throw RunError(fmt::format("{}. The last good state is in {}", failure.what(),
                                 (job_.output / checkpoint_names[0]).string()));
    }
    solve_seconds_ += watch.seconds();
    const Traffic& after = job_.ranks.traffic();
    traffic_.reductions += after.reductions - before.reductions;
    traffic_.reduced_bytes += after.reduced_bytes - before.reduced_bytes;
    traffic_.messages += after.messages - before.messages;
    traffic_.message_bytes += after.message_bytes - before.message_bytes;
  }

  /// The part of the summary that a rank knows without asking the others.
  Json progress_details() const {
    return {{"solve_seconds", tally().solve_seconds},
            {"wall_seconds", since_start_.seconds()},
            {"steps", solver_.clock().step},
            {"final", record_details(solver_.record())},
            {"warnings", warnings_.all()}};
  }

  void summarise(std::string_view status, const std::string& error = {}) {
    if (!recorder_) return;
    Json details = progress_details();
    details.update(solver_details(solver_, setup_seconds_, traffic_));
    if (const Diffusion* diffusion = solver_.diffusion()) {
      details["diffusion"] = {{"monotone", diffusion->monotone()},
                              {"first_order_steps", tally().first_order_steps}};
    }
    if (solver_.clock().change >= 0) details["steady_change"] = solver_.clock().change;
    if (!residuals_.empty()) details["picard_residuals"] = residuals_;
    if (!error.empty()) details["error"] = error;
    details["notes"] = solver_.problem().notes;
    recorder_->summarise(status, std::move(details));
  }

  const Job& job_;
  const RunHooks& hooks_;
  Stopwatch since_start_;
  Solver solver_;
  Warnings warnings_;
  std::optional<Recorder> recorder_;
  std::vector<double> residuals_;
  Traffic traffic_;
  Tally earlier_;  // from the jobs before this one
  double setup_seconds_ = 0;
  double solve_seconds_ = 0;
};

RunOutcome outcome_in(const Json& summary) {
  const Record last = record_from([&](std::string_view name) {
    return summary.at("final").at(std::string(name)).get<double>();
  });
  return {{true, last, summary.at("warnings")}, summary.at("solve_seconds")};
}

}  // namespace

Case load_on_all(const std::filesystem::path& path, const std::vector<std::string>& overrides,
                 const CustomParts& parts, const Communicator& ranks) {
  Case problem;
  ranks.agree([&] { problem = load_case(path, overrides, parts); });
  return problem;
}

RunOutcome run_case(Case problem, const Job& job, const RunHooks& hooks) {
  require_room(problem, job.ranks);
  for (const std::string& note : problem.notes) {
    if (!hooks.brief) job.console.line("note      " + note);
  }
  std::optional<OutputFolder> folder;
  std::optional<StoredRun> earlier;
  if (!job.output.empty()) folder.emplace(job.output, job.existing, job.ranks);
  if (folder && job.existing == Existing::resume) earlier.emplace(*folder, problem);
  if (earlier && earlier->finished()) {
    job.console.line(job.output.string() + " is already finished");
    if (const std::string change = earlier->unapplied_change(problem); !change.empty())
      job.console.warning(change + " since it finished. To apply that, use --overwrite");
    if (!hooks.at_end) return outcome_in(*earlier->finished());
  }
  settle_box(problem, job);
  return Run(std::move(problem), job, hooks)(folder ? &*folder : nullptr,
                                             earlier ? &*earlier : nullptr);
}

void dry_run(Case problem, const Job& job, int ranks) {
  const Partition partition(problem.mesh.cells, ranks);
  require_indexable(problem, partition);
  for (const std::string& note : problem.notes) job.console.line("note      " + note);
  settle_box(problem, job);
  const double bytes = bytes_needed(problem, partition);
  job.console.line(mesh_text(problem, partition));
  job.console.line(fmt::format("memory    at most about {:.0f} MB a rank, {:.0f} MB in all",
                               bytes / 1e6, ranks * bytes / 1e6));
  if (ranks == job.ranks.size()) require_room(problem, job.ranks);

  // What only a mesh can show, such as a start that misses the box, shows on a small one too.
  const Index asked = problem.mesh.cells;
  for (int& cells : problem.mesh.cells) cells = std::min(cells, 512);
  if (problem.mesh.cells != asked) {
    job.console.line(fmt::format("trial     the set-up is tried on {} x {} cells",
                                 problem.mesh.cells[0], problem.mesh.cells[1]));
  }
  job.ranks.on_root([&] {
    const Solver solver(problem, Communicator::self());
    for (const std::string& text : solver.warnings()) job.console.warning(text);
  });
  job.console.line("The case is valid. Nothing was written.");
}

RunResult run(const std::filesystem::path& case_file, const RunOptions& options) {
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) throw RunError("make a mirrorflow::Session before calling mirrorflow::run");
  if (options.resume && options.overwrite)
    throw InputError("resume and overwrite exclude each other");
  const Communicator ranks = Communicator::world();
  Console console(ranks, options.quiet);
  const Job job{ranks,
                console,
                options.output,
                options.resume      ? Existing::resume
                : options.overwrite ? Existing::overwrite
                                    : Existing::refuse,
                {nullptr, options.max_wall_seconds}};
  RunHooks hooks;
  if (options.watch)
    hooks.watch = [&](const Record& record) { ranks.agree([&] { options.watch(record); }); };
  return run_case(load_on_all(case_file, options.overrides, options.parts, ranks), job, hooks);
}

}  // namespace mirrorflow
