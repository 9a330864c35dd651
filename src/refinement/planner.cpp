#include "refinement/planner.hpp"

#include <algorithm>

#include "input/chosen_keys.hpp"
#include "model/inverse_hessian.hpp"
#include "refinement/ways.hpp"

namespace mirrorflow {
namespace {

// In the seconds of `Method::work`.
/// Up to this much the mesh is kept, although points might be quicker.
constexpr double affordable = 2;
/// A level that costs less is not worth a trial of another way, nor its files on a mere chance.
constexpr double cheap = 0.5;
constexpr std::size_t most_levels = 20;

bool on_points(const Plan& plan) { return plan.level.scheme.on_points(); }

class Planner {
 public:
  Planner(const Case& problem, std::span<const TriedLevel> levels)
      : problem_(problem),
        levels_(levels),
        untried_(untried_ways(problem, levels)),
        budget_(budget_of(problem)) {
    for (const TriedLevel& level : levels) {
      spent_ += level.work;
      if (level.finished && (best_ == nullptr || rank(level) <= rank(*best_))) best_ = &level;
    }
    // If nothing beats the best level, and it is not the last, it will be solved again.
    if (best_ != nullptr && best_ != &levels.back()) spent_ += best_->work;
    if (levels.size() < most_levels) make_plans();
  }

  std::optional<NextLevel> operator()() const {
    if (levels_.empty()) return begin(untried_.front());
    const TriedLevel& latest = levels_.back();
    if (!chooses_size(problem_)) {
      if (!plans_.empty()) return follow(plans_.front());
      if (!untried_.empty() && !calls_for_box(latest.cause)) return begin(untried_.front());
    } else if (const Plan* plan = good_plan()) {
      return follow(*plan);
    } else if (!untried_.empty() && !points_are_best()) {
      return begin(next_way());
    } else if (!plans_.empty()) {
      return follow(plans_.front());
    }
    if (best_ == &latest) return std::nullopt;
    return NextLevel{.level = last_resort(), .last = true};
  }

 private:
  static std::tuple<bool, int, double> rank(const TriedLevel& level) {
    return {!level.cause.empty(), level.accuracy.unbounded, std::max(level.accuracy.error, 1.0)};
  }

  /// The next level of each way that has been tried, by the work that it takes to the tolerance.
  void make_plans() {
    for (std::size_t k = levels_.size(); k > 0; --k) {
      const TriedLevel& level = levels_[k - 1];
      const Case& way = level.solved;
      const auto same = [&](const TriedLevel& later) { return same_way(way, later.solved); };
      if (std::ranges::any_of(levels_.subspan(k), same)) continue;
      // Beside a way that states its errors, one that cannot is not worth the guess.
      const bool guess = is_blind(level) ||
                         (level.cause == cause::too_slow && !way.scheme.on_points() && !noisy());
      if (guess && best_ != nullptr && !is_blind(*best_)) continue;
      // Without noise a density that is too thin may stay so on any mesh.
      const double share = is_blind(level) && best_ != nullptr ? (noisy() ? 0.5 : 0.125) : 1;
      std::optional<Plan> plan = plan_after(problem_, level, share * budget_ - spent_);
      // A tolerance that is far out of reach does not get the whole budget.
      if (plan && plan->last_work > 4 * budget_ && best_ != nullptr && !is_blind(*best_)) {
        std::optional<Plan> modest = plan_after(problem_, level, budget_ / 4 - spent_);
        if (modest || suits_figures(way)) plan = std::move(modest);
      }
      if (plan && (plan->work <= budget_ - spent_ || best_ == nullptr || level.met() ||
                   !chooses_size(problem_)))
        plans_.push_back(std::move(*plan));
    }
    std::ranges::stable_sort(plans_, {}, &Plan::last_work);
  }

  /// With noise the first coordinates are seldom the worse ones, and there are no points.
  bool noisy() const { return problem_.model().energy.temperature > 0; }

  bool points_left() const {
    return std::ranges::any_of(untried_, [](const Case& way) { return way.scheme.on_points(); });
  }

  /// Whether dear points have just stated their errors. A mesh that they replaced would hardly do
  /// better, and they would have to be solved again after it.
  bool points_are_best() const {
    return best_ == &levels_.back() && best_->work > affordable && best_->cause.empty() &&
           !is_blind(*best_) && best_->solved.scheme.on_points();
  }

  /// Whether the density has been thinner than a cell on so many meshes.
  bool was_thin(int meshes) const { return std::ranges::count_if(levels_, is_blind) >= meshes; }

