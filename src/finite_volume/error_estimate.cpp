#include "finite_volume/error_estimate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "backend/relu_sectors.hpp"
#include "core/lagrange.hpp"
#include "core/limits.hpp"
#include "finite_volume/resolution.hpp"
#include "finite_volume/scheme_choice.hpp"
#include "finite_volume/start.hpp"
#include "finite_volume/upwind.hpp"
#include "method/richardson.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

constexpr int fewest_cells_to_coarsen = 4 * limits::fewest_cells;

/// Order 4 is accurate on so few cells that a quarter of them would not resolve the density at all.
bool has_close_levels(const Case& problem) {
  return design_order(problem) == 4 && problem.mesh.cell_count() < 1 << 19;
}

/// With that share of the cells along each side, and an even number if they were, so that a kink at
/// the middle stays on an edge.
Case coarsened(Case problem, double share) {
  for (int& cells : problem.mesh.cells) {
    const int unit = cells % 2 == 0 ? 2 : 1;
    if (cells >= fewest_cells_to_coarsen)
      cells = unit * static_cast<int>(std::lround(cells * share / unit));
  }
  if (problem.steps.max_step) *problem.steps.max_step /= share;
  problem.scheme.max_peclet /= share;  // so that it changes over at about the same time
  if (problem.steps.method == TimeMethod::picard) problem.steps.method = TimeMethod::march;
  return problem;
}

/// A mesh that is too small for all the ranks is solved by each of them alone.
Communicator ranks_for(const Case& problem, const Communicator& ranks) {
  return Partition::exists(problem.mesh.cells, ranks.size()) ? ranks : Communicator::self();
}

/// Runs to the end, and gives its rows at the times of the given ones, by cubics through its steps.
std::optional<std::vector<Columns>> rows_at(const std::vector<Columns>& wanted, Upwind& solver,
                                            const std::function<bool()>& stop) {
  std::deque<Columns> last{solver.error_row()};
  std::vector<Columns> rows;
  for (const Columns& row : wanted) {
    const double time = value_in(row, "time");
    while (!solver.finished() && (last.size() < 4 || value_in(last[2], "time") < time)) {
      if (stop()) return std::nullopt;
      solver.advance();
      last.push_back(solver.error_row());
      if (last.size() > 4) last.pop_front();
    }
    std::vector<double> times;
    times.reserve(last.size());
    for (const Columns& step : last) times.push_back(value_in(step, "time"));
    const std::vector<double> weights = lagrange_weights(times, time);
    Columns& result = rows.emplace_back(last[0]);
    for (std::size_t c = 0; c < result.size(); ++c) {
      result[c].second = 0;
      // A large table's scores are known only at the output times.
      for (std::size_t k = 0; k < last.size(); ++k) {
        if (weights[k] != 0) result[c].second += weights[k] * last[k][c].second;
      }
    }
  }
  return rows;
}

/// The run's rows as coarser ones give them.
struct Levels {
  std::array<std::vector<Columns>, 3> rows;  // from the coarsest to the run itself
  std::array<double, 3> spacings{0, 0, 1};
  /// The coarsest again with half its step, if the levels' steps hardly differ. Empty otherwise.
  std::vector<Columns> shorter_steps{};

  /// That of the means and variances as one vector, in units of the deviations.
  std::optional<double> common_order(std::size_t row, int dimension) const {
    std::array<double, 2> squares{};
    for (std::size_t c = 1; c < rows[2][row].size(); ++c) {
      const Quantity quantity(rows[2][row][c].first, dimension);
      if (!quantity.is_moment()) continue;
      const std::array found = values(row, c);
      for (int k = 0; k < 2; ++k)
        squares.at(k) += std::pow((found.at(k + 1) - found.at(k)) / quantity.unit(rows[2][row]), 2);
    }
    return order_of_changes(spacings, {std::sqrt(squares[0]), std::sqrt(squares[1])});
  }

  double error(std::size_t row, std::size_t column, double order,
               std::optional<double> common) const {
    const std::array found = values(row, column);
    const double in_time =
        shorter_steps.empty() ? 0 : 3 * std::abs(shorter_steps[row][column].second - found[0]);
    return error_of_finest(spacings, found, order, common) + in_time;
  }
  std::array<double, 3> values(std::size_t row, std::size_t column) const {
    return {rows[0][row][column].second, rows[1][row][column].second, rows[2][row][column].second};
  }
};

