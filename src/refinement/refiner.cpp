#include "refinement/refiner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "input/chosen_keys.hpp"
#include "mesh/partition.hpp"
#include "points/characteristics/dynamics.hpp"
#include "refinement/ways.hpp"

namespace mirrorflow {
namespace {

Json request_of(const Case& problem) {
  const RefineSettings& refine = problem.refine;
  const Json tolerance = refine.tolerance ? Json(*refine.tolerance) : Json();
  return {{"refine", Json::array({tolerance, refine.columns, refine.budget})},
          {"given", refine.given},
          {"end", problem.times().end}};
}

Case with_output_times(Case problem, const std::vector<double>& more) {
  Problem posed = *problem.posed;
  std::vector<double>& times = posed.times.outputs;
  std::ranges::copy_if(more, std::back_inserter(times),
                       [&](double time) { return time < posed.times.end; });
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  problem.posed = std::make_shared<Problem>(std::move(posed));
  return problem;
}

long points_of(const Case& level) { return is_one_point(level.model()) ? 1 : level.scheme.points; }

std::string size_text(const Case& level) {
  if (level.scheme.on_points()) return fmt::format("{} point(s)", points_of(level));
  return fmt::format("{} cells in {}", level.mesh.cells_text(),
                     level.mesh.coordinates == Coordinates::mirror ? "omega" : "theta");
}

std::string verdict_text(const TriedLevel& level) {
  if (level.cause == cause::too_slow) return "the steps are too many";
  if (level.cause == cause::failed) return "it cannot be solved there";
  if (calls_for_box(level.cause)) return "the mass needs a wider box";
  if (code_named(level.cause) == Code::outside_the_box) return "the mass meets the walls";
  if (!level.cause.empty()) return "the density is not resolved";
  const Accuracy& accuracy = level.accuracy;
  if (accuracy.unbounded > 0) return accuracy.worst + " has no error bound";
  if (accuracy.met() && !suits_figures(level.solved))
    return "accurate, but too coarse for a figure";
  if (accuracy.met()) return "the errors meet the tolerance";
  return fmt::format("the error of {} is {:.{}f} times the tolerance", accuracy.worst,
                     accuracy.error, accuracy.error < 10 ? 1 : 0);
}

Json listed(const TriedLevel& level) {
  const Case& solved = level.solved;
  Json entry = solved.scheme.on_points()
                   ? Json{{"method", "characteristics"}, {"points", points_of(solved)}}
                   : Json{{"method", "upwind"}, {"cells", solved.mesh.cells}};
  const bool bounded = level.finished && level.accuracy.unbounded == 0;
  entry["error"] =
      bounded ? Json(rounded_bound(level.accuracy.error * tolerance_of(solved))) : Json();
  entry["work"] = rounded_bound(level.work);
  entry["outcome"] = verdict_text(level);
  return entry;
}

}  // namespace

Refiner::Refiner(Case problem, const Job& job, bool brief)
    : problem_(std::move(problem)),
      job_(job),
      brief_(brief),
      request_(request_of(problem_)),
      next_(next_level(problem_, {}).value()) {}

void Refiner::resume(const Json& stored, const std::vector<double>& frame_times) {
  const Json& state = stored.at("refinement").at("state");
  asks_anew_ = state.at("request").at("refine") != request_.at("refine");
  const bool same = state.at("request") == request_;
  kept_times_ = same ? state.at("kept_times").get<std::vector<double>>() : frame_times;
  problem_ = with_output_times(std::move(problem_), kept_times_);
  // The earlier job's case may have given what this one leaves open.
  next_ = {with_chosen(with_chosen(problem_, stored.at("identity").get<Settings>()),
                       state.at("keys").get<Settings>())};
  // What the levels showed of another end or tolerance is no guide.
  if (!same) return;
  for (const Json& level : state.at("earlier")) earlier_.push_back(stored_level(problem_, level));
  if (state.at("most_work").is_number()) next_.most_work = state.at("most_work");
  next_.last = state.at("last");
}

void Refiner::fit_ranks() {
  Case& level = next_.level;
  while (chooses_size(problem_) && !level.scheme.on_points() &&
         !Partition::exists(level.mesh.cells, job_.ranks.size())) {
    for (int& cells : level.mesh.cells) cells *= 2;
  }
}

bool Refiner::size_is_final() const { return next_.last || !chooses_size(problem_); }

void Refiner::begin(const Case& set_up, const Method& method, const Communicator& ranks) {
  result_.reset();
  assessment_.emplace(next_.level, set_up, method, ranks);
}

/// The first diagnostic that another level may cure.
std::string Refiner::doubt(const Method& method, const Diagnostics& found) const {
  const bool sized = chooses_size(problem_);
  const bool free_box = chooses_box(problem_);
  if (next_.level.scheme.on_points()) {
    if (std::ranges::count(found, Code::jump_on_points, &Diagnostic::code) > 0)
      return std::string(Diagnostic{Code::jump}.name());
    // Points meet no walls, so they stand in for a mesh only while none would.
    const bool outside = method.measure().boundary_mass > tolerance_of(next_.level) / 100;
    return outside && !problem_.scheme.on_points()
               ? std::string(Diagnostic{Code::outside_the_box}.name())
               : "";
  }
  std::string first;
  for (const Diagnostic& each : found) {
    std::string name(each.name());
    if (free_box && calls_for_box(name)) return name;
    const bool curable = each.code == Code::cusp
                             ? sized || untried_ways(problem_, earlier_).size() > 1
                             : sized && (calls_for_cells(name) || each.code == Code::jump);
    if (curable && first.empty()) first = name;
  }
  return first;
}

bool Refiner::goes_on(Method& method, const Diagnostics& found) {
  assessment().observe(method);
  if (next_.last) return true;
  std::string cause = doubt(method, found);
  // With noise the rest of the run shows where the cells are needed.
  if (problem_.model().energy.temperature > 0 && calls_for_cells(cause)) cause.clear();
  // Steps may grow, so a long level's slow beginning is borne for a third of its work. With a
  // stopping rule the end time says nothing.
  const TimeSpan& times = problem_.times();
  const double done = method.measure().time / times.end;
  const double borne = times.stop_risk || times.steady_tolerance || next_.most_work < 10
                           ? 1
                           : std::max(done / 0.3, 1.0 / 3);
  if (cause.empty() && done < 0.8 &&
      assessment().work_of_steps(method) > std::min(borne, 1.0) * next_.most_work)
    cause = cause::too_slow;
  if (cause.empty()) return true;
  move_on(assessment().conclude(method, cause, std::nullopt, earlier_));
  return false;
}

bool Refiner::accepts(Method& method, const std::optional<ErrorBounds>& bounds,
                      Warnings& warnings) {
  if (!bounds) {
    const Accuracy unknown{.unbounded = 1, .worst = "the run"};
    result_ = {.solved = assessment().level(), .finished = true, .accuracy = unknown};
    return true;
  }
  TriedLevel level = assessment().conclude(method, doubt(method, warnings.all()), bounds, earlier_);
  if (next_.last) {
    result_ = std::move(level);
  } else if (move_on(std::move(level))) {
    return false;
  }
  warn_if_missed(warnings);
  return true;
}

void Refiner::failed() {
  TriedLevel level;
  level.solved = level.better = next_.level;
  level.cause = cause::failed;
  move_on(std::move(level));
}

/// Takes note of a level, and chooses the next. False if that level is the result.
bool Refiner::move_on(TriedLevel done) {
  const TriedLevel& level = earlier_.emplace_back(std::move(done));
  std::optional<NextLevel> next = next_level(problem_, earlier_);
  if (!next) {
    result_ = level;
    earlier_.pop_back();
    return false;
  }
  // Bad input fails on every level, and is reported by the last.
  if (level.cause != cause::failed && !brief_)
    job_.console.line(fmt::format("level     {}: {}", size_text(next_.level), verdict_text(level)));
  next_ = std::move(*next);
  return true;
}

void Refiner::warn_if_missed(Warnings& warnings) const {
  const Accuracy& accuracy = result_.value().accuracy;
  const bool sized = chooses_size(problem_);
  if (sized && accuracy.met() && !problem_.refine.gives("field.tolerance"))
    warnings.withdraw(Code::quadrature);
  if ((accuracy.met() && accuracy.entropy == 0) || (!sized && !problem_.refine.tolerance)) return;
  warnings.add({accuracy.met() ? Code::entropy_tolerance_missed : Code::tolerance_missed,
                {{"tolerance", tolerance_of(next_.level)},
                 {"column", accuracy.worst},
                 {"bounded", accuracy.unbounded == 0},
                 {"excess", rounded_bound(accuracy.met() ? accuracy.entropy : accuracy.error)},
                 {"fixed", !sized || error_of_given_keys(problem_, accuracy) > 0.8}}});
}

std::string Refiner::reason() const {
  if (problem_.scheme.on_points() || !chooses_size(problem_) ||
      problem_.refine.gives("scheme.method"))
    return {};
  if (!next_.level.scheme.on_points())
    return "finite volumes, the first choice up to three parameters";
  const std::string why = why_points_first(problem_.model());
  return "characteristics, since " +
         (why.empty() ? "no affordable mesh resolves the flow to the tolerance" : why);
}

Json Refiner::details() const {
  Json levels = Json::array();
  for (const TriedLevel& level : earlier_) levels.push_back(listed(level));
  if (result_) levels.push_back(listed(*result_));
  return {{"met", result_ && result_->accuracy.met() && result_->accuracy.entropy == 0},
          {"tolerance", tolerance_of(next_.level)},
          {"levels", levels},
          {"state",
           {{"request", request_},
            {"keys", chosen_keys(assessment_.value().level())},
            {"kept_times", kept_times_},
            {"earlier", earlier_},
            {"most_work", next_.most_work},
            {"last", next_.last}}}};
}

}  // namespace mirrorflow