  /// Whether the last mesh missed the tolerance at the mirror map's singularity, beside which
  /// meshes converge slowly in either coordinates. A trial of points costs far less than another.
  bool met_singularity() const {
    const TriedLevel& last = levels_.back();
    return points_left() && last.finished && last.accuracy.error > 1 &&
           exponent_at_zero(*problem_.model().potential) != 1 && last.accuracy.order < 4;
  }

  /// One beside which no other way needs trying.
  const Plan* good_plan() const {
    if (plans_.empty()) return nullptr;
    const Plan& first = plans_.front();
    if (levels_.back().met()) return &first;
    // Points that state their errors are left only for a mesh that has done so too.
    if (std::ranges::any_of(plans_, on_points) && best_ != nullptr && !is_blind(*best_)) {
      return &*std::ranges::find_if(
          plans_, [](const Plan& plan) { return on_points(plan) || plan.informed; });
    }
    // Without noise a density that is too thin for two meshes mostly goes on thinning.
    if ((points_left() && was_thin(2)) || met_singularity()) return nullptr;
    const bool mesh_next = !untried_.empty() && !next_way().scheme.on_points();
    if (mesh_next && is_blind(levels_.back()) && !noisy()) return nullptr;
    return first.last_work <= (noisy()     ? budget_ / 4
                               : mesh_next ? cheap
                                           : affordable)
               ? &first
               : nullptr;
  }

  /// A density that is thin in θ is so in ω too.
  const Case& next_way() const {
    // That is not so of a start, which the mirror map may squeeze into a few cells.
    const bool set_off = std::ranges::any_of(
        levels_, [](const TriedLevel& level) { return level.work > level.set_up_work; });
    // With three parameters, other coordinates seldom make a slow mesh affordable.
    const bool slow = problem_.model().parameters == 3 && levels_.back().cause == cause::too_slow;
    const bool points = points_left() && ((was_thin(1) && set_off) || slow || met_singularity());
    return points ? untried_.back() : untried_.front();
  }

  NextLevel begin(const Case& way) const { return follow({first_level(way)}); }

  NextLevel follow(const Plan& plan) const {
    // A level that becomes the result against its forecast is solved twice unless it was written.
    const bool may_be_last =
        suits_figures(plan.level) && (plan.last_work <= plan.work || plan.work > cheap);
    NextLevel next{plan.level, may_be_last || plan.work > affordable};
    if (!chooses_size(problem_)) return next;
    // The first level of a way has no forecast, and the way that it would leave is cut short too.
    // Points that have stated their errors are not left for the hope of a mesh.
    if (plans_.size() + untried_.size() > 1 && !(on_points(plan) && plan.informed)) {
      next.most_work = std::max(4 * plan.work, on_points(plan) || noisy() ? affordable : cheap / 2);
    } else if (best_ != nullptr) {
      next.most_work = std::max(budget_ - spent_, 2 * plan.work);
    }
    return next;
  }

  /// With nothing to show, the case is solved as it stands, and says itself what is wrong.
  Case last_resort() const {
    if (best_ != nullptr) return best_->solved;
    if (problem_.scheme.on_points()) return first_level(problem_);
    for (std::size_t k = levels_.size(); k > 0; --k) {
      const TriedLevel& level = levels_[k - 1];
      if (!chooses_size(problem_) && calls_for_box(level.cause)) return level.solved;
    }
    return problem_;
  }

  const Case& problem_;
  std::span<const TriedLevel> levels_;
  std::vector<Case> untried_;
  double budget_;
  double spent_ = 0;
  const TriedLevel* best_ = nullptr;  // of those that finished
  std::vector<Plan> plans_;
};

}  // namespace

std::vector<Case> untried_ways(const Case& problem, std::span<const TriedLevel> levels) {
  std::vector<Case> ways = ways_to_solve(problem);
  for (const TriedLevel& level : levels) {
    // Points are as blind to a jump in V as the mesh, but would not say so.
    const bool jump = code_named(level.cause) == Code::jump;
    std::erase_if(ways, [&](const Case& way) { return jump || same_way(way, level.solved); });
  }
  return ways;
}

std::optional<NextLevel> next_level(const Case& problem, std::span<const TriedLevel> levels) {
  if (!levels.empty() && levels.back().finished) {
    const TriedLevel& latest = levels.back();
    const bool good =
        chooses_size(problem) ? latest.met() && suits_figures(latest.solved) : latest.cause.empty();
    if (good) return std::nullopt;
  }
  return Planner(problem, levels)();
}

}  // namespace mirrorflow
