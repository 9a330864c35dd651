#include "study/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "finite_volume/footprint.hpp"
#include "input/case_file.hpp"
#include "input/chosen_keys.hpp"
#include "input/identity.hpp"
#include "input/keys.hpp"
#include "points/ensemble_diagnostics.hpp"
#include "points/footprint.hpp"
#include "study/comparison_report.hpp"
#include "study/study_folder.hpp"

namespace mirrorflow {
namespace {

/// Narrow ones first. Neighbours cost the same, so the ranks finish each round together.
std::vector<Training> plan(const Case& problem, const Comparison& comparison) {
  const std::set<int> widths(comparison.widths.begin(), comparison.widths.end());
  if (widths.size() * comparison.seeds > limits::compared_ensembles) {
    throw Refusal(Code::over_limit,
                  "`--widths` and `--seeds` make {} ensembles, and the limit is {}",
                  widths.size() * comparison.seeds, limits::compared_ensembles);
  }
  std::vector<Training> trainings;
  for (const int width : widths) {
    Training training = comparison.training;
    training.width = width;
    require_trainable(problem, training);
    for (int k = 0; k < comparison.seeds; ++k, ++training.seed) trainings.push_back(training);
  }
  return trainings;
}

/// A run may go on to a later time, or with other steps. Errors that are already measured may not.
Settings fixed_among(Settings settings) {
  std::erase_if(settings, [](const auto& entry) {
    const std::string& key = entry.first;
    return rule_for(key).on_resume != OnResume::fixed && !key.starts_with("time.") &&
           key != "scheme.cfl";
  });
  return settings;
}

Settings comparison_identity(const Case& problem, const Training& training) {
  Settings identity = identity_of(problem);
  identity.merge(fixed_among(settings_of(problem)));
  identity["--step"] = fmt::format("{}", training.step);
  identity["--batch"] = std::to_string(training.batch);
  return identity;
}

class Study {
 public:
  Study(const Case& problem, const Comparison& comparison, const Job& job)
      : problem_(problem),
        comparison_(comparison),
        job_(job),
        trainings_(plan(problem, comparison)),
        sampler_(problem),
        folder_(job, "compare") {
    const Training& widest = trainings_.back();
    require_memory(
        job.ranks.rank() < trainings_.size() ? training_bytes_needed(problem, widest, 1) : 0,
        fmt::format("the width {}, of which each rank trains its own,", widest.width), "units",
        job.ranks);
    if (const std::optional<Json>& earlier = folder_.summary()) {
      const Settings stored = earlier->at("identity");
      limit_case_ = with_chosen(problem, stored);
      require_same(fixed_among(stored), identity(), job.output.string());
      held_back_ = earlier->at("held_back");
      moves_ = earlier->at("moves");
      for (const Json& row : earlier->at("members")) {
        Member& member = finished_[{row.at(0), row.at(1)}];
        member.errors = {row.at(2), row.at(3), row.at(4)};
        row.at(5).get_to(member.scores);
      }
    } else if (folder_.resumed() && folder_.has("members.csv")) {
      throw Refusal(
          Code::damaged_file,
          "cannot resume in {}: {} cannot be read, and only it tells how the finished ensembles "
          "were trained.\nMove members.csv away to train them again, or choose another `-o`",
          cited(job.output), summary_name);
    }
  }

  bool operator()() {
    if (!limit_case_) limit_case_ = case_of_limit(problem_, trainings_.back().width, job_);
    if (!limit_case_) return false;
    check_limit(*limit_case_, folder_);
    std::vector<std::string> names = limit_folders;
    names.insert(names.end(), {summary_name, "case.toml", "comparison.csv", "members.csv"});
    folder_.begin(names, inputs_of(problem_, folder_.case_place()));
    if (!folder_.summary()) folder_.write(case_name, to_toml(*limit_case_, folder_.case_place()));
    save("running");
    try {
      limit_ = solve_limit(*limit_case_, job_);
      // Its run may have chosen the box, and other coordinates with it.
      limit_case_->mesh = stored_limit(*limit_case_, folder_).mesh;
      folder_.write(case_name, to_toml(*limit_case_, folder_.case_place()));
      const bool finished = limit_ && train_all();
      save(finished ? "finished" : "stopped");
      return finished;
    } catch (const std::exception& error) {
      mark_failed(folder_, error.what(), Json::object());
      throw;
    }
  }

 private:
  /// What a rank brings back from a round. The scores are last.
  enum Slot : std::size_t { done, risk, potential_energy, wasserstein, held_back, first_score };

  Settings identity() const {
    return comparison_identity(limit_case_.value(), comparison_.training);
  }

  bool train_all() {
    std::vector<Training> pending;
    std::copy_if(trainings_.begin(), trainings_.end(), std::back_inserter(pending),
                 [&](const Training& t) {
                   return !finished_.contains({t.width, t.seed});
                 });
    job_.console.line(fmt::format("ensembles {} to train, {} already finished", pending.size(),
                                  trainings_.size() - pending.size()));
    for (const Training& training : pending) work_ += moves_of(training);
    job_.console.start_progress();

    const std::size_t ranks = job_.ranks.size();
    Stopwatch since_saved;
    for (std::size_t first = 0; first < pending.size(); first += ranks) {
      if (!round(std::span(pending).subspan(first, std::min(ranks, pending.size() - first)))) {
        return false;
      }
      if (!job_.ranks.any(since_saved.seconds() > 5)) continue;
      save("running");
      since_saved = {};
    }
    return true;
  }

