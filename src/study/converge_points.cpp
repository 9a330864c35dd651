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
  PointLevels(Case shared, const Refinement& refinement, const Job& job)
      : LevelSequence(std::move(shared)), job_(job) {
    if (single_ && !refinement.points.empty())
      throw Refusal(Code::unsupported,
                    "a start from a point has one characteristic, so refine it with `--substeps`");
    if (table.followed.empty()) {
      throw Refusal(Code::unsupported,
                    "along the characteristics, converge follows the risk or the energy, and this "
                    "case has neither. A plain run states the errors of its moments");
    }
    table.in_time = !refinement.substeps.empty() || single_;
    amounts = table.in_time ? refinement.substeps : refinement.points;
    if (amounts.empty()) amounts = usual_amounts(problem, table.in_time);
    Phases phases;
    const Dynamics dynamics(problem, {}, job.ranks, phases);
    tolerance_ = time_tolerance(dynamics);
    step_order_ = noisy_ ? 2 : dynamics.smooth() ? 5 : 3;
    table.design_order = table.in_time ? step_order_ : point_order_;
  }

  std::vector<std::string> check(const StudyFolder& folder) override {
    for (const std::string& name : folder.stored_members()) {
      const double amount = to_number(name.substr(name.find('-') + 1)).value_or(1);
      folder.stored_case(name, refined(static_cast<int>(amount), name.starts_with("substeps")));
    }
    for (const int amount : amounts) folder.check(name_of(amount), refined(amount));
    return {};
  }

  RunOutcome add_level(int amount, const Solve& solve) override {
    const Case level = refined(amount);
    RunOutcome outcome = solve(level, {});
    if (outcome.finished) {
      table.levels.push_back({.folder = name_of(amount),
                              .size = {{"points", single_ ? 1 : level.scheme.points}},
                              .last = outcome.last,
                              .seconds = outcome.solve_seconds,
                              .stated = outcome.errors});
    }
    return outcome;
  }

  int next(double target) const override {
    const Followed& main = table.followed.front();
    const double uncertainty = table.limit(main).uncertainty;
    if (std::isnan(uncertainty))
      throw Refusal(Code::out_of_reach, "the finest level states no error, as its warning says");
    const int last = amounts.back();
    const double earlier = value_in(table.levels.end()[-2].stated, main.name);
    if (table.in_time && (!(uncertainty < 0.8 * earlier) || last >= 1024)) {
      throw Refusal(Code::out_of_reach, "shorter steps no longer lessen the error of {:.1e}",
                    uncertainty);
    }
    const double needed = last * std::max(std::pow(uncertainty / target, 1 / point_order_), 4.0);
    const double most = limits::particle_numbers / problem.model().parameters;
    if (!table.in_time && needed > most) {
      throw Refusal(Code::out_of_reach,
                    "it would take at least {:.1g} points, and the limit is {:.1g}", needed, most);
    }
    const int more = last * (table.in_time || uncertainty < 1.5 * target ? 2 : 4);
    require_method_fits(refined(more), job_.ranks);
    return more;
  }

 private:
  /// The error of Sobol points falls about as 1 / points, or with noise as the root of that. So the
  /// tolerances do too, from the case's own at its own points, or with noise at 1,024.
  Case refined(int amount, bool in_time) const {
    Case level = problem;
    if (!in_time) level.scheme.points = amount;
    const double own = noisy_ ? 1024 : static_cast<double>(problem.scheme.points);
    const double finer = in_time ? std::pow(amount, step_order_)
                                 : std::pow(std::max(amount / own, 1.0), point_order_);
    level.output.errors = true;
    level.steps.tolerance = std::max(tolerance_ / finer, limits::time_tolerance);
    if (level.steps.max_step) *level.steps.max_step /= std::pow(finer, 1.0 / step_order_);
    if (level.model().data) {
      level.field.tolerance = std::max(
          level.field.tolerance.value_or(usual_field_tolerance) / finer, limits::field_tolerance);
    }
    return level;
  }
  Case refined(int amount) const { return refined(amount, table.in_time); }

  const Job& job_;
  const bool single_ = is_one_point(problem.model());
  const bool noisy_ = problem.model().energy.temperature > 0;
  const double point_order_ = noisy_ ? 0.5 : 1;
  double tolerance_ = 0;  // in time, of the case as it is
  int step_order_ = 1;
};

}  // namespace

std::unique_ptr<LevelSequence> point_levels(Case problem, const Refinement& refinement,
                                            const Job& job) {
  return std::make_unique<PointLevels>(std::move(problem), refinement, job);
}

}  // namespace mirrorflow
