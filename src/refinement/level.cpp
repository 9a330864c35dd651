#include "refinement/level.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/codes.hpp"
#include "core/text.hpp"
#include "finite_volume/figure_cells.hpp"
#include "input/chosen_keys.hpp"
#include "model/inverse_hessian.hpp"
#include "model/stored_start.hpp"
#include "points/characteristics/dynamics.hpp"

namespace mirrorflow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Accuracy, unbounded, worst, error, size, steps, field, box,
                                   order, entropy)

namespace {

// Along each side, with one, two and three parameters.
constexpr std::array first_cells{96, 48, 24};
constexpr long first_points = 256;
constexpr long figure_points = 4096;

// What a level may hold, so that it fits the memory of an ordinary machine.
constexpr double most_cells = 1 << 23;
constexpr double most_coordinates = 1 << 23;

/// The forecast of a level's error is trusted this far from the last level.
constexpr std::array most_cells_growth{8.0, 4.0, 2.5};
constexpr double most_points_growth = 16;

bool is(const std::string& cause, Code code) { return cause == Diagnostic{code}.name(); }

/// A multiple of 8, and from 96 on four to seven times a power of two. With so few sizes, rounding
/// errors in a forecast do not change the level.
int usual_size(double cells) {
  const auto unit = cells < 96 ? 8U : std::bit_floor(static_cast<unsigned>(cells)) / 4;
  return static_cast<int>(unit * std::ceil(cells / unit - 0.02));
}

long fewest_points(const Case& level) {
  if (level.model().parameters > most_mesh_dimensions) return first_points;
  return level.model().energy.interaction ? figure_points / 4 : figure_points;
}

/// By what factor the error that the size leaves should fall. There is no use in taking it far
/// below a part that the case's own keys hold up.
double size_excess(const Case& problem, const Accuracy& accuracy) {
  const double held = error_of_given_keys(problem, accuracy);
  // The largest of the other parts may be those of another column.
  const double others = std::min(accuracy.steps + accuracy.field + accuracy.box,
                                 std::max(accuracy.error - accuracy.size, 0.0));
  return accuracy.size / (held > 0.8 ? held : 0.85 - std::min(others, 0.35));
}

/// How much more a step costs with the better tolerances.
double dearer_by(const Case& level, const Case& next) {
  const int inputs = level.model().data ? std::min<int>(level.model().data->inputs(), 3) : 0;
  const double order = level.model().energy.temperature > 0 ? 2 : 4;
  return std::pow(level.steps.tolerance.value_or(1) / next.steps.tolerance.value_or(1), 1 / order) *
         std::pow(std::max(1.0, 1.0 * next.field.quadrature.value_or(1) /
                                    level.field.quadrature.value_or(1)),
                  inputs);
}

/// The levels that differ from the last in size alone, by a factor.
class Sizes {
 public:
  explicit Sizes(const TriedLevel& last) : last_(last), level_(last.solved) {}

  Plan plan(double growth) const {
    Plan plan{last_.better};
    double ratio = dearer_by(level_, last_.better);
    if (chooses_size(level_))
      ratio *= level_.scheme.on_points() ? grow_points(plan.level, growth)
                                         : grow_mesh(plan.level, growth);
    // The set-up of a mesh hardly depends on its cells.
    const double fixed = level_.scheme.on_points() ? 0 : last_.set_up_work;
    plan.work = plan.last_work = fixed + (last_.whole_work - fixed) * ratio;
    const bool fits = level_.scheme.on_points()
                          ? plan.level.scheme.points * level_.model().parameters <= most_coordinates
                          : plan.level.mesh.cell_count() <= most_cells;
    if (!fits && growth > 1) plan.work = HUGE_VAL;
    return plan;
  }

 private:
  // Each returns the factor by which the work grows.
  double grow_points(Case& next, double growth) const {
    if (has_fixed_points(level_)) return 1;
    const double wanted = std::min(0.9 * growth * level_.scheme.points, 1e15);
    next.scheme.points =
        std::max({static_cast<long>(std::bit_ceil(static_cast<std::size_t>(wanted))),
                  level_.scheme.points, fewest_points(level_)});
    return std::pow(1.0 * next.scheme.points / level_.scheme.points,
                    level_.model().energy.interaction ? 2 : 1);
  }

  double grow_mesh(Case& next, double growth) const {
    const int dimension = level_.mesh.dimension();
    // An axis may have few cells only as far as a marginal can be believed.
    const double least = std::ranges::max(last_.like_cells) / 2;
    double ratio = 1;
    double steps = 0;
    for (int d = 0; d < dimension; ++d) {
      const double fewest =
          last_.finished && last_.cause.empty() ? figure_cells(dimension) : level_.mesh.cells[d];
      next.mesh.cells[d] =
          usual_size(std::clamp(growth * std::max(last_.like_cells[d], least), fewest, 1e6));
      const double finer = 1.0 * next.mesh.cells[d] / level_.mesh.cells[d];
      ratio *= finer;
      steps = std::max(steps, finer * std::sqrt(next.mesh.grading[d] / level_.mesh.grading[d]));
    }
    return ratio * steps;
  }

  const TriedLevel& last_;
  const Case& level_;
};

}  // namespace

bool has_fixed_points(const Case& level) {
  const Model& model = level.model();
  const WeightedSets* stored = model.initial->stored_points();
  return is_one_point(model) || (stored != nullptr && stored->of_limit);
}

bool calls_for_box(const std::string& cause) {
  return is(cause, Code::wall) || is(cause, Code::start_cut_off) || cause == cause::leak;
}