  /// One ensemble for each rank, so that a result does not depend on their number.
  bool round(std::span<const Training> trainings) {
    double work = 0;
    for (const Training& training : trainings) work += moves_of(training);
    const std::size_t slots = first_score + score_names_.size();
    std::vector<double> results(slots * trainings.size());
    try {
      job_.ranks.agree([&] {
        const std::size_t rank = job_.ranks.rank();
        if (rank < trainings.size()) train_one(trainings[rank], work, &results[slots * rank]);
      });
    } catch (const RunError& error) {
      save("failed", error.what());
      throw;
    }
    job_.ranks.sum(results);
    work_done_ += work;

    bool whole = true;
    for (std::size_t k = 0; k < trainings.size(); ++k) {
      const double* result = &results[slots * k];
      whole = whole && result[done] > 0;
      if (result[done] == 0) continue;
      Member& member = finished_[{trainings[k].width, trainings[k].seed}];
      member.errors = {result[risk], result[potential_energy], result[wasserstein]};
      for (std::size_t c = 0; c < score_names_.size(); ++c)
        member.scores[score_names_[c]] = result[first_score + c];
      held_back_ += result[held_back];
      moves_ += moves_of(trainings[k]);
    }
    return whole;
  }

  void train_one(const Training& training, double work, double* result) const {
    const std::string name = fmt::format("width {}, seed {}", training.width, training.seed);
    const long updates = training.updates_by(problem_.times().end);
    try {
      Ensemble ensemble(problem_, sampler_, training, Communicator::self());
      while (ensemble.updates() < updates) {
        job_.console.progress((work_done_ + work * ensemble.updates() / updates) / work_, name);
        if (job_.stop.due()) return;
        ensemble.advance_to(std::min(updates, ensemble.updates() + ensemble.burst()));
      }
      EnsembleDiagnostics diagnostics(ensemble);
      diagnostics.refine();
      const Columns scores = diagnostics.scores();
      for (std::size_t c = 0; c < score_names_.size(); ++c)
        result[first_score + c] = value_in(scores, score_names_[c]);
      result[risk] = (scores.empty() ? 0 : value_in(scores, "risk")) - limit_->risk;
      result[potential_energy] = diagnostics.potential_energy() - limit_->potential_energy;
      result[wasserstein] =
          limit_->slices.distance(ensemble.thetas(), ensemble.units().masses, ensemble.ranks());
      if (!std::isfinite(
              std::accumulate(result, result + first_score + score_names_.size(), 0.0))) {
        throw Failure(Code::diverged, "the errors are not finite.\nTry a smaller `--step`");
      }
      result[held_back] = static_cast<double>(ensemble.log().held_back);
      result[done] = 1;
    } catch (const RunError& error) {
      Diagnostic cause = cause_of(error);
      cause.member = name;
      throw Failure(cause);
    }
  }

  double moves_of(const Training& training) const {
    return 1.0 * training.width * training.updates_by(problem_.times().end);
  }

  /// Writes the tables, which hold only the ensembles that this command asks for.
  Json report(bool aloud) {
    Members members;
    for (const Training& training : trainings_) {
      const auto found = finished_.find({training.width, training.seed});
      if (found != finished_.end()) members.insert(*found);
    }
    ComparisonReport report(limit_case_.value(), limit_.value(), members);
    folder_.write("comparison.csv", report.comparison_csv);
    folder_.write("members.csv", report.members_csv);
    if (held_back_ > 0) report.warnings.push_back(held_back_warning(held_back_, moves_));
    if (aloud) {
      for (const std::string& line : report.lines) job_.console.line(line);
      for (const Diagnostic& warning : report.warnings) job_.console.warning(warning);
    }
    report.warnings.insert(report.warnings.end(), limit_->warnings.begin(), limit_->warnings.end());
    report.details.update(diagnostic_details(report.warnings));
    return report.details;
  }

  void save(std::string_view status, const std::string& error = {}) {
    Json details{{"widths", std::set(comparison_.widths.begin(), comparison_.widths.end())},
                 {"seeds", comparison_.seeds},
                 {"seed", comparison_.training.seed},
                 {"step", comparison_.training.step},
                 {"batch", comparison_.training.batch}};
    if (limit_) details.update(report(status == "finished"));
    if (!error.empty()) details["error"] = error;
    details.update({{"identity", identity()}, {"held_back", held_back_}, {"moves", moves_}});
    Json& rows = details["members"] = Json::array();
    for (const auto& [key, member] : finished_) {
      const Errors& errors = member.errors;
      rows.push_back({key.first, key.second, errors.risk, errors.potential_energy,
                      errors.wasserstein, member.scores});
    }
    write_summary(folder_, "compare", status, details);
  }

  const Case& problem_;
  const Comparison& comparison_;
  const Job& job_;
  std::vector<Training> trainings_;
  Sampler sampler_;
  StudyFolder folder_;
  std::optional<Case> limit_case_;
  std::optional<MeanFieldLimit> limit_;
  std::vector<std::string> score_names_ = score_names(problem_.model());
  Members finished_;
  double held_back_ = 0;
  double moves_ = 0;
  double work_ = 0;
  double work_done_ = 0;
};

}  // namespace

bool compare(const Case& problem, const Comparison& comparison, const Job& job) {
  if (problem.times().stop_risk) {
    throw Refusal(
        Code::unsupported,
        "`compare` measures at `time.end`, so leave out `other=time.stop_risk`.\nTo compare at "
        "equal risk, use `sweep` with `--vary width=N,N,inf`");
  }
  return Study(problem, comparison, job)();
}

}  // namespace mirrorflow