/// Empty if `stop` ended the work. `coarse` is left as the case that was last tried.
std::optional<Levels> solve_levels(const Upwind& solver, const std::vector<Columns>& rows,
                                   Case& coarse, const std::function<bool()>& stop) {
  StepperState last;
  const auto solve = [&](std::vector<Columns>& result) {
    Upwind other(coarse, solver, ranks_for(coarse, solver.mesh().ranks()));
    std::optional<std::vector<Columns>> found = rows_at(rows, other, stop);
    last = other.stepper().state();
    if (found) result = std::move(*found);
    return found.has_value();
  };
  Levels levels{{{{}, {}, rows}}};
  const Index cells = solver.mesh().partition().cells();
  bool same_steps = false;
  const Case finest = coarse;
  const std::array shares =
      has_close_levels(finest) ? std::array{0.5, 0.75} : std::array{0.25, 0.5};
  for (int level = 1; level >= 0; --level) {
    coarse = coarsened(finest, shares.at(level));
    levels.spacings[level] = 1.0 * std::ranges::max(cells) / std::ranges::max(coarse.mesh.cells);
    if (!solve(levels.rows[level])) return std::nullopt;
    if (level == 1)
      same_steps =
          std::sqrt(levels.spacings[1]) * last.step > static_cast<double>(solver.measure().step);
  }
  if (same_steps && last.step > 0 && coarse.steps.method != TimeMethod::steady) {
    coarse.steps.max_step = last.peak_step / 2;
    if (!solve(levels.shorter_steps)) return std::nullopt;
  }
  return levels;
}

/// For each row, a bound on what the data's quadrature has changed so far. Empty if `stop` ended
/// the work, and without rows if the bound from the velocity's error is to serve.
///
/// Across ReLU's kink that error is large, but it changes sign between neighbouring θ, and moves
/// the means of a density about a hundred times less than it could. So the coarsest mesh is solved
/// again with half and three quarters of the order. Three times the larger change covers an error
/// that falls as slowly as the root of the order.
std::optional<std::vector<Columns>> quadrature_bounds(const Upwind& solver, const Case& coarse,
                                                      const std::vector<Columns>& rows,
                                                      const std::function<bool()>& stop) {
  constexpr int lowest_order = 12;
  const int order = solver.choices().quadrature.value_or(0);
  if (order < lowest_order || !coarse.model().data || coarse.model().data->finite() ||
      !ReluSectors::serve(*coarse.model().unit))
    return std::vector<Columns>();
  std::vector<std::vector<Columns>> found;
  for (const int quarters : {4, 3, 2}) {
    Choices choices = solver.choices();
    choices.quadrature = order * quarters / 4;
    Upwind other(coarse, choices, ranks_for(coarse, solver.mesh().ranks()));
    std::optional<std::vector<Columns>> result = rows_at(rows, other, stop);
    if (!result) return std::nullopt;
    found.push_back(std::move(*result));
  }
  std::vector<Columns> bounds = rows;
  for (std::size_t c = 1; c < rows.front().size(); ++c) {
    double largest = 0;  // so far, since a change may pass through zero
    for (std::size_t k = 0; k < rows.size(); ++k) {
      for (const std::vector<Columns>& other : found)
        largest = std::max(largest, std::abs(other[k][c].second - found[0][k][c].second));
      bounds[k][c].second = 3 * largest;
    }
  }
  return bounds;
}

/// Why the run cannot be compared with coarser ones, if it cannot.
std::optional<Diagnostic> why_not_comparable(const Upwind& solver) {
  if (!solver.monitored_from_start()) return Diagnostic{Code::begun_without_errors};
  const std::vector<int>& cells = solver.problem().mesh.cells;
  for (std::size_t d = 0; d < cells.size(); ++d) {
    // A density that is uniform along a direction needs no cells along it.
    const std::vector<double>& roughness = solver.monitored().peak_roughness;
    const bool uniform = d < roughness.size() && roughness[d] < 1e-5 &&
                         std::ranges::max(cells) >= fewest_cells_to_coarsen;
    if (cells[d] >= fewest_cells_to_coarsen || uniform) continue;
    return Diagnostic{Code::too_few_cells, {{"cells", fewest_cells_to_coarsen}}};
  }
  return {};
}

/// The distance in θ from the mean to the farthest side of the box.
Point reach_of_box(const Chart& chart, const Record& record) {
  const Points thetas = chart.theta(chart.extremes());
  Point reach = Point::filled(chart.dimension());
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    for (int d = 0; d < chart.dimension(); ++d)
      reach[d] = std::max(reach[d], std::abs(thetas[k][d] - record.mean[d]));
  }
  return reach;
}

bool has_kink(const Case& problem) {
  const Model& model = problem.model();
  return (model.unit && !model.unit->smooth()) || !model.initial->smooth();
}

/// What three levels are believed to show. Beside a kink the error's constant depends on where the
/// kink lies in its cell.
double believed_order(const Upwind& solver, const Quantity& quantity, bool kinked) {
  const double beside_kink =
      holds_point_values(solver.problem()) && !solver.mesh().chart().mirror() ? 2 : 1.5;
  return std::min(highest_order(solver, quantity), kinked ? beside_kink : 4.0);
}

