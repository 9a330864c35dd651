#include "run/resume.hpp"

#include <fmt/core.h>

#include "case/identity.hpp"

namespace mirrorflow {

StoredRun::StoredRun(OutputFolder& folder, Case& problem) : folder_(folder) {
  const Communicator& ranks = folder.ranks();
  const std::optional<Json> summary = read_summary(folder, "run");
  std::vector<Settings> identities;
  for (const std::string& name : checkpoint_names) {
    const std::filesystem::path path = folder.path() / name;
    if (!ranks.any(ranks.is_root() && std::filesystem::exists(path))) continue;
    const auto& description = checkpoints_.emplace_back(name, read_description(path, ranks)).second;
    if (description) identities.push_back(description->identity);
  }
  if (summary && summary->contains("identity"))
    identities.push_back(summary->at("identity").get<Settings>());
  if (identities.empty()) return;
  adopt_choices(problem, identities.front());
  const Settings identity = identity_of(problem, ranks);
  for (const Settings& earlier : identities)
    require_same(earlier, identity, folder.path().string());

  if (!summary || summary->value("status", "") != "finished") return;
  const double reached = summary->at("final").at("time");
  require_not_past(reached, problem);
  const std::optional<double>& wanted = problem.time.steady_tolerance;
  if (reached == problem.time.end || (wanted && summary->value("steady_change", *wanted) < *wanted))
    finished_ = summary;
}

void StoredRun::require_not_past(double reached, const Case& problem) const {
  if (reached <= problem.time.end) return;
  throw InputError(
      fmt::format("cannot resume in {}: it has reached t = {}, which is past time.end = {}",
                  folder_.path().string(), reached, problem.time.end));
}

std::string StoredRun::unapplied_change(const Case& problem) const {
  if (!finished_) return {};
  return first_change(finished_->value("stepping", Settings()), stepping_of(problem));
}

std::optional<StoredRun::State> StoredRun::load(const Solver& solver, Warnings& warnings) {
  if (checkpoints_.empty()) return std::nullopt;
  for (auto& [name, description] : checkpoints_) {
    if (!description) continue;
    std::optional<Plane> masses = read_masses(folder_.path() / name, *description, solver.mesh());
    if (!masses) continue;
    const double time = description->clock.time;
    require_not_past(time, solver.problem());
    for (const auto& [kind, text] : description->tally.warnings) warnings.add(text, kind);
    if (name != checkpoints_.front().first) {
      warnings.add(
          fmt::format("{} is damaged (truncated or altered); resuming from the previous "
                      "checkpoint, at t = {:.6g}",
                      (folder_.path() / checkpoint_names[0]).string(), time));
      // Or the next checkpoint would put it in the good one's place.
      folder_.remove_if([](const std::string& file) { return file == checkpoint_names[0]; });
    }
    const std::string change = first_change(description->stepping, stepping_of(solver.problem()));
    if (!change.empty() && !finished_) {
      warnings.add(fmt::format("{} at t = {:.6g}, so case.toml does not repeat this run exactly",
                               change, time));
    }
    return State{std::move(*description), std::move(*masses)};
  }
  throw InputError(fmt::format(
      "every checkpoint in {} is damaged (truncated or altered). Start afresh with --overwrite",
      folder_.path().string()));
}

}  // namespace mirrorflow
