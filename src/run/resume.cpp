#include "run/resume.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "input/case_file.hpp"
#include "input/chosen_keys.hpp"
#include "input/identity.hpp"
#include "method/stop_risk.hpp"
#include "output/checkpoint.hpp"
#include "output/history.hpp"
#include "points/training.hpp"

namespace mirrorflow {
namespace {

constexpr const char* stop_key = "time.stop_risk";

}  // namespace

Settings identity_of(const Case& problem, const Training* training) {
  Settings identity = identity_of(problem);
  if (training == nullptr) return identity;
  if (problem.times().stop_risk) identity[stop_key] = settings_of(problem).at(stop_key);
  const Json options = options_of(*training);
  for (const auto& [name, value] : options.items()) identity["--" + name] = value.dump();
  return identity;
}

StoredRun::StoredRun(OutputFolder& folder, Case problem, const Training* training)
    : folder_(folder), problem_(std::move(problem)), training_(training != nullptr) {
  const Communicator& ranks = folder.ranks();
  const std::optional<Json> summary = read_summary(folder, command_of(training));
  std::vector<Settings> identities;
  for (const std::string& name : checkpoint_names) {
    const std::filesystem::path path = folder.path() / name;
    if (!ranks.any(ranks.is_root() && std::filesystem::exists(path))) continue;
    const auto& description = checkpoints_.emplace_back(name, read_description(path, ranks)).second;
    if (description) identities.push_back(description->at("identity").get<Settings>());
  }
  if (summary && summary->contains("identity"))
    identities.push_back(summary->at("identity").get<Settings>());
  if (identities.empty()) {
    // The summary is written ahead of the history's first row.
    if (!checkpoints_.empty() || std::ranges::count(folder.read(History::name), '\n') < 2) return;
    // These are the remains of an --overwrite that was cut short.
    if (!folder.has(summary_name) && folder.has(draft_of(summary_name))) return;
    throw Refusal(Code::damaged_file,
                  "cannot resume in {}: it holds results, but no checkpoint and no {} that can be "
                  "read.\nStart afresh with `--overwrite`",
                  cited(folder.path()), summary_name);
  }
  if (training == nullptr) problem_ = with_chosen(std::move(problem_), identities.front());
  const Settings identity = identity_of(problem_, training);
  for (const Settings& stored : identities)
    require_resumable(stored, identity, folder.path(), training_);
  same_stop_ = identity.contains(stop_key) && identities.front()[stop_key] == identity.at(stop_key);

  if (!summary || summary->value("status", "") != "finished") return;
  const double reached = summary->at("final").at("time");
  const double risk = summary->at("final").value("risk", 0.0);
  require_not_past(reached, risk);
  const std::optional<double>& wanted = problem_.times().steady_tolerance;
  if (reached == problem_.times().end || reached_stop_risk(problem_, risk) ||
      (wanted && summary->value("steady_change", *wanted) < *wanted))
    finished_ = summary;
}

/// A run ends at time.stop_risk itself, and a training at the first update that is below it.
void StoredRun::require_not_past(double reached, double risk) const {
  const std::optional<double>& stop = problem_.times().stop_risk;
  if (stop && !same_stop_ && reached > 0 &&
      risk < *stop - 1000 * stop_risk_tolerance * std::abs(*stop)) {
    throw Refusal(Code::past_the_end,
                  "cannot resume in {}: its risk has fallen to {:.7g}, past `time.stop_risk` = {}",
                  cited(folder_.path()), risk, *stop);
  }
  if (reached <= problem_.times().end) return;
  throw Refusal(Code::past_the_end,
                "cannot resume in {}: it has reached t = {}, which is past `time.end` = {}",
                cited(folder_.path()), reached, problem_.times().end);
}

Diagnostic::Fields StoredRun::unapplied_change() const {
  if (!finished_ || training_) return {};
  return first_change(finished_->value("stepping", Settings()), stepping_of(problem_));
}

const StoredRun::Checkpoint& StoredRun::restore_newest(Method& method) const {
  for (const Checkpoint& checkpoint : checkpoints_) {
    const auto& [name, description] = checkpoint;
    if (!description || !method.restore(folder_.path() / name, *description)) continue;
    require_not_past(method.measure().time, method.measure().risk);
    return checkpoint;
  }
  throw Refusal(
      Code::damaged_file,
      "every checkpoint in {} is damaged (truncated or altered).\nStart afresh with `--overwrite`",
      cited(folder_.path()));
}

void StoredRun::require_restorable(Method& method) const {
  if (!checkpoints_.empty()) restore_newest(method);
}

std::optional<Json> StoredRun::restore(Method& method, Warnings& warnings) {
  if (checkpoints_.empty()) return std::nullopt;
  const auto& [name, stored] = restore_newest(method);
  const Json& description = stored.value();
  const double time = method.measure().time;
  for (const Diagnostic& given : diagnostics_in(description.at("tally")))
    warnings.add_another(given);
  if (name != checkpoints_.front().first) {
    warnings.add_another(
        {Code::checkpoint_damaged,
         {{"file", (folder_.path() / checkpoint_names[0]).string()}, {"time", time}}});
    // Or the next checkpoint would put it in the good one's place.
    folder_.remove_if([](const std::string& file) { return file == checkpoint_names[0]; });
  }
  Diagnostic::Fields change =
      first_change(description.at("stepping").get<Settings>(), stepping_of(problem_));
  if (!change.empty() && !finished_ && !training_) {
    change["time"] = time;
    warnings.add_another({Code::stepping_changed, change});
  }
  return stored;
}

}  // namespace mirrorflow
