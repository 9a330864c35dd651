#include "refinement/refiner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "input/chosen_keys.hpp"
#include "mesh/partition.hpp"
#include "refinement/ways.hpp"

namespace mirrorflow {
namespace {

// In the seconds of `Method::work`.
constexpr double work_of_budget = 40;
/// Up to this much the mesh is kept, although points might be quicker.
constexpr double affordable = 2;
/// A level that costs less is not worth a trial of the other coordinates, nor a checkpoint.
constexpr double cheap = 0.5;
constexpr std::size_t most_levels = 20;

/// Estimating the errors repeats the run on coarser meshes, or on several sets of fewer points.
double work_of(const Method& method, const Case& level) {
  return method.work() * (level.scheme.on_points() ? 2 : 1.4);
}

Json request_of(const Case& problem) {
  const RefineSettings& refine = problem.refine;
  const Json tolerance = refine.tolerance ? Json(*refine.tolerance) : Json();
  return {{"refine", Json::array({tolerance, refine.columns, refine.budget})},
          {"given", refine.given},
          {"end", problem.times().end}};
}

std::string size_text(const Case& level) {
  if (level.scheme.on_points()) {
    const bool one = level.model().initial->point() && level.model().energy.temperature == 0;
    return one ? "one point" : fmt::format("{} points", level.scheme.points);
  }
  return fmt::format("{} cells in {}", level.mesh.cells_text(),
                     level.mesh.coordinates == Coordinates::mirror ? "omega" : "theta");
}

std::string verdict_text(const Level& level) {
  if (level.cause == cause::too_slow) return "the steps are too many";
  if (level.cause == cause::failed) return "it cannot be solved there";
  if (calls_for_box(level.cause)) return "the mass needs a wider box";
  if (code_named(level.cause) == Code::outside_the_box) return "the mass meets the walls";
  if (!level.cause.empty()) return "the density is not resolved";
  const Accuracy& accuracy = level.accuracy;
  if (accuracy.unbounded > 0) return accuracy.worst + " has no error bound";
  if (accuracy.met()) return "the errors meet the tolerance";
  return fmt::format("the error of {} is {:.3g} times the tolerance", accuracy.worst,
                     accuracy.error);
}

/// A tolerance of the steps or of the field that leaves a small part of the error allowed.
double tightened(double tolerance, double error) {
  return std::max(one_digit(tolerance * std::max(0.1 / error, 1e-3)), limits::time_tolerance);
}

}  // namespace

Refiner::Refiner(Case problem, const Job& job)
    : problem_(std::move(problem)), job_(job), ranks_(job.ranks), request_(request_of(problem_)) {
  choose({first_level(untried().front())}, untried().size() > 1);
}

void Refiner::resume(const Json& stored, const std::vector<double>& frame_times) {
  const Json& state = stored.at("refinement").at("state");
  asks_anew_ = state.at("request").at("refine") != request_.at("refine");
  const bool same = state.at("request") == request_;
  kept_times_ = same ? state.at("kept_times").get<std::vector<double>>() : frame_times;
  if (!kept_times_.empty()) {
    Problem posed = *problem_.posed;
    std::vector<double>& times = posed.times.outputs;
    std::ranges::copy_if(kept_times_, std::back_inserter(times),
                         [&](double time) { return time < posed.times.end; });
    std::ranges::sort(times);
    times.erase(std::unique(times.begin(), times.end()), times.end());
    problem_.posed = std::make_shared<Problem>(std::move(posed));
  }
  level_ = with_chosen(with_chosen(problem_, stored.at("identity").get<Settings>()),
                       state.at("keys").get<Settings>());
  promising_ = true;
  most_work_ = HUGE_VAL;
  // What the levels showed of another end or tolerance is no guide.
  if (!same) return;
  levels_ = state.at("earlier").get<std::vector<Level>>();
  if (state.at("most_work").is_number()) most_work_ = state.at("most_work");
  last_ = state.at("last");
}

double Refiner::spent() const {
  double sum = 0;
  for (const Level& level : levels_) sum += level.work;
  return sum;
}

std::vector<Case> Refiner::untried() const {
  std::vector<Case> ways = ways_to_solve(problem_);
  for (const Level& level : levels_) {
    const Case tried = with_chosen(problem_, level.keys);
    // Points are as blind to a jump in V as the mesh, but would not say so.
    const bool jump = code_named(level.cause) == Code::jump;
    std::erase_if(ways, [&](const Case& way) { return jump || same_way(way, tried); });
  }
  return ways;
}

bool Refiner::worth_writing() const {
  return last_ || promising_ || !chooses_size(problem_) || forecast_ > 4 * cheap;
}

void Refiner::fit_ranks() {
  while (chooses_size(problem_) && !level_.scheme.on_points() &&
         !Partition::exists(level_.mesh.cells, job_.ranks.size())) {
    for (int& cells : level_.mesh.cells) cells *= 2;
  }
}

bool Refiner::size_is_final() const { return last_ || !chooses_size(problem_); }

void Refiner::begin(const Case& with_choices, Method& method, const Communicator& ranks) {
  ranks_ = ranks;
  result_.reset();
  require_columns(with_choices, method.measure());
  set_up_ = with_choices;
  set_up_work_ = work_of(method, level_);
  progress_ = {bounded_columns(method.measure()), 0, {}};
}

Json Refiner::progress() const {
  return {{"boundary_mass", progress_.boundary_mass}, {"marginals", progress_.marginals.to_json()}};
}

void Refiner::restore(const Json& progress) {
  progress_.boundary_mass = progress.at("boundary_mass");
  progress_.marginals = Marginals(progress.at("marginals"));
}

/// The mass that a slab of cells at a wall may hold. Noise tries the wall anew each time that it
/// has crossed the density, and there may be a deeper well behind it.
double Refiner::tail(const Record& record) const {
  const double temperature = problem_.model().energy.at(record.time).temperature;
  double variance = HUGE_VAL;
  for (std::size_t d = 0; d < record.mean.size(); ++d)
    variance = std::min(variance, record.covariance[d * (record.mean.size() + 1)]);
  const bool marches = problem_.steps.method != TimeMethod::steady;
  const double trials = marches && variance > 0 ? temperature * record.time / variance : 0;
  return std::min(tolerance_of(level_), 1e-3) / std::max(3e3, 10 * trials);
}

/// The first diagnostic that another level may cure.
std::string Refiner::doubt(const Method& method, const Diagnostics& found) const {
  const bool sized = chooses_size(problem_);
  const bool free_box = !problem_.domain().box;
  if (level_.scheme.on_points()) {
    const bool has_walls = !problem_.scheme.on_points() && !free_box;
    return has_walls && method.measure().boundary_mass > tolerance_of(level_) / 100
               ? std::string(Diagnostic{Code::outside_the_box}.name())
               : "";
  }
  for (const Diagnostic& each : found) {
    if (free_box && calls_for_box(std::string(each.name()))) return std::string(each.name());
  }
  for (const Diagnostic& each : found) {
    constexpr std::array of_cells{Code::too_thin, Code::collapse,         Code::rise,
                                  Code::balance,  Code::distortion,       Code::start_too_coarse,
                                  Code::jump,     Code::coarse_run_failed};
    if ((each.code == Code::cusp && (sized || untried().size() > 1)) ||
        (sized && std::ranges::count(of_cells, each.code) > 0))
      return std::string(each.name());
  }
  return {};
}

bool Refiner::goes_on(Method& method, const Diagnostics& found) {
  const Record& record = method.measure();
  progress_.boundary_mass = std::max(progress_.boundary_mass, record.boundary_mass);
  if (last_) return true;
  if (!level_.scheme.on_points() && chooses_size(problem_) &&
      progress_.marginals.wants(record, problem_.times().end))
    progress_.marginals.add(method, ranks_);

  std::string cause = doubt(method, found);
  // With noise the rest of the run shows where the cells are needed, and there are no points to
  // turn to.
  if (problem_.model().energy.temperature > 0 && !calls_for_box(cause) &&
      code_named(cause) != Code::cusp)
    cause.clear();
  if (cause.empty() && work_of(method, level_) - set_up_work_ > most_work_ &&
      record.time < problem_.times().end)
    cause = cause::too_slow;
  if (cause.empty()) return true;
  move_on(assess(method, cause, std::nullopt));
  return false;
}

Level Refiner::assess(Method& method, std::string cause, const std::optional<ErrorBounds>& bounds) {
  const Record& record = method.measure();
  Level level{chosen_keys(set_up_), bounds.has_value(), std::move(cause), work_of(method, level_),
              set_up_work_};
  // Steps often grow, so the rest of the way is not taken to cost in proportion.
  const double ahead = bounds ? 1 : std::min(problem_.times().end / record.time, 8.0);
  level.whole_work =
      set_up_work_ +
      (level.work - set_up_work_) *
          (std::isnan(ahead) ? 1 : std::max(ahead, level.cause == cause::too_slow ? 3.0 : 1.0));
  if (bounds) level.accuracy = accuracy_of(set_up_, method, progress_.first, *bounds, ranks_);
  const Accuracy& accuracy = level.accuracy;

  Case better = set_up_;
  better.field = level_.field;
  if (accuracy.field > 0.2 && !accuracy.met() && chooses_size(problem_)) {
    // A quadrature that a tolerance chooses has a largest order, which only an order can pass.
    const bool again = std::ranges::any_of(levels_, [&](const Level& earlier) {
      return earlier.accuracy.field > 0.2 && accuracy.field > earlier.accuracy.field / 3 &&
             same_way(with_chosen(problem_, earlier.keys), level_);
    });
    if (set_up_.field.tolerance)
      better.field.tolerance = tightened(*set_up_.field.tolerance, accuracy.field);
    if (const std::optional<int> order = set_up_.field.quadrature; order && again)
      better.field.quadrature = std::min(3 * *order / 2 + 1, limits::quadrature_order * 3 / 4);
  }
  if (accuracy.steps > 0.25 && !accuracy.met() && set_up_.steps.tolerance)
    better.steps.tolerance = tightened(*set_up_.steps.tolerance, accuracy.steps);

  if (!level_.scheme.on_points()) {
    const bool free_box = !problem_.domain().box;
    double allowed = tail(record);
    if (free_box && level.cause.empty() && progress_.boundary_mass > 3e3 * allowed)
      level.cause = cause::leak;
    if (accuracy.box > 0.2)
      allowed = std::min(allowed, progress_.boundary_mass * 0.05 / accuracy.box);
    const bool sized = chooses_size(problem_);
    if (sized || calls_for_box(level.cause)) {
      Marginals& marginals = progress_.marginals;
      marginals.add(method, ranks_);
      const Region box = free_box ? marginals.box(set_up_, allowed, sized && level.finished)
                                  : set_up_.mesh.box.value();
      better.mesh = sized ? marginals.graded(set_up_, box, level.like_cells).mesh : set_up_.mesh;
      better.mesh.box = box;
      // Mass that came to a wall is not where it will be.
      if (calls_for_box(level.cause)) {
        better.mesh.grading = set_up_.mesh.grading;
        better.mesh.focus = set_up_.mesh.focus;
        level.like_cells.assign(set_up_.mesh.cells.begin(), set_up_.mesh.cells.end());
      }
    }
  }
  level.better_keys = chosen_keys(better);
  return level;
}

bool Refiner::accepts(Method& method, const std::optional<ErrorBounds>& bounds,
                      Warnings& warnings) {
  if (!bounds) {
    result_ = {.keys = chosen_keys(set_up_),
               .finished = true,
               .accuracy = {.unbounded = 1, .worst = "the run"}};
    return true;
  }
  Level level = assess(method, doubt(method, warnings.all()), bounds);
  if (last_) {
    result_ = std::move(level);
  } else if (move_on(std::move(level))) {
    return false;
  }
  warn_if_missed(warnings);
  return true;
}

void Refiner::failed() { move_on({.keys = chosen_keys(level_), .cause = cause::failed}); }

std::optional<std::size_t> Refiner::best() const {
  std::optional<std::size_t> found;
  const auto rank = [](const Level& level) {
    return std::tuple(!level.cause.empty(), level.accuracy.unbounded,
                      std::max(level.accuracy.error, 1.0));
  };
  for (std::size_t k = 0; k < levels_.size(); ++k) {
    if (levels_[k].finished && (!found || rank(levels_[k]) <= rank(levels_[*found]))) found = k;
  }
  return found;
}

void Refiner::choose(const Plan& plan, bool has_rival) {
  level_ = plan.level;
  forecast_ = plan.work;
  promising_ = suits_figures(level_) && plan.last_work <= plan.work;
  const double left = problem_.refine.budget * work_of_budget - spent();
  most_work_ = !chooses_size(problem_) ? HUGE_VAL
               : has_rival             ? std::max(4 * plan.work, cheap / 2)
               : best()                ? std::max(left, 2 * plan.work)
                                       : HUGE_VAL;
}

/// Takes note of a level, and chooses the next. False if that level is the result.
bool Refiner::move_on(Level done) {
  const bool sized = chooses_size(problem_);
  const Case solved = with_chosen(problem_, done.keys);
  if (done.finished && (sized ? done.met() && suits_figures(solved) : done.cause.empty())) {
    result_ = std::move(done);
    return false;
  }
  levels_.push_back(std::move(done));
  const Level& latest = levels_.back();
  const double budget = problem_.refine.budget * work_of_budget;

  // The next level of each way that has been tried.
  std::vector<Plan> plans;
  std::vector<Case> seen;
  for (auto level = levels_.rbegin(); level != levels_.rend() && levels_.size() < most_levels;
       ++level) {
    const Case way = with_chosen(problem_, level->keys);
    if (std::ranges::any_of(seen, [&](const Case& other) { return same_way(way, other); }))
      continue;
    seen.push_back(way);
    std::optional<Plan> plan = plan_after(problem_, *level, budget - spent());
    // A tolerance that is far out of reach does not get the whole budget.
    if (plan && plan->last_work > 4 * budget)
      plan = plan_after(problem_, *level, budget / 4 - spent());
    if (plan && (plan->work <= budget - spent() || !best() || level->met() || !sized))
      plans.push_back(std::move(*plan));
  }
  std::ranges::stable_sort(plans, {}, &Plan::last_work);
  const std::vector<Case> others = untried();
  const auto on_mesh =
      std::ranges::find_if(plans, [](const Plan& plan) { return !plan.level.scheme.on_points(); });
  const bool mesh_left = !others.empty() && !others.front().scheme.on_points();
  const bool settles =
      !plans.empty() &&
      (latest.met() || !sized ||
       (problem_.model().initial->point() && plans.front().level.scheme.on_points()));
  const bool has_rival = plans.size() + others.size() > 1;

  const auto report = [&] {
    job_.console.line(fmt::format("level     {}: {}", size_text(solved), verdict_text(latest)));
  };
  if (settles) {
    choose(plans.front(), false);
  } else if (on_mesh != plans.end() && on_mesh->last_work <= (mesh_left ? cheap : affordable)) {
    choose(*on_mesh, has_rival);
  } else if (!others.empty() &&
             (sized || code_named(latest.cause) == Code::cusp || latest.cause == cause::failed)) {
    choose({first_level(others.front())}, has_rival);
  } else if (!plans.empty()) {
    choose(plans.front(), has_rival);
  } else if (best() == levels_.size() - 1 && latest.finished) {
    result_ = latest;
    levels_.pop_back();
    return false;
  } else {
    // With nothing to show, the case is solved as it stands, and says itself what is wrong.
    const auto unfailed =
        std::ranges::find_if(levels_.rbegin(), levels_.rend(),
                             [](const Level& level) { return level.cause != cause::failed; });
    level_ = best()                                ? with_chosen(problem_, levels_[*best()].keys)
             : problem_.scheme.on_points()         ? first_level(problem_)
             : sized || unfailed == levels_.rend() ? problem_
                                                   : with_chosen(problem_, unfailed->keys);
    last_ = true;
    most_work_ = HUGE_VAL;
  }
  if (latest.cause != cause::failed || !last_) report();
  return true;
}

void Refiner::warn_if_missed(Warnings& warnings) const {
  const Accuracy& accuracy = result_.value().accuracy;
  const bool sized = chooses_size(problem_);
  if (sized && accuracy.met() && !problem_.refine.gives("field.tolerance"))
    warnings.withdraw(Code::quadrature);
  if (accuracy.met() || (!sized && !problem_.refine.tolerance)) return;
  const bool held =
      (problem_.refine.gives("time.tolerance") && accuracy.steps > 0.8) ||
      (problem_.domain().box && accuracy.box > 0.8) ||
      ((problem_.refine.gives("field.tolerance") || problem_.refine.gives("field.quadrature")) &&
       accuracy.field > 0.8);
  warnings.add({Code::tolerance_missed,
                {{"tolerance", tolerance_of(level_)},
                 {"column", accuracy.worst},
                 {"bounded", accuracy.unbounded == 0},
                 {"excess", accuracy.error},
                 {"fixed", !sized || held}}});
}

std::string Refiner::reason() const {
  if (problem_.scheme.on_points() || !chooses_size(problem_) ||
      problem_.refine.gives("scheme.method"))
    return {};
  if (!level_.scheme.on_points()) return "finite volumes, the first choice up to three parameters";
  if (problem_.model().initial->point())
    return "characteristics, since a point stays a point without noise";
  return "characteristics, since no affordable mesh resolves the flow to the tolerance";
}

Json Refiner::details() const {
  Json levels = Json::array();
  const auto list = [&](const Level& level) {
    const Case solved = with_chosen(problem_, level.keys);
    Json& entry = levels.emplace_back(
        Json{{"method", solved.scheme.on_points() ? "characteristics" : "upwind"}});
    solved.scheme.on_points() ? entry["points"] = solved.scheme.points
                              : entry["cells"] = solved.mesh.cells;
    const bool bounded = level.finished && level.accuracy.unbounded == 0;
    entry["error"] =
        bounded ? Json(one_digit(level.accuracy.error * tolerance_of(solved))) : Json();
    entry["work"] = level.work;
    entry["outcome"] = verdict_text(level);
  };
  std::ranges::for_each(levels_, list);
  if (result_) list(*result_);
  return {{"met", result_ ? Json(result_->accuracy.met()) : Json()},
          {"tolerance", tolerance_of(level_)},
          {"levels", levels},
          {"state",
           {{"request", request_},
            {"keys", chosen_keys(set_up_)},
            {"kept_times", kept_times_},
            {"earlier", levels_},
            {"most_work", most_work_},
            {"last", last_}}}};
}

}  // namespace mirrorflow