/// The moments all see the same error in the density, and one of them may stand still from level to
/// level by chance. So each is raised to a share of the median of them all, in units of the
/// deviation. One that a symmetry keeps exact is left alone.
void share_among_moments(Columns& errors, const Columns& row, int dimension, double share) {
  std::vector<std::pair<double*, double>> moments;  // with their units
  for (auto& [name, error] : errors) {
    if (const Quantity quantity(name, dimension); quantity.is_moment())
      moments.emplace_back(&error, quantity.unit(row));
  }
  std::vector<double> sizes;
  sizes.reserve(moments.size());
  for (const auto& [error, unit] : moments) sizes.push_back(*error / unit);
  if (!std::ranges::all_of(sizes, [](double size) { return std::isfinite(size); })) return;
  std::ranges::sort(sizes);
  const double median = (sizes[sizes.size() / 2 - 1] + sizes[sizes.size() / 2]) / 2;
  for (const auto& [error, unit] : moments) {
    if (*error > 1e-6 * sizes.back() * unit) *error = std::max(*error, share * median * unit);
  }
}

}  // namespace

/// To first order, moving a mass ε changes the mean of f by at most ε times the range of f. For the
/// energy, and for the risk within it, f is the first variation Φ.
SystematicErrors systematic_errors(Upwind& solver) {
  const Case& problem = solver.problem();
  const Record& record = solver.measure();
  const Columns first = solver.sampled_rows().front();
  const double lost = solver.mass_cut_off() + solver.monitored().beyond_walls;
  const Point reach = reach_of_box(solver.mesh().chart(), record);
  const double phi_range =
      std::max(solver.first_range_of_phi(), solver.field().first_variation_range());
  const double log_range = lost > 0 ? std::abs(std::log(lost)) + 4 : 0;

  const FieldReport& field = solver.field().report();
  double relative = field.error + field.quadrature_error + 1e-13 * std::sqrt(record.step + 100.0);
  if (problem.steps.method == TimeMethod::picard) relative += 10 * problem.steps.picard_tolerance;
  if (problem.model().energy.temperature > 0) relative += 3e-9;  // from the implicit solver
  // The series of an exponential step is cut off at about the same place on every level.
  if (holds_point_values(problem) && problem.steps.method != TimeMethod::steady)
    relative += std::min(solver.stepper().control().tolerance() / 100, 1e-6);
  relative += 3 * (solver.stepper().state().steady_error + solver.monitored().distortion);

  const Columns last = bounded_columns(record);
  const auto range_of = [&](const Quantity& quantity) {
    switch (quantity.kind) {
      case Quantity::Kind::risk:
        return problem.model().data ? phi_range : 0;
      case Quantity::Kind::energy:
        return phi_range + problem.model().energy.at(record.time).temperature * log_range;
      case Quantity::Kind::entropy:
        return log_range + std::abs(record.entropy - value_in(first, quantity.name));
      case Quantity::Kind::mean:
        return reach[quantity.axis];
      case Quantity::Kind::variance:
        return reach[quantity.axis] * reach[quantity.axis];
      case Quantity::Kind::margin:
        return std::max(phi_range, 2.0);
      default:
        const double spread = solver.means().range(quantity.name);
        return std::isnan(spread) ? phi_range : spread;
    }
  };
  SystematicErrors errors;
  for (const auto& [name, value] : last) {
    const Quantity quantity(name, problem.model().parameters);
    const double size = quantity.scale(first, last);
    errors.box.emplace_back(name, 1.5 * lost * range_of(quantity));
    errors.velocity.emplace_back(name, relative * size);
    errors.quadrature.emplace_back(name, field.quadrature_error * size);
  }
  return errors;
}

double highest_order(const Upwind& solver, const Quantity& quantity) {
  const bool entropy = quantity.kind == Quantity::Kind::entropy;
  double order = design_order(solver.problem());
  // Without point values the entropy is that of the cells' averages.
  const bool at_points = holds_point_values(solver.problem());
  if ((entropy && !at_points) || solver.means().rough(quantity.name)) order = std::min(order, 2.0);
  const bool kinked = has_kink(solver.problem()) || solver.monitored().cusp_exponent < 1;
  if (kinked) order = std::min(order, entropy && !at_points ? 1.0 : 2.0);
  // A steady state does not remember how rough the start was, and point values keep its moments.
  const MonitorState& monitored = solver.monitored();
  const bool steady = solver.problem().steps.method == TimeMethod::steady;
  if (std::ranges::max(steady || at_points ? monitored.roughness : monitored.peak_roughness) >
          (at_points ? 0.3 : 0.1) ||
      monitored.met_jump ||
      (noise_jumps_at_seam(solver.problem()) && !solver.stepper().state().implicit))
    order = std::min(order, 1.0);
  return order;
}

