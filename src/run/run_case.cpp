// The loop from coarse to fine.
#include "run/run_case.hpp"

#include "input/chosen_keys.hpp"
#include "mesh/partition.hpp"
#include "output/checkpoint.hpp"
#include "output/columns.hpp"
#include "refinement/refiner.hpp"
#include "run/run.hpp"

namespace mirrorflow {
namespace {

RunOutcome outcome_in(const Json& summary) {
  return {true, record_from(columns_in(summary.at("final"))), summary.at("solve_seconds"),
          diagnostics_in(summary), columns_in(summary.value("errors", Json::object()))};
}

/// Solves one level, in a folder that is open already or else in none.
RunOutcome run_in(OutputFolder* folder, bool resumes, const Case& problem, const Job& job,
                  const RunHooks& hooks, const Training* training = nullptr) {
  std::optional<StoredRun> stored;
  if (resumes) stored.emplace(*folder, problem, training);
  if (stored && hooks.refiner != nullptr && hooks.refiner->asks_anew()) stored->reopen();
  if (stored && stored->finished()) {
    job.console.line(job.output.string() + " is already finished");
    if (const auto change = stored->unapplied_change(); !change.empty())
      job.console.warning({Code::change_not_applied, change});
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

/// The summary, or else the newest checkpoint's description. Null if neither says what was solved.
Json stored_record(const OutputFolder& folder) {
  const std::optional<Json> summary = read_summary(folder, "run");
  Json record = summary && summary->contains("identity") ? *summary : Json();
  for (const std::string& name : checkpoint_names) {
    if (!folder.has(name)) continue;
    const std::optional<Json> description = read_description(folder.path() / name, folder.ranks());
    if (!description) continue;
    if (record.is_null()) record = *description;
    record["frame_times"] = description->value("frame_times", Json::array());
    break;
  }
  return record;
}

/// Solves a level and writes nothing. False if it must be solved again in the folder: as the
/// result, or so that it can be saved.
bool try_level(Refiner& refiner, const Job& job, const RunHooks& hooks) {
  const Case level = refiner.next().level;
  // A mesh that is too small for all the ranks is solved by each of them alone.
  const bool shared =
      level.scheme.on_points() || Partition::exists(level.mesh.cells, job.ranks.size());
  const Communicator ranks = shared ? job.ranks : Communicator::self();
  Console silent(ranks, true);
  // However little time a job has, it gets as far as a level that it can save.
  const StopRule stop{shared ? job.stop.signalled : nullptr};
  const Job trial{ranks, silent, {}, Existing::refuse, stop, job.shared};
  const RunHooks quiet{.brief = true,
                       .silent_warnings = true,
                       .refiner = &refiner,
                       .trial = shared && hooks.observer == nullptr};
  return run_in(nullptr, false, level, trial, quiet).superseded;
}

}  // namespace

RunOutcome run_case(const Case& problem, const Job& job, const RunHooks& hooks,
                    const Training* training) {
  require_solvable(problem, training);
  for (const auto& note : problem.notes) {
    if (!hooks.brief) job.console.note(note);
  }
  std::optional<OutputFolder> folder;
  if (!job.output.empty()) folder.emplace(job.output, job.existing, job.ranks);
  bool resumes = folder && job.resumes();
  if (training != nullptr)
    return run_in(folder ? &*folder : nullptr, resumes, problem, job, hooks, training);

  Refiner refiner(problem, job, hooks.brief);
  RunHooks own = hooks;
  own.refiner = &refiner;
  const Json record = resumes ? stored_record(*folder) : Json();
  if (record.contains("refinement")) {
    refiner.resume(record, record.value("frame_times", std::vector<double>()));
  } else if (!record.is_null()) {
    // An earlier release's run goes on at the size that it has.
    return run_in(&*folder, true, problem, job, hooks);
  } else if (resumes) {
    const StoredRun nothing_lost(*folder, problem);
    resumes = folder->has(checkpoint_names[0]) || folder->has(checkpoint_names[1]);
  }

  for (;; resumes = false) {
    const bool watched = hooks.observer != nullptr && chooses_size(problem) && !refiner.next().last;
    const bool written = resumes || (refiner.next().worth_writing && !watched);
    if (!written && try_level(refiner, job, hooks)) continue;
    refiner.fit_ranks();
    const Case level = refiner.next().level;
    RunOutcome outcome = run_in(folder ? &*folder : nullptr, resumes, level, job, own);
    if (!outcome.superseded) return outcome;
  }
}

}  // namespace mirrorflow