bool calls_for_cells(const std::string& cause) {
  constexpr std::array codes{Code::too_thin,         Code::collapse,   Code::rise,
                             Code::balance,          Code::distortion, Code::start_too_coarse,
                             Code::coarse_run_failed};
  return std::ranges::count(codes, code_named(cause)) > 0;
}

bool is_blind(const TriedLevel& level) {
  return calls_for_cells(level.cause) || level.accuracy.unbounded > 0;
}

double error_of_given_keys(const Case& problem, const Accuracy& accuracy) {
  const auto gives = [&](const char* key) { return problem.refine.gives(key); };
  return (gives("time.tolerance") ? accuracy.steps : 0) +
         (gives("field.quadrature") || gives("field.tolerance") ? accuracy.field : 0) +
         (problem.domain().box ? accuracy.box : 0);
}

void to_json(Json& stored, const TriedLevel& level) {
  stored = {{"keys", chosen_keys(level.solved)},
            {"finished", level.finished},
            {"cause", level.cause},
            {"work", level.work},
            {"set_up_work", level.set_up_work},
            {"whole_work", level.whole_work},
            {"accuracy", nlohmann::json(level.accuracy)},
            {"better_keys", chosen_keys(level.better)},
            {"like_cells", level.like_cells}};
}

TriedLevel stored_level(const Case& problem, const Json& stored) {
  return {with_chosen(problem, stored.at("keys").get<Settings>()),
          stored.at("finished"),
          stored.at("cause"),
          stored.at("work"),
          stored.at("set_up_work"),
          stored.at("whole_work"),
          nlohmann::json(stored.at("accuracy")).get<Accuracy>(),
          with_chosen(problem, stored.at("better_keys").get<Settings>()),
          stored.at("like_cells").get<std::vector<double>>()};
}

Case first_level(Case problem) {
  if (!chooses_size(problem)) return problem;
  const Model& model = problem.model();
  if (!problem.scheme.on_points()) {
    problem.mesh.cells.assign(model.parameters, first_cells.at(model.parameters - 1));
    if (std::ranges::none_of(std::array{"scheme.order", "scheme.limiter", "scheme.integrator"},
                             [&](const char* key) { return problem.refine.gives(key); }))
      problem.scheme.order = 4;
    return problem;
  }
  if (!has_fixed_points(problem)) problem.scheme.points = first_points;
  const double tolerance = tolerance_of(problem);
  // Across kinks and with noise the steps are of a low order, and each digit of theirs is dear.
  const bool rough =
      model.energy.temperature > 0 || exponent_at_zero(*model.potential) < 1 || model.kinked_unit();
  // The means of a large network have far smaller errors than its points, which the steps control.
  const bool network = model.data && model.parameters > most_mesh_dimensions;
  const double share = rough ? 5 : is_one_point(model) ? 50 : network ? 1 : 10;
  if (!problem.steps.tolerance) problem.steps.tolerance = one_digit(tolerance / share);
  // With many inputs the data are sampled, and their number goes as one over this tolerance.
  if (model.data && !problem.field.tolerance)
    problem.field.tolerance =
        one_digit(std::min(0.1, tolerance / (model.data->inputs() > 3 ? 1 : 50)));
  return problem;
}

bool suits_figures(const Case& level) {
  if (!chooses_size(level)) return true;
  if (level.scheme.on_points())
    return has_fixed_points(level) || level.scheme.points >= fewest_points(level);
  return std::ranges::min(level.mesh.cells) >= figure_cells(level.mesh.dimension());
}

std::optional<Plan> plan_after(const Case& problem, const TriedLevel& last, double most_work) {
  const std::string& cause = last.cause;
  const Sizes sizes(last);
  const bool on_points = last.solved.scheme.on_points();
  if (cause == cause::too_slow) return Plan{last.solved, last.whole_work, 8 * last.whole_work};
  if (cause == cause::failed || is(cause, Code::cusp) || is(cause, Code::jump) ||
      is(cause, Code::outside_the_box))
    return std::nullopt;

  const bool blind = is_blind(last);
  const double needed =
      calls_for_box(cause) ? 1
      : blind              ? 4
                           : std::pow(size_excess(problem, last.accuracy), 1 / last.accuracy.order);
  double growth =
      std::min(needed, blind       ? 2
                       : on_points ? most_points_growth
                                   : most_cells_growth.at(problem.mesh.dimension() - 1));
  if (!last.accuracy.met()) growth = std::max(growth, last.accuracy.size > 0.5 ? 1.2 : 1);
  const bool cut = sizes.plan(growth).work > most_work;
  while (growth > 1 && sizes.plan(growth).work > most_work) growth /= 1.1;
  // A level that cannot even halve the error is not worth the rest of the budget. Where there is no
  // error to go by, it is taken to be of order 2.
  const bool slight = blind ? last.finished && growth * growth < 2
                            : !last.accuracy.met() && std::pow(growth, last.accuracy.order) <
                                                          std::min(2.0, last.accuracy.error);
  if (cut && slight) return std::nullopt;
  Plan plan = sizes.plan(growth);
  // The gain of another grading is a guess, on which the end of the budget is not to be spent.
  if (cut && plan.level.mesh.cell_count() < last.solved.mesh.cell_count()) return std::nullopt;
  plan.informed = last.finished && !blind;
  plan.last_work = std::max(plan.work, sizes.plan(needed).last_work);
  // The field's keys are filled in as a level is set up, so their absence is no change.
  const bool changed = !std::ranges::includes(chosen_keys(last.solved), chosen_keys(plan.level));
  if (!changed || (plan.work > most_work && chooses_size(problem) && !last.met()))
    return std::nullopt;
  return plan;
}

}  // namespace mirrorflow
