#include "study/converge_points.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "case/case_file.hpp"
#include "characteristics/error_norm.hpp"
#include "characteristics/set_up.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "run/methods.hpp"
#include "run/run_case.hpp"
#include "study/levels.hpp"
#include "study/point_table.hpp"
#include "study/study_folder.hpp"

namespace mirrorflow {
namespace {

constexpr const char* table_name = "convergence.csv";

/// Without a list: up to the case's own points, or from its own steps.
std::vector<int> usual_amounts(const Case& problem, bool in_time) {
  if (in_time) return {1, 2, 4};
  const int points = static_cast<int>(std::max(problem.scheme.points, 1024L));
  return {points / 16, points / 4, points};
}

class Study {
 public:
  Study(Case problem, const Refinement& refinement, const Job& job)
      : problem_(std::move(problem)), job_(job), target_(refinement.target) {
    const Model& model = problem_.model;
    if (model.initial->point() && !refinement.points.empty())
      throw InputError("a start from a point has one characteristic, so refine it with --substeps");
    table_.in_time = !refinement.substeps.empty() || model.initial->point();
    if (model.data) table_.quantities.emplace_back("risk");
    if (model.energy.has_external() || model.energy.interaction)
      table_.quantities.emplace_back("energy");
    if (table_.quantities.empty()) {
      throw InputError(
          "along the characteristics, converge follows the risk or the energy, and this case has "
          "neither. A plain run states the errors of its moments");
    }
    amounts_ = table_.in_time ? refinement.substeps : refinement.points;
    if (amounts_.empty()) amounts_ = usual_amounts(problem_, table_.in_time);
    Phases phases;
    const Dynamics dynamics(problem_, {}, job.ranks, phases);
    tolerance_ = time_tolerance(dynamics);
    step_order_ = dynamics.smooth() ? 5 : 3;
    table_.order = table_.in_time ? step_order_ : 1;
  }

  bool operator()() {
    StudyFolder folder(job_, "converge");
    for (const std::string& note : problem_.notes) job_.console.line("note      " + note);
    check_levels(folder);
    std::vector<std::string> names{summary_name, table_name, "case.toml"};
    for (const int amount : amounts_) names.push_back(level_name(amount) + '/');
    folder.begin(names, inputs_of(problem_, folder.case_place()));
    if (!folder.summary()) write_summary(folder, "converge", "running", Json::object());
    try {
      for (std::size_t k = 0; k < amounts_.size() || add_level(); ++k) {
        const bool finished = run_level(folder, amounts_[k]);
        save(folder, finished ? "running" : "stopped");
        if (!finished) return false;
      }
    } catch (const std::exception& error) {
      mark_failed(folder, error.what(), Json::object());
      throw;
    }
    job_.console.line('\n' + table_.text());
    for (const std::string& warning : warnings()) job_.console.warning(warning);
    save(folder, "finished");
    if (!shortfall_.empty())
      throw RunError(fmt::format("--target {:g} is out of reach: {}", *target_, shortfall_));
    return true;
  }

 private:
  std::string level_name(int amount) const {
    return fmt::format("{}-{}", table_.in_time ? "substeps" : "points", amount);
  }

  /// The error of Sobol points falls about as 1 / points at best, so the tolerances do too, from
  /// the case's own at its own points.
  Case refined(int amount, bool in_time) const {
    Case problem = in_time ? problem_ : with_points(problem_, amount);
    const double finer = in_time
                             ? std::pow(amount, step_order_)
                             : std::max(amount / static_cast<double>(problem_.scheme.points), 1.0);
    problem.output.errors = true;
    problem.time.tolerance = std::max(tolerance_ / finer, limits::time_tolerance);
    if (problem.time.max_step) *problem.time.max_step /= std::pow(finer, 1.0 / step_order_);
    if (problem.model.data) {
      problem.field.tolerance = std::max(
          problem.field.tolerance.value_or(usual_field_tolerance) / finer, limits::field_tolerance);
    }
    return problem;
  }
  Case refined(int amount) const { return refined(amount, table_.in_time); }

