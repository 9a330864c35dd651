#include "run/run_case.hpp"

#include "core/device.hpp"
#include "core/failure.hpp"
#include "input/case_file.hpp"
#include "output/columns.hpp"
#include "refinement/refiner.hpp"
#include "run/methods.hpp"
#include "run/refined_run.hpp"
#include "run/run.hpp"

namespace mirrorflow {
namespace {

/// Calls a program's own function. If that throws on any rank, all throw.
class CallbackObserver final : public Observer {
 public:
  CallbackObserver(const RunOptions& options, const Communicator& ranks)
      : options_(options), ranks_(ranks) {}
  void observe(Method& method) override {
    ranks_.agree([&] { options_.watch(method.measure()); });
  }

 private:
  const RunOptions& options_;
  const Communicator& ranks_;
};

RunOutcome outcome_in(const Json& summary) {
  return {true, record_from(columns_in(summary.at("final"))), summary.at("solve_seconds"),
          diagnostics_in(summary), columns_in(summary.value("errors", Json::object()))};
}

}  // namespace

RunOutcome run_case(const Case& problem, const Job& job, const RunHooks& hooks,
                    const Training* training) {
  require_method_fits(problem, job.ranks, training);
  for (const auto& note : problem.notes) {
    if (!hooks.brief) job.console.note(note);
  }
  std::optional<OutputFolder> folder;
  if (!job.output.empty()) folder.emplace(job.output, job.existing, job.ranks);
  return run_in(folder ? &*folder : nullptr, folder && job.resumes(), problem, job, hooks,
                training);
}

RunOutcome run_in(OutputFolder* folder, bool resumes, const Case& problem, const Job& job,
                  const RunHooks& hooks, const Training* training) {
  std::optional<StoredRun> stored;
  if (resumes) stored.emplace(*folder, problem, training);
  if (stored && hooks.refiner != nullptr && hooks.refiner->asks_anew()) stored->reopen();
  if (stored && stored->finished()) {
    job.console.line(job.output.string() + " is already finished");
    if (const std::string change = stored->unapplied_change(); !change.empty())
      job.console.warning({Code::change_not_applied, {{"change", change}}});
    if (!hooks.at_end) return outcome_in(*stored->finished());
  }
  std::optional<Run> run;
  try {
    const Case& level = stored ? stored->problem() : problem;
    require_method_fits(level, job.ranks, training);
    run.emplace(level, training, job, hooks, folder, stored ? &*stored : nullptr);
  } catch (const InputError&) {
    // All ranks throw these together. Another level may avoid the cause, and if none does, the last
    // one throws again.
    if (hooks.refiner == nullptr || hooks.refiner->next().last || stored) throw;
    hooks.refiner->failed();
    return {.superseded = true};
  }
  return (*run)();
}

RunResult run(const std::filesystem::path& case_file, const RunOptions& options) {
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) throw RunError("make a mirrorflow::Session before calling mirrorflow::run");
  if (options.resume && options.overwrite)
    throw Refusal(Code::option_conflict, "resume and overwrite exclude each other");
  const Communicator ranks = Communicator::world();
  Console console(ranks, options.quiet);
  const Job job{ranks,
                console,
                options.output,
                options.resume      ? Existing::resume
                : options.overwrite ? Existing::overwrite
                                    : Existing::refuse,
                {nullptr, options.max_wall_seconds}};
  CallbackObserver callback(options, ranks);
  const RunHooks hooks{.observer = options.watch ? &callback : nullptr};
  const Device device = open_device(options.device, ranks);
  const RunOutcome outcome = run_refined(
      load_on_all(case_file, options.overrides, options.parts, ranks, device), job, hooks);
  RunResult result{
      outcome.finished, outcome.last, {}, {outcome.errors.begin(), outcome.errors.end()}};
  for (const Diagnostic& each : outcome.diagnostics) {
    if (!each.is_note()) result.warnings.push_back(each.message());
  }
  return result;
}

}  // namespace mirrorflow
