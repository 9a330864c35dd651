#include "finite_volume/velocity/risk_plan.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "backend/broken_line_sums.hpp"
#include "core/codes.hpp"
#include "core/limits.hpp"
#include "finite_volume/velocity/gridded_risk.hpp"
#include "finite_volume/velocity/modal_risk.hpp"
#include "finite_volume/velocity/shared_set_up.hpp"

namespace mirrorflow {
namespace {

/// Features are mixed from up to this many examples, and from a cross approximation of any more.
constexpr std::size_t few_examples = 8192;
/// Modes from as many units as this do not converge on the probes that there are.
constexpr std::size_t most_sources = 1024;

Risk risk_of(const Model& model, int order) {
  return {model.unit, model.loss, model.data->quadrature(order)};
}

/// The lowest order whose velocity is within the tolerance of the next one's where the mass is, or
/// the order that is given. Returns the error.
double choose_quadrature(const Model& model, const ErrorProbe& probe,
                         std::optional<int>& quadrature) {
  if (model.data->finite()) return 0;
  const MassSample places(probe.mesh.chart(), probe.ensembles);
  const auto slopes_of = [&](const Risk& risk) {
    return probe.slopes(*exact_risk(risk), places.thetas);
  };
  // Across a kink the rule converges slowly, and there are no modes. Unless the sums go by
  // half-spaces, every point then costs a pass over the mesh.
  const bool quick = BrokenLineSums::serve(*model.unit);
  const std::size_t most_points = model.unit->smooth() ? 16384 : quick ? 4096 : 1024;
  const auto next = [&](int order) { return order + (quick ? order : 2 * std::max(1, order / 8)); };
  int order = quadrature.value_or(4);
  std::vector<double> slopes = slopes_of(risk_of(model, order));
  for (;; order = next(order)) {
    // The highest orders have no finer rule, and are measured against a coarser one.
    const int other = next(order) <= limits::quadrature_order ? next(order) : order * 3 / 4;
    const Risk finer = risk_of(model, other);
    std::vector<double> finer_slopes = slopes_of(finer);
    const double error = probe.mesh.ranks().max(places.error(slopes, finer_slopes));
    if (quadrature || error <= probe.tolerance || finer.samples->size() > most_points ||
        next(order) > 160) {
      quadrature = order;
      return error;
    }
    slopes = std::move(finer_slopes);
  }
}

using ErrorOf = std::function<double(Coupling&)>;

/// Measures couplings against the sum over a risk's examples, which it takes when first needed.
ErrorOf compression_error(const Risk& risk, const ErrorProbe& probe) {
  return [&risk, &probe, exact = std::vector<double>()](Coupling& coupling) mutable {
    if (exact.empty()) exact = probe.slopes(*exact_risk(risk));
    return probe.mesh.ranks().max(relative_error(probe.slopes(coupling), exact));
  };
}

Modes modes_of(const Risk& risk, const ErrorProbe& probe, double threshold, std::size_t too_many) {
  const Samples examples = representatives(*risk.samples, 3072);
  const std::size_t probes = std::clamp<std::size_t>(2 * examples.size(), 512, 2048);
  Modes modes =
      principal_modes(*risk.unit, examples, spread_points(probe.mesh.chart(), probes, 1),
                      std::max(threshold, 1e-14), std::min(examples.size(), probes / 2), too_many);
  probe.mesh.ranks().broadcast(modes.thetas.coordinates);
  for (std::vector<double>* part : {&modes.weights, &modes.strengths})
    probe.mesh.ranks().broadcast(*part);
  return modes;
}

/// Takes more modes, and a finer cross approximation, until the velocity meets the tolerance.
CompressedRisk search_modes(const Risk& risk, const ErrorProbe& probe, const ErrorOf& error_of,
                            std::size_t too_many) {
  double depth = probe.tolerance / 1000;
  Modes modes = modes_of(risk, probe, depth, too_many);
  if (modes.size() == 0) return {};
  std::optional<CrossSearch> search;
  if (risk.samples->size() > few_examples) {
    constexpr std::size_t probes = 6144;
    search.emplace(*risk.unit, representatives(*risk.samples, probes),
                   spread_points(probe.mesh.chart(), probes, 1), probes / 3);
  }

  const double wanted = probe.tolerance / 3;
  // The error is near a multiple of the strength of the first mode left out. A try on many examples
  // is slow, so there the first one is generous.
  double weakest = wanted / (search ? 3000 : 200);
  double threshold = probe.tolerance;
  for (std::size_t count = 0;;) {
    if (count == modes.size()) {
      modes = modes_of(risk, probe, depth /= 1000, too_many);
      if (count >= modes.size()) return {};
    }
    count = std::max<std::size_t>(count + 1,
                                  std::count_if(modes.strengths.begin(), modes.strengths.end(),
                                                [&](double s) { return s > weakest; }));
    if (3 * count > 2 * risk.samples->size()) return {};
    CrossApproximation cross;
    if (search) {
      search->refine(std::max(threshold, 1e-14));
      cross = search->cross(probe.mesh.ranks());
    }
    std::unique_ptr<Coupling> coupling =
        modal_risk(risk, modes.first(count), search ? &cross : nullptr, probe);
    const double error = error_of(*coupling);
    if (error <= wanted) return {std::move(coupling), error};
    const double shortfall = std::min(2 * error / wanted, 1000.0);
    weakest /= shortfall;
    threshold /= shortfall;
  }
}

/// Takes a finer lattice of the inputs until the velocity meets the tolerance.
CompressedRisk search_grid(const Risk& risk, const ErrorProbe& probe, const ErrorOf& error_of) {
  const double wanted = probe.tolerance / 3;
  for (double spacing = 0.25;;) {
    std::unique_ptr<Coupling> coupling = gridded_risk(risk, spacing, risk.samples->size() / 2);
    if (!coupling) return {};
    const double error = error_of(*coupling);
    if (error <= wanted) return {std::move(coupling), error};
    // The error falls at best as the eighth power. Steps of a fixed size keep rounding out of it.
    spacing *=
        std::pow(0.9, std::min(std::ceil(std::log(wanted / error) / (6 * std::log(0.9))), 10.0));
  }
}

/// For many examples and three parameters, the search for r modes takes as long as 50,000 r² terms
/// of a sum, most of it in the cross approximation. It may take the time of 30 velocities by the
/// next best way, on 50,000 nodes and their slopes.
CompressedRisk search(const Risk& risk, const ErrorProbe& probe, const ErrorOf& error_of) {
  const std::size_t rows = risk.samples->size();
  if (rows <= few_examples || probe.mesh.dimension() < 3)
    return search_modes(risk, probe, error_of, rows + 1);
  const auto affordable = [](std::size_t inputs) {
    return std::min(static_cast<std::size_t>(std::sqrt(30.0 * static_cast<double>(inputs))),
                    most_sources);
  };
  const CompressedRisk grid = search_grid(risk, probe, error_of);
  const CompressedRisk modes =
      search_modes(risk, probe, error_of, affordable(grid.coupling ? grid.coupling->size() : rows));
  return modes.coupling ? modes : grid;
}

/// All that the modes depend on, for units near the sides of the box: the unit and the loss, the
/// examples, the tolerance, and the box in θ. The probe's points stand for that, and the potential
/// for how other points would be placed in it.
std::string key_of(const Case& problem, const Samples& samples, const ErrorProbe& probe) {
  std::string key = fmt::format("{} {}", probe.tolerance, probe.mesh.ranks().size());
  for (const auto& [name, value] : problem.model_settings) {
    if (name.starts_with("unit.") || name.starts_with("loss.") ||
        (name.starts_with("potential.") && probe.mesh.chart().mirror()))
      key += fmt::format("\n{} = {}", name, value);
  }
  for (const std::span<const double> numbers :
       {std::span(samples.coordinates), std::span(samples.labels), std::span(samples.weights),
        std::span(probe.checks.coordinates)})
    key += fmt::format("\n{:x}", XXH3_64bits(numbers.data(), numbers.size_bytes()));
  return key;
}

/// Single units near the sides of the box have the roughest predictions, so the modes that serve
/// them nearly always serve the start too. Those do not depend on the start, and can be shared.
CompressedRisk compress_risk(const Case& problem, const Risk& risk, const ErrorProbe& near,
                             SharedSetUp* shared) {
  const ErrorProbe far{near.mesh, TestEnsembles(near.mesh.chart()), near.checks, near.tolerance};
  const ErrorOf far_error = compression_error(risk, far);
  const ErrorOf near_error = compression_error(risk, near);
  const auto make = [&] { return search(risk, far, far_error); };
  CompressedRisk found =
      shared != nullptr ? shared->risk(key_of(problem, *risk.samples, far), make) : make();
  if (!found.coupling) return found;
  found.error = std::max(found.error, near_error(*found.coupling));
  if (found.error <= near.tolerance / 3) return found;
  found = {};
  return search(risk, far, [&](Coupling& coupling) {
    const double error = far_error(coupling);
    return std::max(error, near_error(coupling));
  });
}

}  // namespace

void plan_risk(const Case& problem, const ErrorProbe& probe, bool compress, FieldPlan& plan) {
  const Model& model = problem.model();
  FieldReport& report = plan.report;
  report.quadrature_error = choose_quadrature(model, probe, report.quadrature);
  if (report.quadrature_error > probe.tolerance) {
    report.warnings.push_back({Code::quadrature,
                               {{"order", *report.quadrature},
                                {"error", report.quadrature_error},
                                {"tolerance", probe.tolerance}}});
  }
  const Risk risk = risk_of(model, report.quadrature.value_or(1));
  report.examples = risk.examples->size();
  plan.risk = exact_risk(risk);
  constexpr std::size_t fewest_worth_compressing = 64;
  if (!compress || report.examples < fewest_worth_compressing) return;
  if (const auto [coupling, error] = compress_risk(problem, risk, probe, plan.shared); coupling) {
    plan.risk = coupling;
    report.modes = coupling->size();
    report.error = error;
  }
}

}  // namespace mirrorflow
