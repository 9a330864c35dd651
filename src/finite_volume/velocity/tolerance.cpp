#include "finite_volume/velocity/tolerance.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "input/chosen_keys.hpp"
#include "model/terms.hpp"

namespace mirrorflow {

double tightest_default_tolerance(const Case& problem) {
  if (is_pure_transport(problem.model())) return 1e-11;
  return problem.scheme.order == 4 ? 1e-7 : 1e-6;
}

double default_tolerance(const Case& problem, double factor) {
  const Model& model = problem.model();
  const double tightest = tightest_default_tolerance(problem);
  // Accuracy takes time only where tables are built for many nodes.
  const bool costly =
      (model.data && model.parameters > 1) || (model.energy.interaction && model.parameters > 2);
  if (!costly) return tightest;

  // A scheme of order p leaves a relative error of about (c / cells)^p, where c grows with the box
  // over the density's width. c² = 10 is about that of a Gaussian in a box of six deviations each
  // way, whose variance the cells change by h²/12.
  const double cells = std::ranges::max(problem.mesh.cells);
  const double of_mesh = std::pow(10 / (cells * cells), problem.scheme.order == 4 ? 2 : 1);
  // With noise the density tends to exp(−Φ/τ), which the fitted fluxes get exactly, and in which
  // a low temperature magnifies an error in Φ.
  const double share = model.energy.temperature > 0 ? 0.01 : 1;
  const double tolerance = factor * std::min(problem.scheme.order == 4 ? of_mesh : share * of_mesh,
                                             share * (model.parameters > 2 ? 3e-3 : 1e-3));
  // A run that refines itself needs no more than its own tolerance asks for, and lowers this one if
  // it leaves too large a part of the error.
  const double needed = chooses_size(problem) && factor == 1
                            ? std::sqrt(share) * problem.refine.tolerance.value_or(1e-3) / 100
                            : 0;
  // It is rounded to one digit, since it is printed and written into case.toml.
  return std::max(tightest, one_digit(std::max(tolerance, needed)));
}

}  // namespace mirrorflow
