#include "upwind/picard.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/lagrange.hpp"
#include "upwind/start.hpp"

namespace mirrorflow {
namespace {

/// Predictions at the ends of the steps, and a quintic between them.
struct Path {
  std::vector<double> times;
  std::vector<std::vector<double>> predictions;

  std::vector<double> operator()(double time) const {
    const Stencil at = local_stencil(times, std::min(time, times.back()), 6);
    std::vector<double> result(predictions[0].size());
    for (std::size_t k = 0; k < at.weights.size(); ++k) {
      for (std::size_t q = 0; q < result.size(); ++q)
        result[q] += at.weights[k] * predictions[at.first + k][q];
    }
    return result;
  }
};

}  // namespace

bool iterate_paths(Upwind& solver, const std::function<void(double)>& after_iteration,
                   const std::function<bool()>& stop) {
  const Case& problem = solver.problem();
  if (!problem.model.data) {
    throw InputError("time.method = \"picard\" iterates on the predictions, so it needs [data]");
  }
  const auto follow = [&](const Path& path) {
    solver.field().follow(path);
    Diagnostics repeated_warnings;
    const StepperState& last = solver.stepper().state();
    // With the peak rates carried over, the iterations settle on one sequence of steps.
    solver.restart(initial_masses(problem, solver.mesh(), repeated_warnings).masses,
                   {.peak_rate = last.peak_rate,
                    .velocity = last.velocity,
                    .diffusion = last.diffusion,
                    .transport = last.transport});
  };
  Path path{{0}, {solver.field().predictions()}};
  double residual = 0;
  for (int iteration = 0; iteration < problem.time.picard_sweeps; ++iteration) {
    follow(path);
    Path next;
    residual = 0;
    for (;; solver.advance()) {
      next.times.push_back(solver.stepper().state().time);
      next.predictions.push_back(solver.field().predictions());
      std::vector<double> change = path(next.times.back());
      for (std::size_t q = 0; q < change.size(); ++q) change[q] -= next.predictions.back()[q];
      residual = std::max(residual, solver.field().prediction_norm(change));
      if (solver.finished()) break;
      if (stop()) {
        follow(path);
        return false;
      }
    }
    path = std::move(next);
    after_iteration(residual);
    if (residual <= problem.time.picard_tolerance) {
      follow(path);
      return true;
    }
  }
  throw RunError(
      fmt::format("Picard's iteration has a residual of {:.3g} after {} sweeps, above "
                  "time.picard_tolerance = {:g}. "
                  "Raise time.picard_sweeps, or shorten time.end",
                  residual, problem.time.picard_sweeps, problem.time.picard_tolerance));
}

}  // namespace mirrorflow
