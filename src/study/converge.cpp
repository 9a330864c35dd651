#include "study/converge.hpp"

#include <algorithm>

#include "core/failure.hpp"
#include "finite_volume/velocity/shared_set_up.hpp"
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
    for (const auto& note : levels_.problem.notes) job_.console.note(note);
    std::vector<std::string> names = levels_.check(folder_);
    names.insert(names.end(), {summary_name, table_name, case_name});
    for (const int amount : levels_.amounts) names.push_back(levels_.name_of(amount) + '/');
    folder_.begin(names, inputs_of(levels_.problem, folder_.case_place()));
    if (!folder_.summary()) write_summary(folder_, "converge", "running", Json::object());
    bool going = false;
    try {
      going = levels_.prepare();
      for (std::size_t k = 0; going && (k < levels_.amounts.size() || extend()); ++k)
        going = run_level(levels_.amounts[k]);
    } catch (const std::exception& error) {
      mark_failed(folder_, error.what(), Json::object());
      throw;
    }
    const Diagnostics diagnostics = save(going ? "finished" : "stopped");
    if (!going) return false;
    job_.console.line('\n' + table_.text());
    for (const Diagnostic& each : diagnostics) job_.console.warning(each);
    if (shortfall_)
      throw Failure(Code::out_of_reach, "`--target {:g}` is out of reach: {}", *target_,
                    *shortfall_);
    return true;
  }

 private:
  /// Lists another level. False if the target is met, or cannot be. An extrapolation is believed
  /// only once three levels show its order.
  bool extend() {
    if (!target_ || (table_.limit(table_.followed.front()).uncertainty <= *target_ &&
                     (table_.on_points || table_.levels.size() > 2)))
      return false;
    try {
      levels_.amounts.push_back(levels_.next(*target_));
      return true;
    } catch (const InputError& error) {
      shortfall_ = cause_of(error).words();
      return false;
    }
  }

  bool run_level(int amount) {
    const std::string name = levels_.name_of(amount);
    job_.console.level(name);
    folder_.claim({name + '/'});
    const RunOutcome outcome =
        levels_.add_level(amount, [&](const Case& level, const auto& at_end) {
          return run_case(level, job_.member(name, &shared_),
                          {.at_end = at_end, .brief = true, .silent_warnings = true});
        });
    // That a coarse level does not resolve the density is no news.
    of_finest_.clear();
    add_of_member(of_finest_, name, outcome.diagnostics, !table_.on_points);
    if (outcome.finished) save("running");
    return outcome.finished;
  }

  Diagnostics save(std::string_view status) {
    Json details = Json::object();
    Diagnostics diagnostics = of_finest_;
    if (!table_.levels.empty()) {
      folder_.write(table_name, table_.csv());
      folder_.write(case_name, to_toml(levels_.problem, folder_.case_place()));
      details = table_.details();
      std::ranges::copy(table_.notices(), std::back_inserter(diagnostics));
      levels_.report(details, diagnostics);
      for (const Level& level : table_.levels) details["levels"].push_back(level.folder);
    }
    details.update(diagnostic_details(diagnostics));
    if (target_) {
      details["target"] = *target_;
      details["target_met"] = status == "finished" && !shortfall_;
    }
    write_summary(folder_, "converge", status, details);
    return diagnostics;
  }

  LevelSequence& levels_;
  const ConvergenceTable& table_ = levels_.table;
  std::optional<double> target_;
  const Job& job_;
  StudyFolder folder_;
  SharedSetUp shared_;
  Diagnostics of_finest_;
  std::optional<Message> shortfall_;  // why the target cannot be met
};

}  // namespace

bool converge(Case problem, const Refinement& refinement, const Job& job) {
  if (problem.times().stop_risk) {
    throw Refusal(Code::unsupported,
                  "the levels of a study must end at the same time, so give `time.end` in place of "
                  "`other=time.stop_risk`. `run` states the errors at that risk");
  }
  const auto make = problem.scheme.on_points() ? point_levels : mesh_levels;
  return Study(*make(std::move(problem), refinement, job), refinement.target, job)();
}

}  // namespace mirrorflow
