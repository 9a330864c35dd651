#include "finite_volume/fluxes/implicit_step.hpp"

#include <numbers>

namespace mirrorflow {

/// The last stage is the result.
struct ImplicitStep::Tableau {
  double diagonal;
  std::vector<double> times;
  std::vector<std::vector<double>> below_diagonal;
  std::vector<double> to_embedded{};  ///< the embedded method's weights, less the method's own

  static const Tableau& of(int order) {
    constexpr double gamma = 1 - 1 / std::numbers::sqrt2;
    static const Tableau euler{1, {1}, {{}}};
    static const Tableau alexander{gamma, {gamma, 1}, {{}, {1 - gamma}}};
    static const Tableau hairer_wanner{0.25,
                                       {0.25, 0.75, 0.55, 0.5, 1},
                                       {{},
                                        {0.5},
                                        {17.0 / 50, -1.0 / 25},
                                        {371.0 / 1360, -137.0 / 2720, 15.0 / 544},
                                        {25.0 / 24, -49.0 / 48, 125.0 / 16, -85.0 / 12}},
                                       {3.0 / 16, 27.0 / 32, -25.0 / 32, 0, -0.25}};
    return order == 1 ? euler : order == 2 ? alexander : hairer_wanner;
  }
};

ImplicitStep::ImplicitStep(FittedFluxes& fluxes, CellEnergy& energy)
    : mesh_(fluxes.mesh()),
      energy_(energy),
      order_(fluxes.conductances().order()),
      method_(Tableau::of(order_)),
      solver_(fluxes, energy, order_ == 4),
      start_(mesh_.make_array()),
      embedded_(mesh_.make_array()) {
  while (changes_.size() < method_.times.size()) changes_.push_back(mesh_.make_array());
}

ImplicitStep::Outcome ImplicitStep::take(const CellArray& masses, const Step& step, bool drift,
                                         CellArray& result) {
  return take(method_, masses, step, drift, result);
}

ImplicitStep::Outcome ImplicitStep::backward_euler(const CellArray& masses, const Step& step,
                                                   bool drift, CellArray& result) {
  return take(Tableau::of(1), masses, step, drift, result);
}

/// Sets the start of a stage.
void ImplicitStep::add_changes(const CellArray& masses, const std::vector<double>& weights) {
  std::vector<ScaledView> terms{{1, masses}};
  for (std::size_t j = 0; j < weights.size(); ++j) terms.push_back({weights[j], changes_[j]});
  mesh_.combine(start_, terms);
}

/// The stages' slopes are taken from their solutions, since fluxes would magnify the solver's
/// errors in a long step.
ImplicitStep::Outcome ImplicitStep::take(const Tableau& method, const CellArray& masses,
                                         const Step& step, bool drift, CellArray& result) {
  const double part = method.diagonal * step.size;
  Outcome outcome;
  const auto solve = [&](double time, CellArray& guess) {
    energy_.set_time(time);
    CellArray with_source = energy_.source(time);
    if (!with_source.empty()) mesh_.combine(with_source, {{part, with_source}, {1, start_}});
    const auto solved =
        solver_.solve(with_source.empty() ? start_ : with_source, part, drift, guess);
    outcome.iterations += solved.iterations;
    outcome.failure = solved.failure;
    return !outcome.failure;
  };
  // At order 2 the multigrid hierarchy is worth keeping from step to step.
  if (order_ == 4) solver_.renew();
  for (std::size_t k = 0; k < method.times.size(); ++k) {
    add_changes(masses, method.below_diagonal[k]);
    mesh_.combine(result, {{1, start_}});
    if (k > 0) mesh_.combine(result, {{1, result}, {method.diagonal, changes_[k - 1]}});
    const double fraction = method.times[k];
    if (!solve(fraction < 1 ? step.start + fraction * step.size : step.end, result)) return outcome;
    mesh_.combine(changes_[k], {{1, result}, {-1, start_}});
    mesh_.combine(changes_[k], {{1 / method.diagonal, changes_[k]}});
  }
  if (!method.to_embedded.empty()) {
    // The embedded method does not damp stiff modes, so its gap goes through one more solve.
    add_changes(start_, method.to_embedded);
    mesh_.combine(embedded_, {{1, result}});
    if (!solve(step.end, embedded_)) return outcome;
    outcome.error = mesh_.distance(embedded_, result);
  }
  // The solver's residual need not add up to zero.
  mesh_.combine(result, {{mesh_.total(masses) / mesh_.total(result), result}});
  return outcome;
}

std::array<double, 2> ImplicitStep::speed_and_variation(const Step& step) const {
  const auto [gap, size] = mesh_.gap_and_size(changes_.back(), changes_.end()[-2]);
  const double between = (1 - method_.times.end()[-2]) * step.size;
  return {size / step.size, size > 0 ? gap / size / between : 0};
}

}  // namespace mirrorflow
