#include "mesh_field/risk_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/limits.hpp"
#include "mesh_field/modal_risk.hpp"

namespace mirrorflow {
namespace {

/// Features are mixed from up to this many examples, and from a cross approximation of any more.
constexpr std::size_t few_examples = 8192;

Risk risk_of(const Model& model, int order) {
  return {model.unit, model.loss, std::make_shared<const Samples>(model.data->quadrature(order))};
}

/// The lowest order whose velocity is within the tolerance of the next one's where the mass is, or
/// the order that is given. Returns the error.
double choose_quadrature(const Model& model, const ErrorProbe& probe,
                         std::optional<int>& quadrature) {
  if (model.data->finite()) return 0;
  const MassSample places(probe.mesh.chart(), probe.ensembles);
  const auto slopes_of = [&](const Risk& risk) {
    const std::unique_ptr<Coupling> coupling = exact_risk(risk);
    return ensemble_slopes(*coupling, probe.ensembles.coefficients(*coupling), places.thetas);
  };
  // Without modes every point costs a pass over the mesh, and kinks gain little from more.
  const std::size_t most_points = model.unit->smooth() ? 16384 : 1024;
  const auto next = [](int order) { return order + 2 * std::max(1, order / 8); };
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

/// Measures couplings against the sum over a risk's examples, on near and far ensembles.
class CompressionError {
 public:
  CompressionError(const Risk& risk, const ErrorProbe& near)
      : near_(near),
        far_{near.mesh, TestEnsembles(near.mesh.chart()), near.checks, near.tolerance} {
    const std::unique_ptr<Coupling> exact = exact_risk(risk);
    exact_ = {near_.slopes(*exact), far_.slopes(*exact)};
  }

  double operator()(Coupling& coupling) const {
    return near_.mesh.ranks().max(std::max(relative_error(near_.slopes(coupling), exact_[0]),
                                           relative_error(far_.slopes(coupling), exact_[1])));
  }

 private:
  const ErrorProbe& near_;
  ErrorProbe far_;
  std::array<std::vector<double>, 2> exact_;
};

Modes modes_of(const Risk& risk, const ErrorProbe& probe, double threshold) {
  const Samples examples = representatives(*risk.samples, 3072);
  const std::size_t probes = std::clamp<std::size_t>(2 * examples.size(), 512, 2048);
  Modes modes = principal_modes(*risk.unit, examples, spread_points(probe.mesh.chart(), probes, 1),
                                std::max(threshold, 1e-14), std::min(examples.size(), probes / 2));
  for (std::vector<double>* part : {&modes.thetas.coordinates, &modes.weights, &modes.strengths})
    probe.mesh.ranks().broadcast(*part);
  return modes;
}

/// Takes more modes, and a finer cross approximation, until the velocity meets the tolerance.
void compress_risk(const Risk& risk, const ErrorProbe& probe, FieldPlan& plan) {
  const Communicator& ranks = probe.mesh.ranks();
  double depth = probe.tolerance / 1000;
  Modes modes = modes_of(risk, probe, depth);
  if (modes.size() == 0) return;
  const CompressionError error_of(risk, probe);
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
      modes = modes_of(risk, probe, depth /= 1000);
      if (count >= modes.size()) return;
    }
    count = std::max<std::size_t>(count + 1,
                                  std::count_if(modes.strengths.begin(), modes.strengths.end(),
                                                [&](double s) { return s > weakest; }));
    if (3 * count > 2 * risk.samples->size()) return;
    CrossApproximation cross;
    if (search) {
      search->refine(std::max(threshold, 1e-14));
      cross = search->cross();
      ranks.broadcast(cross.inputs);
      ranks.broadcast(cross.thetas.coordinates);
    }
    std::unique_ptr<Coupling> coupling =
        modal_risk(risk, modes.first(count), search ? &cross : nullptr, probe);
    const double error = error_of(*coupling);
    if (error <= wanted) {
      plan.report.modes = coupling->size();
      plan.report.error = error;
      plan.risk = std::move(coupling);
      return;
    }
    const double shortfall = std::min(2 * error / wanted, 1000.0);
    weakest /= shortfall;
    threshold /= shortfall;
  }
}

}  // namespace

void plan_risk(const Model& model, const ErrorProbe& probe, bool compress, FieldPlan& plan) {
  FieldReport& report = plan.report;
  report.quadrature_error = choose_quadrature(model, probe, report.quadrature);
  if (report.quadrature_error > probe.tolerance) {
    report.warnings.push_back(fmt::format(
        "the data's quadrature of order {} leaves a relative error of about {:.1e} in the "
        "velocity, above field.tolerance = {:g}. Raise field.quadrature if that matters",
        *report.quadrature, report.quadrature_error, probe.tolerance));
  }
  const Risk risk = risk_of(model, report.quadrature.value_or(1));
  report.examples = risk.samples->size();
  plan.risk = exact_risk(risk);
  constexpr std::size_t fewest_worth_compressing = 64;
  if (compress && report.examples >= fewest_worth_compressing) compress_risk(risk, probe, plan);
}

}  // namespace mirrorflow
