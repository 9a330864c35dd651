#include "refinement/assessment.hpp"

#include <algorithm>
#include <cmath>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "input/chosen_keys.hpp"

namespace mirrorflow {
namespace {

/// An error in a variance is some hundred times the mass at a wall, and should be a small part of
/// what is allowed.
constexpr double tail_margin = 3e3;

/// A tolerance of the steps or of the field that lessens its error by this factor.
double tightened(double tolerance, double factor) {
  return std::max(one_digit(tolerance * std::max(factor, 1e-3)), limits::time_tolerance);
}

/// The error of Sobol points falls as a power from ½ to about 1 of their number. Until two levels
/// show it, the best is assumed, since too few points cost less than too many.
double order_of_points(const Case& level, const Accuracy& accuracy,
                       std::span<const TriedLevel> earlier) {
  for (std::size_t k = earlier.size(); k > 0; --k) {
    const TriedLevel& other = earlier[k - 1];
    const Case& coarse = other.solved;
    if (!other.finished || !coarse.scheme.on_points() ||
        4 * coarse.scheme.points > level.scheme.points)
      continue;
    const double order = std::log(other.accuracy.size / accuracy.size) /
                         std::log(1.0 * level.scheme.points / coarse.scheme.points);
    return order > 0.5 ? std::min(order, 1.0) : 0.5;
  }
  return 1;
}

}  // namespace

LevelAssessment::LevelAssessment(const Case& asked, Case level, const Method& method,
                                 Communicator ranks)
    : asked_field_(asked.field),
      level_(std::move(level)),
      ranks_(std::move(ranks)),
      first_(bounded_columns(method.measure())),
      set_up_work_(method.work()) {}

Json LevelAssessment::progress() const {
  return {{"boundary_mass", boundary_mass_}, {"marginals", marginals_.to_json()}};
}

void LevelAssessment::restore(const Json& progress) {
  boundary_mass_ = progress.at("boundary_mass");
  marginals_ = Marginals(progress.at("marginals"));
}

void LevelAssessment::observe(Method& method) {
  const Record& record = method.measure();
  boundary_mass_ = std::max(boundary_mass_, record.boundary_mass);
  if (!level_.scheme.on_points() && chooses_size(level_) &&
      marginals_.wants(record, level_.times().end))
    marginals_.add(method, ranks_);
}

/// The estimate repeats the run on coarser meshes, or on several sets of fewer points.
double LevelAssessment::work_of_steps(const Method& method) const {
  const double steps = method.work() - set_up_work_;
  if (level_.scheme.on_points()) return 2 * steps;
  // The fitted flux of a large mesh is read from memory, and not from the cache.
  const bool uncached = level_.model().energy.temperature > 0 && level_.mesh.cell_count() > 1 << 17;
  return (uncached ? 2.8 : 1.4) * steps;
}

/// The mass that a slab of cells at a wall may hold. Noise tries the wall anew each time that it
/// has crossed the density, and there may be a deeper well behind it.
double LevelAssessment::tail(const Record& record) const {
  const double temperature = level_.model().energy.at(record.time).temperature;
  double variance = HUGE_VAL;
  for (std::size_t d = 0; d < record.mean.size(); ++d)
    variance = std::min(variance, record.covariance[d * (record.mean.size() + 1)]);
  const bool marches = level_.steps.method != TimeMethod::steady;
  const double trials = marches && variance > 0 ? temperature * record.time / variance : 0;
  return std::min(tolerance_of(level_), 1e-3) / std::max(tail_margin, 10 * trials);
}

void LevelAssessment::improve_tolerances(const Accuracy& accuracy,
                                         std::span<const TriedLevel> earlier, Case& better) const {
  // The part of the error allowed that each should leave. Across kinks both are of a low order, so
  // that each of their digits is dear.
  const bool kinked = level_.model().kinked_unit();
  const double aim = kinked && level_.scheme.on_points() ? 0.25 : 0.1;
  // Far too few points say little about the steps.
  const double least_factor = level_.scheme.on_points() && accuracy.size > 10 ? 0.1 : 0;
  const auto open = [&](const char* key) { return !level_.refine.gives(key); };
  const bool open_steps = level_.steps.tolerance && open("time.tolerance");
  if (accuracy.steps > aim + 0.15 && open_steps)
    better.steps.tolerance =
        tightened(*level_.steps.tolerance, std::max(aim / accuracy.steps, least_factor));
  // The runs that measure the points' errors fail where the steps are too long to follow the flow.
  if (accuracy.unbounded > 0 && level_.scheme.on_points() && open_steps)
    better.steps.tolerance = tightened(*level_.steps.tolerance, 0.1);
  if (accuracy.field <= aim + 0.1) return;
  if (level_.field.tolerance && open("field.tolerance"))
    better.field.tolerance = tightened(*level_.field.tolerance, aim / accuracy.field);
  // The order that a tolerance chooses has a cap, which only an order that is given can pass.
  const bool stuck = std::ranges::any_of(earlier, [&](const TriedLevel& other) {
    return other.accuracy.field > 0.2 && accuracy.field > other.accuracy.field / 3;
  });
  if (const std::optional<int> order = level_.field.quadrature;
      order && open("field.quadrature") && stuck && !kinked)
    better.field.quadrature = std::min(3 * *order / 2 + 1, limits::quadrature_order * 3 / 4);
}

void LevelAssessment::improve_mesh(Method& method, TriedLevel& found) {
  const bool free_box = chooses_box(level_);
  const bool sized = chooses_size(level_);
  double allowed = tail(method.measure());
  if (free_box && found.cause.empty() && boundary_mass_ > tail_margin * allowed)
    found.cause = cause::leak;
  if (!sized && !calls_for_box(found.cause)) return;
  if (found.accuracy.box > 0.2)
    allowed = std::min(allowed, boundary_mass_ * 0.05 / found.accuracy.box);

  marginals_.add(method, ranks_);
  const Region box =
      free_box ? marginals_.box(level_, allowed, sized && found.finished) : level_.mesh.box.value();
  // Mass that has come to a wall is not where it will be.
  if (calls_for_box(found.cause)) {
    found.better.mesh.box = box;
    found.like_cells.assign(level_.mesh.cells.begin(), level_.mesh.cells.end());
    return;
  }
  found.better.mesh = marginals_.graded(level_, box, found.like_cells).mesh;
}

TriedLevel LevelAssessment::conclude(Method& method, std::string cause,
                                     const std::optional<ErrorBounds>& bounds,
                                     std::span<const TriedLevel> earlier) {
  const double steps = work_of_steps(method);
  const double time = method.measure().time;
  // Steps often grow, so the rest of the way is not taken to cost in proportion.
  const double ahead = bounds || time == 0 ? 1 : std::min(level_.times().end / time, 8.0);
  TriedLevel found{.solved = level_,
                   .finished = bounds.has_value(),
                   .cause = std::move(cause),
                   .work = set_up_work_ + steps,
                   .set_up_work = set_up_work_};
  found.whole_work =
      set_up_work_ + steps * std::max(ahead, found.cause == cause::too_slow ? 3.0 : 1);
  // Where a lattice makes the run itself cheap, the estimate of the points' errors is most of the
  // work. That of few points is no guide to more, since their small sets do without a lattice.
  if (bounds) found.work = std::max(found.work, method.work() + bounds->work);
  if (bounds && level_.scheme.points > 16384) found.whole_work = found.work;
  if (bounds) found.accuracy = accuracy_of(level_, method, first_, *bounds, ranks_);
  if (level_.scheme.on_points() && level_.model().energy.temperature == 0)
    found.accuracy.order = order_of_points(level_, found.accuracy, earlier);

  found.better.field = asked_field_;
  if (!found.accuracy.met() && chooses_size(level_))
    improve_tolerances(found.accuracy, earlier, found.better);
  if (!level_.scheme.on_points()) improve_mesh(method, found);
  return found;
}

}  // namespace mirrorflow
