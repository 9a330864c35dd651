#include "study/reference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "input/chosen_keys.hpp"
#include "input/flow_time.hpp"
#include "mesh/integrate.hpp"
#include "points/characteristics/characteristics.hpp"
#include "run/methods.hpp"

namespace mirrorflow {
namespace {

/// Two Gauss points a side are of order 4, with a far smaller error than the scheme of that order.
/// A first pass over the cells lists the points, so that they are traced together.
CellArray traced_masses(const DensityTracer& tracer, const Mesh& mesh) {
  constexpr int gauss_points = 2;
  std::vector<Point> listed;
  const auto list = [&](const Points& thetas, std::span<double> /*values*/) {
    for (std::size_t k = 0; k < thetas.size(); ++k) listed.push_back(thetas[k]);
  };
  cell_masses(mesh, list, gauss_points);

  constexpr std::size_t at_once = 1 << 17;
  std::vector<double> densities;
  for (std::size_t first = 0; first < listed.size(); first += at_once) {
    Points thetas(std::min(at_once, listed.size() - first), mesh.dimension());
    for (std::size_t k = 0; k < thetas.size(); ++k) thetas.set(k, listed[first + k]);
    const std::optional<std::vector<double>> found = tracer(thetas, Communicator::self());
    if (!found) {
      throw Failure(Code::out_of_reach,
                    "some cells cannot be traced back to the start.\nAdd `--successive`, which "
                    "measures the density between levels");
    }
    densities.insert(densities.end(), found->begin(), found->end());
  }

  const double* next = densities.data();
  const auto look_up = [&](const Points& thetas, std::span<double> values) {
    std::copy_n(next, thetas.size(), values.begin());
    next += thetas.size();
  };
  return cell_masses(mesh, look_up, gauss_points);
}

}  // namespace

Case reference_case(Case problem, const Case& levels) {
  problem.mesh.box = levels.mesh.box;
  std::ranges::fill(problem.mesh.cells, 128);
  problem.field = {FieldMethod::automatic, 1e-6, std::nullopt};
  problem.steps.tolerance.reset();
  // The density is traced through a polynomial in time, which needs some steps.
  if (problem.times().end > 0)
    problem.steps.max_step =
        std::min(problem.steps.max_step.value_or(HUGE_VAL), in_flow_time(problem).times().end / 12);
  problem.output.errors = true;
  problem.output.frames = false;
  return with_size_given(std::move(problem));
}

std::optional<Reference> solve_reference(const Case& problem, bool with_density, const Job& job) {
  job.console.line(
      fmt::format("reference {} points along the characteristics", problem.scheme.points));
  Reference reference;
  const auto keep_density = [&](const Solver& solver) {
    if (!with_density) return;
    if (auto tracer = solver.on_points->density_tracer())
      reference.density = {"the characteristics",
                           std::bind_front(traced_masses, std::move(*tracer))};
  };
  reference.outcome = run_case(problem, job.member(reference_name),
                               {.at_end = keep_density, .brief = true, .silent_warnings = true});
  if (!reference.outcome.finished) return std::nullopt;
  return reference;
}

void Reference::enter_in(ConvergenceTable& table) const {
  table.against_characteristics = true;
  table.exact_name = density ? density->name : "";
  for (Followed& quantity : table.followed)
    quantity.exact = value_in(columns_of(outcome.last), quantity.name);
}

void Reference::report(const ConvergenceTable& table, Json& details, Diagnostics& notices) const {
  const Columns& errors = outcome.errors;
  details.update({{"reference", "characteristics"},
                  {"density_reference", density ? "characteristics" : "successive levels"},
                  {"reference_errors",
                   {{"risk", value_in(errors, "risk")}, {"energy", value_in(errors, "energy")}}}});
  add_of_member(notices, reference_name, outcome.diagnostics, false);
  if (table.followed.empty()) return;
  const Level& finest = table.levels.back();
  const Followed& main = table.followed.front();
  const double gap = std::abs(value_in(columns_of(finest.last), main.name) - main.exact.value());
  if (const double error = value_in(errors, main.name); error > gap / 2) {
    notices.push_back(
        {Code::rough_reference,
         {{"quantity", main.name}, {"error", error}, {"gap", gap}, {"level", finest.folder}}});
  }
}

}  // namespace mirrorflow
