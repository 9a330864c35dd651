#include "finite_volume/velocity/plan.hpp"

#include <algorithm>
#include <cmath>

#include "backend/unit_table.hpp"
#include "core/failure.hpp"
#include "finite_volume/velocity/breaks.hpp"
#include "finite_volume/velocity/convolution.hpp"
#include "finite_volume/velocity/risk_plan.hpp"
#include "finite_volume/velocity/tolerance.hpp"
#include "model/terms.hpp"
#include "velocity/velocity.hpp"

namespace mirrorflow {
namespace {

/// Grows a cross approximation until the interaction made from it gives the exact slopes to the
/// tolerance.
bool compress(CrossSearch search, const std::shared_ptr<const Unit>& kernel,
              const std::vector<double>& exact, const ErrorProbe& probe, FieldPlan& plan) {
  const Communicator& ranks = probe.mesh.ranks();
  const double wanted = probe.tolerance / 3;
  double threshold = probe.tolerance / 30;
  while (!ranks.any(!search.refine(std::max(threshold, 1e-14)))) {
    plan.interaction = compressed_interaction(kernel, search.cross(ranks));
    const double error = ranks.max(relative_error(probe.slopes(*plan.interaction), exact));
    if (error <= wanted) {
      plan.report.error += error;
      return true;
    }
    if (threshold <= 1e-14) break;
    threshold /= error > 30 * wanted ? 30 : 4;
  }
  return false;
}

void plan_interaction(const Case& problem, const ErrorProbe& probe, FieldPlan& plan) {
  const Chart& chart = probe.mesh.chart();
  plan.convolution = Convolution::suits(chart);
  plan.report.interaction = plan.convolution ? "fft" : "interpolated";
  if (plan.convolution) return;
  if (chart.periodic()) {
    throw Refusal(Code::unsupported,
                  "on a periodic mesh `energy.interaction` needs cells of one size in theta:\nuse "
                  "mesh.coordinates = \"primal\" without grading");
  }

  const auto kernel = kernel_as_unit(problem.model().energy, chart.dimension());
  const auto as_inputs = [](const Points& points) {
    std::vector<double> inputs;
    for (std::size_t k = 0; k < points.size(); ++k)
      std::ranges::copy(points[k], std::back_inserter(inputs));
    return inputs;
  };
  constexpr std::size_t count = 2048;
  const std::vector<double> sources = as_inputs(probe.ensembles.thetas);
  const Samples candidates{kernel->inputs(), as_inputs(spread_points(chart, count, 2)),
                           std::vector(count, 0.0), std::vector(count, 1.0)};
  const std::vector<double> exact = UnitTable(*kernel, sources, probe.checks, UnitTable::slopes)
                                        .combine(probe.ensembles.weights, TestEnsembles::count);
  if (compress(
          CrossSearch(*kernel, candidates, spread_points(chart, count, 1), highest_kernel_rank),
          kernel, exact, probe, plan)) {
    return;
  }
  throw Refusal(Code::unsupported,
                "`energy.interaction` = \"{}\" cannot be resolved on this mesh. Its cells differ "
                "in theta, so the kernel is interpolated, and {} terms do not reach "
                "field.tolerance = {:g}: W is singular at r = 0, or narrow beside the box.\nUse a "
                "primal mesh without grading, where the FFT takes any integrable kernel",
                problem.model().energy.interaction->text(), highest_kernel_rank, probe.tolerance);
}

/// Everything that is read off the nodes: each coupling's test velocities, the external force,
/// a prescribed flow, and θ itself, for the moments. All ranks call them together.
ScaledFunctions interpolated_functions(const Model& model, const ErrorProbe& probe,
                                       const FieldPlan& plan) {
  using Term = std::function<std::vector<double>(const Points&)>;
  const Communicator& ranks = probe.mesh.ranks();
  std::vector<std::pair<Term, std::vector<double>>> terms;
  const auto add = [&](const Term& term, std::size_t sets) {
    terms.emplace_back(term, scales_of(evaluate_in_shares(term, probe.checks, ranks), sets));
  };
  add([](const Points& thetas) { return thetas.coordinates; }, 1);
  // θ may be a high power of ω, which the nodes hold exactly while they miss its square.
  const bool curved = probe.mesh.chart().mirror() && !model.potential->quadratic();
  const auto squares = [](const Points& thetas) {
    std::vector<double> values = thetas.coordinates;
    for (double& value : values) value *= value;
    return values;
  };
  if (curved) add(squares, 1);
  for (Coupling* coupling : {plan.risk.get(), plan.interaction.get()}) {
    if (coupling == nullptr) continue;
    add([coupling, coefficients = probe.ensembles.coefficients(*coupling)](
            const Points& thetas) { return ensemble_slopes(*coupling, coefficients, thetas); },
        TestEnsembles::count);
  }
  if (model.energy.confinement) {
    const Energy energy = model.energy.at(0);
    add([energy](const Points& thetas) { return external_slopes(energy, thetas); }, 1);
    // A jump shows in no slope, and the values have a higher degree.
    if (curved || !model.energy.confinement->smooth())
      add([energy](const Points& thetas) { return energy.external(thetas); }, 1);
  }
  if (model.flow) {
    const auto at_start = [&](const Points& thetas) {
      Points velocities(thetas.size(), thetas.dimension());
      model.flow->evaluate(thetas, 0, velocities);
      return velocities.coordinates;
    };
    add(at_start, 1);
  }

  const auto all = [terms, &chart = probe.mesh.chart()](const Points& points) {
    const Points thetas = chart.theta(points);
    std::vector<double> scaled;
    for (const auto& [term, scales] : terms) {
      const std::vector<double> values = term(thetas);
      const std::size_t each = values.size() / scales.size();
      for (std::size_t k = 0; k < values.size(); ++k)
        scaled.push_back(values[k] / scales[k / each]);
    }
    return scaled;
  };
  return [all, &ranks](const Points& points) { return evaluate_in_shares(all, points, ranks); };
}

}  // namespace

bool has_shifting_velocity(const Model& model) {
  return model.energy.moving_confinement ||
         (model.flow && !model.flow->steady() &&
          !model.flow->origin(std::vector(model.parameters, 0.0), 0));
}

std::vector<double> external_slopes(const Energy& energy, const Points& thetas) {
  Points slopes(thetas.size(), thetas.dimension());
  add_external_velocity(energy, thetas, -1, slopes);
  return std::move(slopes.coordinates);
}

FieldPlan plan_field(const Case& problem, const Mesh& mesh, const CellArray& masses,
                     SharedSetUp* shared) {
  const Model& model = problem.model();
  const ErrorProbe probe{mesh, TestEnsembles(mesh, masses), spread_points(mesh.chart(), 256, 0),
                         problem.field.tolerance.value_or(default_tolerance(problem))};

  FieldPlan plan;
  plan.shared = shared;
  FieldReport& report = plan.report;
  report.tolerance = probe.tolerance;
  report.quadrature = problem.field.quadrature;
  const bool asked = problem.field.method == FieldMethod::direct;
  const bool kinked = model.kinked_unit();
  const bool shifting = has_shifting_velocity(model);
  const bool interpolate = !asked && !kinked && !shifting;
  if (kinked && !asked) report.reason = "the unit has kinks, which interpolation cannot resolve";
  if (model.energy.moving_confinement && !asked)
    report.reason = "the confinement changes with time";
  if (model.data) plan_risk(problem, probe, !asked && !kinked, plan);
  if (model.energy.interaction) plan_interaction(problem, probe, plan);

  // A unit is linear in its amplitude, also if it has kinks. In fewer than three dimensions the
  // nodes that this saves cost little.
  const bool try_polynomials = mesh.dimension() == 3 && !asked && !shifting;
  const ScaledFunctions functions =
      interpolate || try_polynomials ? interpolated_functions(model, probe, plan) : nullptr;
  bool all_exact = report.modes == 0;
  for (int d = 0; d < mesh.dimension(); ++d) {
    MeasuredBreaks found;
    if (try_polynomials) found = polynomial_breaks(mesh.chart(), d, functions);
    if (found.breaks.empty()) {
      found = interpolate ? choose_breaks(mesh.chart(), d, functions, probe.tolerance / 3)
                          : MeasuredBreaks{exact_breaks(mesh.chart().axis(d).cells())};
    }
    found.breaks.push_back(found.nodes);
    mesh.ranks().broadcast(found.breaks);
    const int nodes_each = found.breaks.back();
    found.breaks.pop_back();
    report.error += found.error;
    int& nodes = report.nodes.emplace_back(0);
    for (std::size_t k = 0; k + 1 < found.breaks.size(); ++k) {
      const int cells = found.breaks[k + 1] - found.breaks[k];
      nodes += is_exact_piece(cells) ? cells : nodes_each;
      all_exact = all_exact && (is_exact_piece(cells) || kinked);
    }
    plan.pieces.emplace_back(mesh.chart().axis(d), found.breaks, nodes_each);
  }
  report.method = is_pure_transport(model) ? "prescribed" : all_exact ? "direct" : "interpolated";
  if (all_exact && interpolate && !is_pure_transport(model))
    report.reason = "the mesh is no finer than the nodes would be";
  return plan;
}

}  // namespace mirrorflow
