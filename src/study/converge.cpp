#include "study/converge.hpp"

#include <algorithm>

#include "core/failure.hpp"
#include "input/case_file.hpp"
#include "study/level_sequence.hpp"

namespace mirrorflow {
namespace {

constexpr const char* table_name = "convergence.csv";

class Study {
 public:
  Study(LevelSequence& levels, std::optional<double> target, const Job& job)
      : levels_(levels), target_(target), job_(job), folder_(job, "converge") {}

  bool operator()() {
    for (const auto& note : levels_.problem().notes) job_.console.note(note);
    std::vector<std::string> names = levels_.check(folder_);
    names.insert(names.end(), {summary_name, table_name, case_name});
    for (const int amount : levels_.amounts) names.push_back(levels_.name_of(amount) + '/');
    folder_.begin(names, inputs_of(levels_.problem(), folder_.case_place()));
    if (!folder_.summary()) write_summary(folder_, "converge", "running", Json::object());
    try {
      bool going = levels_.prepare();
      for (std::size_t k = 0; going && (k < levels_.amounts.size() || add_level()); ++k)
        going = run_level(levels_.amounts[k]);
      if (!going) {
        save("stopped");
        return false;
      }
    } catch (const std::exception& error) {
      mark_failed(folder_, error.what(), Json::object());
      throw;
    }
    job_.console.line('\n' + levels_.text());
    for (const Diagnostic& each : diagnostics()) job_.console.warning(each);
    save("finished");
    if (shortfall_)
      throw Failure(Code::out_of_reach, "`--target {:g}` is out of reach: {}", *target_,
                    *shortfall_);
    return true;
  }

 private:
  /// False if the target is met, or cannot be.
  bool add_level() {
    try {
      const std::optional<int> next = target_ ? levels_.next(*target_) : std::nullopt;
      if (next) levels_.amounts.push_back(*next);
      return next.has_value();
    } catch (const InputError& error) {
      shortfall_ = cause_of(error).words();
      return false;
    }
  }

  bool run_level(int amount) {
    const std::string name = levels_.name_of(amount);
    job_.console.level(name);
    folder_.claim({name + '/'});
    const RunOutcome outcome = levels_.solve(amount, name);
    // That a coarse level does not resolve the density is no news.
    of_finest_.clear();
    add_of_member(of_finest_, name, outcome.diagnostics, levels_.measures_density());
    if (!outcome.finished) return false;
    finished_.push_back(name);
    save("running");
    return true;
  }

  Diagnostics diagnostics() const {
    Diagnostics all = of_finest_;
    if (!finished_.empty()) std::ranges::copy(levels_.notices(), std::back_inserter(all));
    return all;
  }

  void save(std::string_view status) {
    Json details = Json::object();
    if (!finished_.empty()) {
      folder_.write(table_name, levels_.csv());
      folder_.write(case_name, to_toml(levels_.problem(), folder_.case_place()));
      details = levels_.details();
      details["levels"] = finished_;
    }
    details.update(diagnostic_details(diagnostics()));
    if (target_) {
      details["target"] = *target_;
      details["target_met"] = status == "finished" && !shortfall_;
    }
    write_summary(folder_, "converge", status, details);
  }

  LevelSequence& levels_;
  std::optional<double> target_;
  const Job& job_;
  StudyFolder folder_;
  std::vector<std::string> finished_;
  Diagnostics of_finest_;
  std::optional<Message> shortfall_;  // why the target cannot be met
};

}  // namespace

bool converge(Case problem, const Refinement& refinement, const Job& job) {
  if (problem.times().stop_risk) {
    throw Refusal(Code::unsupported,
                  "the levels of a study must end at the same time, so give `time.end` in place of "
                  "time.stop_risk. `run` states the errors at that risk");
  }
  const auto make = problem.scheme.on_points() ? point_levels : mesh_levels;
  return Study(*make(std::move(problem), refinement, job), refinement.target, job)();
}

}  // namespace mirrorflow
