#include "finite_volume/error_estimate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "finite_volume/comparison_runs.hpp"
#include "finite_volume/resolution.hpp"
#include "finite_volume/scheme_choice.hpp"
#include "finite_volume/start.hpp"
#include "finite_volume/upwind.hpp"
#include "method/richardson.hpp"
#include "mirrorflow/error.hpp"
#include "model/inverse_hessian.hpp"

namespace mirrorflow {
namespace {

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
  return model.kinked_unit() || !model.initial->smooth();
}

/// What three levels are believed to show. Beside a kink the error's constant depends on where the
/// kink lies in its cell.
double believed_order(const Upwind& solver, const Quantity& quantity, bool kinked) {
  const bool at_points = holds_point_values(solver.problem());
  double beside_kink = at_points && !solver.mesh().chart().mirror() ? 2 : 1.5;
  // Without noise the density may be unbounded there.
  if (!at_points && quantity.kind == Quantity::Kind::entropy) beside_kink = 1;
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

/// The entropy changes as the logarithms of the deviations do, and their errors may cancel in it on
/// the coarser meshes alone.
void raise_entropy(Columns& errors, const Columns& row, int dimension) {
  double most = 0;
  double* entropy = nullptr;
  for (auto& [name, error] : errors) {
    const Quantity quantity(name, dimension);
    if (quantity.kind == Quantity::Kind::entropy) entropy = &error;
    if (quantity.kind == Quantity::Kind::variance && quantity.unit(row) > 0)
      most = std::max(most, error / quantity.unit(row));
  }
  if (entropy != nullptr) *entropy = std::max(*entropy, most);
}

/// That of the means and variances as one vector, in units of the deviations.
std::optional<double> common_order(const CoarserRuns& levels, std::size_t row, int dimension) {
  if (!levels.close) return std::nullopt;
  const Columns& own = levels.rows[2][row];
  std::array<double, 2> squares{};
  for (std::size_t c = 1; c < own.size(); ++c) {
    const Quantity quantity(own[c].first, dimension);
    if (!quantity.is_moment()) continue;
    const std::vector found = levels.sequence(row, c).values;
    for (int k = 0; k < 2; ++k)
      squares.at(k) += std::pow((found.at(k + 1) - found.at(k)) / quantity.unit(own), 2);
  }
  return order_of_changes(levels.spacings, {std::sqrt(squares[0]), std::sqrt(squares[1])});
}

/// A few long steps may err alike on all three levels. Each errs by about its tolerance of its
/// change, so this is their part as a share of any column's size.
double unseen_in_time(const Upwind& solver, const Columns& first, const Columns& row) {
  if (!holds_point_values(solver.problem()) || has_exact_steps(solver)) return 0;
  double moved = 0;
  for (std::size_t c = 1; c < row.size(); ++c) {
    if (const Quantity quantity(row[c].first, solver.mesh().dimension()); quantity.is_moment())
      moved = std::fmax(moved, std::abs(row[c].second - first[c].second) / quantity.unit(row));
  }
  return 2 * solver.stepper().control().tolerance() * std::min(moved, 1.0);
}

/// What the cells and the steps leave in one row, by the coarser runs.
Columns mesh_errors(const Upwind& solver, const CoarserRuns& levels, std::size_t row, bool kinked) {
  const int dimension = solver.mesh().dimension();
  const std::optional<double> common = common_order(levels, row, dimension);
  const Columns& first = levels.rows[2].front();
  const Columns& own_row = levels.rows[2][row];
  const double in_time = unseen_in_time(solver, first, own_row);
  Columns errors = own_row;
  for (std::size_t c = 1; c < errors.size(); ++c) {
    const Quantity quantity(errors[c].first, dimension);
    const Richardson found = levels.sequence(row, c);
    double order = believed_order(solver, quantity, kinked);
    // Where the drift dominates, the next term of the error is mostly the larger. Order 5 is
    // believed if the column and the moments together both show more than that, and agree.
    const std::optional<double> own = found.observed_order();
    if (order == 4 && own && common && *common > 5 && *common < 6.5 &&
        std::abs(*own - *common) < 0.5)
      order = 5;
    errors[c].second = found.error_of_finest(order, common);
    if (in_time > 0) errors[c].second += in_time * quantity.size(first, own_row);
    if (!levels.repeated.empty())
      errors[c].second += 3 * std::abs(levels.repeated[row][c].second - found.values[0]);
  }
  if (kinked) share_among_moments(errors, own_row, dimension, 0.6);
  if (levels.close) raise_entropy(errors, own_row, dimension);
  return errors;
}

/// The error is at most the distance from the finer run plus that run's own error, which is the
/// larger of what the coarser runs and the distance imply. It counts as at least a third of the
/// distance, as at order 2, since a few long steps do not show their order.
ErrorSources sharpened(ErrorSources sources, double distance, const FurtherRun& finer,
                       double order) {
  const double gain = std::pow(finer.refinement, order);
  const double box_left = finer.box_ratio * sources.box;
  const double left = std::max({sources.size / gain, 2.5 * distance / (gain - 1), distance / 3});
  const double sum = distance + left + box_left;
  sources.box = std::max(box_left, std::min(sum - sources.size, sources.box));
  sources.size = sum - sources.box;
  return sources;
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
    const double size = quantity.size(first, last);
    errors.box.emplace_back(name, 1.5 * lost * range_of(quantity));
    errors.velocity.emplace_back(name, relative * size);
    errors.quadrature.emplace_back(name, field.quadrature_error * size);
  }
  return errors;
}

double highest_order(const Upwind& solver, const Quantity& quantity) {
  double order = solver.problem().scheme.order;
  const bool at_points = holds_point_values(solver.problem());
  if (solver.means().rough(quantity.name)) order = std::min(order, 2.0);
  const bool entropy = quantity.kind == Quantity::Kind::entropy;
  const bool kinked = has_kink(solver.problem()) || solver.monitored().cusp_exponent < 1;
  if (kinked) order = std::min(order, entropy && !at_points ? 1.0 : 2.0);
  // Let θ go as |ω|^α. On a mirror mesh the cells at zero are h^α wide, and the sums err by the
  // cube of that. On a primal mesh a flux across zero gives the density a cusp |θ|^(1/α).
  const Chart& chart = solver.mesh().chart();
  if (at_points && singular_at_zero(chart)) {
    const double exponent = exponent_at_zero(chart.potential());
    order = std::min(order, chart.mirror() ? 3 * exponent : 1 + 1 / exponent);
  }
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

  std::optional<CoarserRuns> levels;
  std::optional<std::vector<Columns>> of_quadrature;
  // The other runs go straight to the time at which the run ended, whatever ended it.
  const double end = value_in(rows.back(), "time");
  Case problem = solver.problem();
  problem.posed =
      std::make_shared<Problem>(Problem{problem.model(), problem.domain(), {end, {0, end}}});
  Case coarse = problem;
  try {
    levels = solve_coarser(solver, rows, coarse, stop);
    if (levels) of_quadrature = quadrature_bounds(solver, coarse, rows, stop);
  } catch (const std::runtime_error& failure) {
    warnings.add({Code::coarse_run_failed,
                  {{"cells", coarse.mesh.cells_text()}, {"cause", failure.what()}}});
    return bounds;
  }
  if (!levels || !of_quadrature) return std::nullopt;
  const std::optional<FurtherRun> finer = solve_finer(solver, rows, problem, stop);
  if (!finer) return std::nullopt;

  const SystematicErrors systematic = systematic_errors(solver);
  const bool kinked = has_kink(coarse) || singular_at_zero(solver.mesh().chart());
  const int dimension = coarse.mesh.dimension();
  const bool box_matters = std::ranges::any_of(systematic.box, [&](const auto& box) {
    return box.second > 3 * value_in(systematic.velocity, box.first);
  });
  const std::optional<FurtherRun> narrower = finer->rows.empty() && box_matters
                                                 ? narrow_coarsest(solver, *levels, problem, stop)
                                                 : FurtherRun{};
  if (!narrower) return std::nullopt;
  std::vector<std::string> unsettled;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const Columns of_mesh = mesh_errors(solver, *levels, k, kinked);
    if (!of_quadrature->empty()) share_among_moments((*of_quadrature)[k], rows[k], dimension, 0.6);
    for (std::size_t c = 1; c < of_mesh.size(); ++c) {
      const auto& [name, mesh] = of_mesh[c];
      const Quantity quantity(name, dimension);
      const double order = believed_order(solver, quantity, kinked);
      ErrorSources sources{mesh, 0, value_in(systematic.velocity, name),
                           value_in(systematic.box, name)};
      if (!finer->rows.empty()) {
        const double distance = std::abs(finer->rows[k][c].second - rows[k][c].second);
        // Beside a kink the finer run's error may fall by less than the order says.
        const ErrorSources sharp =
            sharpened(sources, distance, *finer, kinked ? std::min(order, 1.5) : order);
        if (levels->close || sharp.size > sources.size) sources = sharp;
      }
      if (!narrower->rows.empty() && narrower->box_ratio > 2) {
        // The two ends of an axis may cancel in it, so the bound is cut by at most thirty.
        const double change = std::abs(narrower->rows[k][c].second - levels->rows[0][k][c].second);
        sources.box =
            std::clamp(3 * change / (narrower->box_ratio - 1), sources.box / 30, sources.box);
      }
      if (!of_quadrature->empty()) {
        // Rules may agree by chance, so the bound from the velocity is cut by at most a hundred.
        const double most = value_in(systematic.quadrature, name);
        sources.field -= most - std::clamp((*of_quadrature)[k][c].second, most / 100, most);
      }
      const bool doubted = quantity.needs_entropy(coarse.model().energy.temperature > 0) &&
                           monitored.entropy_in_doubt &&
                           rows[k][0].second >= monitored.unresolved_from;
      if (!doubted)
        bounds.rows[k][c].second = rounded_bound(sources.size + sources.box + sources.field);
      if (k + 1 < bounds.rows.size()) continue;
      bounds.details["error_sources"][name] = {{"mesh_and_step", sources.size},
                                               {"box", sources.box},
                                               {"velocity", sources.field},
                                               {"order", order},
                                               {"levels", levels->sequence(k, c).values}};
      // A smooth density that is too rough for these cells regains its order on finer ones.
      const bool smooth = !kinked && !monitored.met_jump && !solver.means().rough(name);
      const double expected = smooth ? problem.scheme.order : order;
      sources.order =
          std::clamp(common_order(*levels, k, dimension).value_or(0), expected, expected + 1);
      bounds.sources[name] = sources;
      if (!doubted && std::isnan(bounds.rows[k][c].second)) unsettled.push_back(name);
    }
  }
  bounds.work = finer->work + narrower->work;
  if (!unsettled.empty()) {
    warnings.add({Code::unsettled, {{"columns", fmt::to_string(fmt::join(unsettled, ", "))}}});
  }
  return bounds;
}

}  // namespace mirrorflow