std::optional<ErrorBounds> estimate_mesh_errors(Upwind& solver, Warnings& warnings,
                                                const std::function<bool()>& stop) {
  const MonitorState& monitored = solver.monitored();
  std::vector<Columns> rows = solver.sampled_rows();
  ErrorBounds bounds{rows};
  if (monitored.unresolved_from >= 0) bounds.unresolved_from = monitored.unresolved_from;
  for (Columns& row : bounds.rows) {
    for (auto& [name, value] : row) value = name == "time" ? value : NAN;
  }
  if (const std::optional<Diagnostic> reason = why_not_comparable(solver)) {
    warnings.add(*reason);
    return bounds;
  }
  // A monitor has said why. A density that grew too thin was still good before, but the other
  // faults do harm long before they show.
  if (monitored.all_in_doubt) {
    const double last = std::min(monitored.unresolved_from, monitored.last_trusted);
    std::erase_if(rows, [&](const Columns& row) { return value_in(row, "time") >= last; });
    if (rows.size() < 2) return bounds;
  }

  std::optional<Levels> levels;
  std::optional<std::vector<Columns>> of_quadrature;
  // The coarser meshes go straight to the time at which the run ended, whatever ended it.
  const double end = value_in(rows.back(), "time");
  Case coarse = solver.problem();
  coarse.posed =
      std::make_shared<Problem>(Problem{coarse.model(), coarse.domain(), {end, {0, end}}});
  try {
    levels = solve_levels(solver, rows, coarse, stop);
    if (levels) of_quadrature = quadrature_bounds(solver, coarse, rows, stop);
  } catch (const std::runtime_error& failure) {
    warnings.add({Code::coarse_run_failed,
                  {{"cells", coarse.mesh.cells_text()}, {"cause", failure.what()}}});
    return bounds;
  }
  if (!levels || !of_quadrature) return std::nullopt;

  const SystematicErrors systematic = systematic_errors(solver);
  const bool kinked = has_kink(coarse) || singular_at_zero(solver.mesh().chart());
  const int dimension = coarse.mesh.dimension();
  std::vector<std::string> unsettled;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    Columns of_mesh = rows[k];
    const std::optional<double> common =
        has_close_levels(solver.problem()) ? levels->common_order(k, dimension) : std::nullopt;
    for (std::size_t c = 1; c < of_mesh.size(); ++c)
      of_mesh[c].second = levels->error(
          k, c, believed_order(solver, {of_mesh[c].first, dimension}, kinked), common);
    if (!of_quadrature->empty()) share_among_moments((*of_quadrature)[k], rows[k], dimension, 0.6);
    if (kinked) share_among_moments(of_mesh, rows[k], dimension, 0.6);
    for (std::size_t c = 1; c < of_mesh.size(); ++c) {
      const auto& [name, mesh] = of_mesh[c];
      const Quantity quantity(name, dimension);
      const double box = value_in(systematic.box, name);
      double velocity = value_in(systematic.velocity, name);
      if (!of_quadrature->empty()) {
        // Rules may agree by chance, so the bound from the velocity is cut by at most a hundred.
        const double most = value_in(systematic.quadrature, name);
        velocity -= most - std::clamp((*of_quadrature)[k][c].second, most / 100, most);
      }
      const bool doubted = quantity.needs_entropy(coarse.model().energy.temperature > 0) &&
                           monitored.entropy_in_doubt &&
                           rows[k][0].second >= monitored.unresolved_from;
      if (!doubted) bounds.rows[k][c].second = rounded_bound(mesh + box + velocity);
      if (k + 1 < bounds.rows.size()) continue;
      bounds.details["error_sources"][name] = {{"mesh_and_step", mesh},
                                               {"box", box},
                                               {"velocity", velocity},
                                               {"order", believed_order(solver, quantity, kinked)},
                                               {"levels", levels->values(k, c)}};
      const double order = believed_order(solver, quantity, kinked);
      const bool of_averages =
          quantity.kind == Quantity::Kind::entropy && !holds_point_values(solver.problem());
      bounds.sources[name] = {
          mesh, 0, velocity, box,
          std::clamp(common.value_or(0), order, of_averages ? order : order + 2)};
      if (!doubted && std::isnan(bounds.rows[k][c].second)) unsettled.push_back(name);
    }
  }
  if (!unsettled.empty()) {
    warnings.add({Code::unsettled, {{"columns", fmt::to_string(fmt::join(unsettled, ", "))}}});
  }
  return bounds;
}

}  // namespace mirrorflow
