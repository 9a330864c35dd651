#include "study/reference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "input/flow_time.hpp"
#include "mesh/integrate.hpp"
#include "points/characteristics/characteristics.hpp"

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

double error_of(const RunOutcome& outcome, const std::string& column) {
  const auto found = outcome.errors.find(column);
  return found != outcome.errors.end() ? found->second : NAN;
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
  return problem;
}

std::optional<Reference> solve_reference(const Case& problem, bool with_density, const Job& job) {
  job.console.line(
      fmt::format("reference {} points along the characteristics", problem.scheme.points));
  Reference reference;
  const auto keep_density = [&](Method& method) {
    if (!with_density) return;
    if (auto tracer = dynamic_cast<Characteristics&>(method).density_tracer())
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
  if (table.has_risk) table.exact_risk = outcome.last.risk;
  if (table.has_energy) table.exact_energy = outcome.last.energy;
}

Diagnostics Reference::warnings(const ConvergenceTable& table) const {
  Diagnostics all;
  add_of_member(all, reference_name, outcome.diagnostics, false);
  if (table.levels.empty() || !(table.has_risk || table.has_energy)) return all;
  const Level& finest = table.levels.back();
  const char* column = table.has_risk ? "risk" : "energy";
  const double gap = std::abs(table.has_risk ? finest.risk - outcome.last.risk
                                             : finest.energy - outcome.last.energy);
  if (error_of(outcome, column) > gap / 2) {
    all.push_back({Code::rough_reference,
                   {{"quantity", column},
                    {"error", error_of(outcome, column)},
                    {"gap", gap},
                    {"level", finest.folder}}});
  }
  return all;
}

Json Reference::details() const {
  return {{"reference", "characteristics"},
          {"density_reference", density ? "characteristics" : "successive levels"},
          {"reference_errors",
           {{"risk", error_of(outcome, "risk")}, {"energy", error_of(outcome, "energy")}}}};
}

}  // namespace mirrorflow
