#include "finite_volume/implicit_step.hpp"

#include <cmath>

namespace mirrorflow {
namespace {

constexpr double diagonal = 0.25;
constexpr std::array times{0.25, 0.75, 0.55, 0.5, 1.0};
constexpr std::array<std::array<double, 4>, 5> below_diagonal{
    {{},
     {0.5},
     {17.0 / 50, -1.0 / 25},
     {371.0 / 1360, -137.0 / 2720, 15.0 / 544},
     {25.0 / 24, -49.0 / 48, 125.0 / 16, -85.0 / 12}}};
/// The embedded method's weights, less the method's own.
constexpr std::array to_embedded{3.0 / 16, 27.0 / 32, -25.0 / 32, 0.0, -0.25};

}  // namespace

ImplicitStep::ImplicitStep(FokkerPlanck& equation)
    : equation_(equation),
      mesh_(equation.rhs().mesh()),
      fluxes_(equation.make_fluxes()),
      solver_(mesh_, equation.weights(), *fluxes_, equation, true),
      start_(mesh_.make_array()),
      embedded_(mesh_.make_array()) {
  for (CellArray& array : changes_) array = mesh_.make_array();
}

bool ImplicitStep::solve(double time, double size, CellArray& masses, Outcome& outcome) {
  equation_.set_time(time);
  equation_.add_source(time, size, false, start_);
  ImplicitSolver::Outcome solved = solver_.solve(start_, size, true, masses);
  equation_.add_source(time, -size, false, start_);
  outcome.iterations += solved.iterations;
  outcome.failure = std::move(solved.failure);
  return outcome.failure.empty();
}

/// The solver's residual need not add up to zero.
void ImplicitStep::keep_total(const CellArray& masses, CellArray& result) const {
  const double factor = mesh_.total(masses) / mesh_.total(result);
  for_each(mesh_.cells(), [&](const Index& cell) { result[cell] *= factor; });
}

ImplicitStep::Outcome ImplicitStep::take(const CellArray& masses, const Step& step,
                                         CellArray& result) {
  Outcome outcome;
  solver_.renew();
  for (std::size_t k = 0; k < times.size(); ++k) {
    for_each(mesh_.cells(), [&](const Index& cell) {
      double sum = 0;
      for (std::size_t j = 0; j < k; ++j) sum += below_diagonal[k][j] * changes_[j][cell];
      start_[cell] = masses[cell] + sum;
      result[cell] = start_[cell] + (k > 0 ? diagonal * changes_[k - 1][cell] : 0);
    });
    const double time = k + 1 < times.size() ? step.start + times[k] * step.size : step.end;
    if (!solve(time, diagonal * step.size, result, outcome)) return outcome;
    for_each(mesh_.cells(), [&](const Index& cell) {
      changes_[k][cell] = (result[cell] - start_[cell]) / diagonal;
    });
  }
  // The embedded method does not damp stiff modes, so its gap goes through one more solve.
  for_each(mesh_.cells(), [&](const Index& cell) {
    for (std::size_t j = 0; j < times.size(); ++j)
      start_[cell] += to_embedded[j] * changes_[j][cell];
    embedded_[cell] = result[cell];
  });
  if (!solve(step.end, diagonal * step.size, embedded_, outcome)) return outcome;
  for_each(mesh_.cells(),
           [&](const Index& cell) { outcome.error += std::abs(embedded_[cell] - result[cell]); });
  outcome.error = mesh_.ranks().sum(outcome.error);
  keep_total(masses, result);
  return outcome;
}

ImplicitStep::Outcome ImplicitStep::backward_euler(const CellArray& masses, const Step& step,
                                                   CellArray& result) {
  Outcome outcome;
  solver_.renew();
  for_each(mesh_.cells(), [&](const Index& cell) { start_[cell] = result[cell] = masses[cell]; });
  if (solve(step.end, step.size, result, outcome)) keep_total(masses, result);
  return outcome;
}

}  // namespace mirrorflow
