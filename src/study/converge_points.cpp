// The levels of a convergence study along the characteristics.

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "points/characteristics/error_norm.hpp"
#include "points/characteristics/set_up.hpp"
#include "run/methods.hpp"
#include "study/level_sequence.hpp"
#include "study/levels.hpp"
#include "study/point_table.hpp"

namespace mirrorflow {
namespace {

/// Without a list: up to the case's own points, or from its own steps.
std::vector<int> usual_amounts(const Case& problem, bool in_time) {
  if (in_time) return {1, 2, 4};
  const int points = static_cast<int>(std::max(problem.scheme.points, 1024L));
  return {points / 16, points / 4, points};
}

class PointLevels final : public LevelSequence {
 public:
  PointLevels(Case problem, const Refinement& refinement, const Job& job)
      : problem_(std::move(problem)), job_(job), noisy_(problem_.model().energy.temperature > 0) {
    const Model& model = problem_.model();
    if (is_one_point(model) && !refinement.points.empty())
      throw Refusal(Code::unsupported,
                    "a start from a point has one characteristic, so refine it with `--substeps`");
    table_.in_time = !refinement.substeps.empty() || is_one_point(model);
    if (model.data) table_.quantities.emplace_back("risk");
    if (model.energy.has_external() || model.energy.interaction)
      table_.quantities.emplace_back(noisy_ ? "potential_energy" : "energy");
    if (table_.quantities.empty()) {
      throw Refusal(Code::unsupported,
                    "along the characteristics, converge follows the risk or the energy, and this "
                    "case has neither. A plain run states the errors of its moments");
    }
    amounts = table_.in_time ? refinement.substeps : refinement.points;
    if (amounts.empty()) amounts = usual_amounts(problem_, table_.in_time);
    Phases phases;
    const Dynamics dynamics(problem_, {}, job.ranks, phases);
    tolerance_ = time_tolerance(dynamics);
    step_order_ = noisy_ ? 2 : dynamics.smooth() ? 5 : 3;
    table_.order = table_.in_time ? step_order_ : noisy_ ? 0.5 : 1;
  }

  const Case& problem() const override { return problem_; }
  std::string refines() const override { return table_.in_time ? "substeps" : "points"; }

  std::vector<std::string> check(const StudyFolder& folder) override {
    for (const std::string& name : folder.stored_members()) {
      const double amount = to_number(name.substr(name.find('-') + 1)).value_or(1);
      folder.stored_choices(name, refined(static_cast<int>(amount), name.starts_with("substeps")));
    }
    for (const int amount : amounts) folder.check(name_of(amount), refined(amount));
    return {};
  }

  RunOutcome solve(int amount, const std::string& name) override {
    const Case problem = refined(amount);
    RunOutcome outcome =
        run_case(problem, job_.member(name), {.brief = true, .silent_warnings = true});
    if (!outcome.finished) return outcome;
    const long points = is_one_point(problem.model()) ? 1 : problem.scheme.points;
    table_.levels.push_back({points, outcome.last, outcome.errors, outcome.solve_seconds});
    for (const std::string& quantity : table_.quantities)
      table_.levels.back().errors.try_emplace(quantity, NAN);
    return outcome;
  }

  std::optional<int> next(double target) const override {
    const std::string& name = table_.quantities.front();
    const double uncertainty = table_.uncertainty(name);
    if (uncertainty <= target) return std::nullopt;
    if (std::isnan(uncertainty))
      throw Refusal(Code::out_of_reach, "the finest level states no error, as its warning says");
    const int last = amounts.back();
    const double earlier = table_.levels.end()[-2].errors.at(name);
    if (table_.in_time && (!(uncertainty < 0.8 * earlier) || last >= 1024)) {
      throw Refusal(Code::out_of_reach, "shorter steps no longer lessen the error of {:.1e}",
                    uncertainty);
    }
    const double needed = last * std::max(std::pow(uncertainty / target, noisy_ ? 2 : 1), 4.0);
    const double most = limits::particle_numbers / problem_.model().parameters;
    if (!table_.in_time && needed > most) {
      throw Refusal(Code::out_of_reach,
                    "it would take at least {:.1g} points, and the limit is {:.1g}", needed, most);
    }
    const int more = last * (table_.in_time || uncertainty < 1.5 * target ? 2 : 4);
    require_method_fits(refined(more), job_.ranks);
    return more;
  }

  std::string csv() const override { return table_.csv(); }
  std::string text() const override { return table_.text(); }
  Json details() const override { return table_.details(); }
  Diagnostics notices() const override { return table_.notices(); }
  bool measures_density() const override { return false; }

 private:
  /// The error of Sobol points falls about as 1 / points, or with noise as the root of that. So the
  /// tolerances do too, from the case's own at its own points, or with noise at 1,024.
  Case refined(int amount, bool in_time) const {
    Case problem = in_time ? problem_ : with_points(problem_, amount);
    const double own = noisy_ ? 1024 : static_cast<double>(problem_.scheme.points);
    const double finer = in_time ? std::pow(amount, step_order_)
                                 : std::pow(std::max(amount / own, 1.0), noisy_ ? 0.5 : 1);
    problem.output.errors = true;
    problem.steps.tolerance = std::max(tolerance_ / finer, limits::time_tolerance);
    if (problem.steps.max_step) *problem.steps.max_step /= std::pow(finer, 1.0 / step_order_);
    if (problem.model().data) {
      problem.field.tolerance = std::max(
          problem.field.tolerance.value_or(usual_field_tolerance) / finer, limits::field_tolerance);
    }
    return problem;
  }
  Case refined(int amount) const { return refined(amount, table_.in_time); }

  const Case problem_;
  const Job& job_;
  const bool noisy_;
  double tolerance_ = 0;  // in time, of the case as it is
  int step_order_ = 1;
  PointTable table_;
};

}  // namespace

std::unique_ptr<LevelSequence> point_levels(Case problem, const Refinement& refinement,
                                            const Job& job) {
  return std::make_unique<PointLevels>(std::move(problem), refinement, job);
}

}  // namespace mirrorflow
