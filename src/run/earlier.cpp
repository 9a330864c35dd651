#include "run/earlier.hpp"

#include <fmt/core.h>

#include "io/identity.hpp"

namespace mirrorflow {

EarlierRun::EarlierRun(OutputFolder& folder, Case& problem)
    : folder_(folder), summary_(read_summary(folder, "run")) {
  const Communicator& ranks = folder.ranks();
  std::optional<Settings> identity;
  for (const std::string& name : checkpoint_names) {
    const std::filesystem::path path = folder.path() / name;
    if (!ranks.any(ranks.is_root() && std::filesystem::exists(path))) continue;
    const auto& description = checkpoints_.emplace_back(name, read_description(path, ranks)).second;
    if (description && !identity) identity = description->identity;
  }
  if (summary_ && !identity) identity = summary_->at("identity").get<Settings>();
  if (!identity) return;
  adopt_choices(problem, *identity);
  require_same(*identity, identity_of(problem, ranks), folder.path().string());

  if (!summary_ || summary_->at("status") != "finished") return;
  const double reached = summary_->at("final").at("time");
  const std::optional<double>& wanted = problem.time.steady_tolerance;
  if (reached >= problem.time.end ||
      (wanted && summary_->value("steady_change", *wanted) < *wanted))
    finished_ = summary_;
  if (reached > problem.time.end) {
    throw InputError(
        fmt::format("cannot resume in {}: it has reached t = {}, which is past time.end = {}",
                    folder.path().string(), reached, problem.time.end));
  }
}

std::vector<std::string> EarlierRun::warnings() const {
  return summary_ ? summary_->value("warnings", std::vector<std::string>())
                  : std::vector<std::string>();
}

std::optional<EarlierRun::State> EarlierRun::load(const Solver& solver, Warnings& warnings) {
  if (checkpoints_.empty()) return std::nullopt;
  for (auto& [name, description] : checkpoints_) {
    const std::filesystem::path path = folder_.path() / name;
    std::optional<Plane> masses =
        description ? read_masses(path, *description, solver.mesh()) : std::nullopt;
    if (!masses) continue;
    if (description->clock.time > solver.problem().time.end) {
      throw InputError(
          fmt::format("cannot resume in {}: it has reached t = {}, which is past time.end = {}",
                      folder_.path().string(), description->clock.time, solver.problem().time.end));
    }
    if (name != checkpoints_.front().first) {
      warnings.add(
          fmt::format("{} is damaged (truncated or altered); resuming from the previous "
                      "checkpoint, at t = {:.6g}",
                      (folder_.path() / checkpoint_names[0]).string(), description->clock.time));
      // Or the next checkpoint would put it in the good one's place.
      folder_.remove_if([](const std::string& file) { return file == checkpoint_names[0]; });
    }
    return State{std::move(*description), std::move(*masses)};
  }
  throw InputError(fmt::format(
      "every checkpoint in {} is damaged (truncated or altered). Start afresh with --overwrite",
      folder_.path().string()));
}

}  // namespace mirrorflow
