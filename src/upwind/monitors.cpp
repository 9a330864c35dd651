#include "upwind/monitors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace mirrorflow {

void monitor_state(const Case& problem, const Record& record, const Diffusion* diffusion,
                   Warnings& warnings) {
  if (record.boundary_mass > 1e-3 && !warnings.given("wall")) {
    warnings.add(
        fmt::format("at t = {:.6g}, {:.2g} % of the mass lies against the closed walls, which hold "
                    "back what "
                    "would leave the box. Widen mesh.lower and mesh.upper, or leave them out to "
                    "have them chosen",
                    record.time, 100 * record.boundary_mass),
        "wall");
  }
  // An implicit solve leaves noise of the size of its tolerance; exp(−entropy) is a typical
  // density.
  if (!warnings.given("negative") &&
      record.min_density < (diffusion != nullptr ? -1e-9 * std::exp(-record.entropy) : 0)) {
    const char* cause = "the linear solver's tolerance is too loose";
    if (diffusion != nullptr && !diffusion->monotone()) {
      cause =
          "the off-diagonal diffusion is too strong for these cells to rule that out. Refine the "
          "mesh";
    }
    if (problem.scheme.order == 2 && problem.scheme.limiter == Limiter::none) {
      cause = "scheme.limiter = \"none\" does not prevent that";
    }
    warnings.add(
        fmt::format(
            "the density is negative ({:.3g}) at t = {:.6g}: {}. The column min_density follows it",
            record.min_density, record.time, cause),
        "negative");
  }
  // A few such steps, as after a sharp start, do not lower the order of the whole run.
  if (!warnings.given("first-order") && diffusion != nullptr &&
      diffusion->first_order_steps() > std::max(10L, record.step / 10)) {
    warnings.add(
        fmt::format(
            "by t = {:.6g}, {} diffusion steps were retaken at first order to keep the density "
            "non-negative. Lower scheme.cfl if this matters",
            record.time, diffusion->first_order_steps()),
        "first-order");
  }
}

}  // namespace mirrorflow