  /// Every stored level must be of this case, also one that is no longer asked for.
  void check_levels(const StudyFolder& folder) const {
    for (const std::string& name : folder.stored_members()) {
      const double amount = to_number(name.substr(name.find('-') + 1)).value_or(1);
      folder.stored_choices(name, refined(static_cast<int>(amount), name.starts_with("substeps")));
    }
    for (const int amount : amounts_) folder.check(level_name(amount), refined(amount));
  }

  /// False if the target is met, or cannot be.
  bool add_level() {
    if (!target_) return false;
    const std::string& name = table_.quantities.front();
    const double uncertainty = table_.uncertainty(name);
    if (uncertainty <= *target_) return false;
    const int last = amounts_.back();
    const double most = limits::particle_numbers / problem_.model.parameters;
    const double earlier = table_.levels.end()[-2].errors.at(name);
    if (std::isnan(uncertainty)) {
      shortfall_ = "the finest level states no error, as its warning says";
    } else if (table_.in_time && (!(uncertainty < 0.8 * earlier) || last >= 1024)) {
      shortfall_ = fmt::format("shorter steps no longer lessen the error of {:.1e}", uncertainty);
    } else if (!table_.in_time && last * std::max(uncertainty / *target_, 4.0) > most) {
      shortfall_ = fmt::format("it would take at least {:.1g} points, and the limit is {:.1g}",
                               last * std::max(uncertainty / *target_, 4.0), most);
    }
    if (!shortfall_.empty()) return false;
    const int next = last * (table_.in_time || uncertainty < 1.5 * *target_ ? 2 : 4);
    try {
      require_method_fits(refined(next), job_.ranks);
    } catch (const InputError& error) {
      shortfall_ = error.what();
      return false;
    }
    amounts_.push_back(next);
    return true;
  }

  bool run_level(OutputFolder& folder, int amount) {
    const std::string name = level_name(amount);
    job_.console.line("level     " + name);
    folder.claim({name + '/'});
    const Case problem = refined(amount);
    const RunOutcome outcome =
        run_case(problem, job_.member(name), {.brief = true, .silent_warnings = true});
    warnings_.clear();
    for (const std::string& text : outcome.warnings) {
      // The study says nothing of the entropy.
      if (text.find("entropy") == std::string::npos)
        warnings_.push_back(fmt::format("{}: {}", name, text));
    }
    if (!outcome.finished) return false;
    const long points = problem.model.initial->point() ? 1 : problem.scheme.points;
    table_.levels.push_back({name, points, outcome.last, outcome.errors, outcome.solve_seconds});
    for (const std::string& quantity : table_.quantities)
      table_.levels.back().errors.try_emplace(quantity, NAN);
    return true;
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all = warnings_;
    for (const std::string& notice : table_.notices()) all.push_back(notice);
    return all;
  }

  void save(OutputFolder& folder, std::string_view status) const {
    Json details = Json::object();
    if (!table_.levels.empty()) {
      folder.write(table_name, table_.csv());
      folder.write(case_name, to_toml(problem_, folder.case_place()));
      details = table_.details();
    }
    details["warnings"] = warnings();
    if (target_) {
      details["target"] = *target_;
      details["target_met"] = status == "finished" && shortfall_.empty();
    }
    write_summary(folder, "converge", status, details);
  }

  const Case problem_;
  const Job& job_;
  std::optional<double> target_;
  std::vector<int> amounts_;
  double tolerance_ = 0;  // in time, of the case as it is
  int step_order_ = 1;
  std::string shortfall_;  // why the target cannot be met
  PointTable table_;
  std::vector<std::string> warnings_;
};

}  // namespace

bool converge_points(Case problem, const Refinement& refinement, const Job& job) {
  return Study(std::move(problem), refinement, job)();
}

}  // namespace mirrorflow
