#include "study/converge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/command.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace mirrorflow::cli {
namespace {

void describe(po::options_description_easy_init add) {
  add("cells", takes("N,N,..."),
      "the cells along the first side, for each level (32,64,128, or with three parameters "
      "24,36,54)");
  add("substeps", takes("K,K,..."),
      "in place of --cells: divide the time step by each K, on the case's mesh");
  add("points", takes("N,N,..."),
      "for the characteristics: the points of each level, or of the reference");
  add("reference", takes("characteristics"),
      "measure the mesh's errors against the characteristics");
  add("target", takes("E"),
      "add levels until the uncertainty of the risk, or else of the energy, is below E");
  add("successive", "measure between levels even if there is an exact solution");
}

std::vector<int> levels(const Invocation& call, const std::string& option) {
  if (!call.has(option)) return {};
  std::vector<int> amounts = call.numbers(option);
  std::sort(amounts.begin(), amounts.end());
  if (amounts.size() < 2 || std::adjacent_find(amounts.begin(), amounts.end()) != amounts.end())
    throw Refusal(Code::bad_option, "`--{}` takes `rule=two or more levels`, all different",
                  option);
  return amounts;
}

std::optional<double> read_target(const Invocation& call) {
  const std::optional<double> target = call.positive("target");
  if (target && call.has("substeps"))
    throw Refusal(Code::option_conflict,
                  "`--target` refines the mesh and the step together, so leave out `--substeps`");
  return target;
}

/// The case along the characteristics.
Case load_reference(const Invocation& call, const Case& problem) {
  const std::string name = call.text("reference");
  if (name != "characteristics")
    throw Refusal(Code::bad_option, "`--reference` must be characteristics, not \"{}\"",
                  excerpt(name));
  if (problem.model().energy.temperature > 0) {
    throw Refusal(Code::option_conflict,
                  "`--reference characteristics` needs a case without `energy.temperature`.\nLeave "
                  "it out to measure between levels");
  }
  if (call.has("substeps"))
    throw Refusal(Code::option_conflict,
                  "`--reference` measures the error of the mesh, so use `--cells` or `--target`");
  if (problem.times().steady_tolerance || problem.times().stop_risk) {
    throw Refusal(Code::option_conflict,
                  "`--reference` compares at `time.end`, so leave out time.steady_tolerance and "
                  "time.stop_risk");
  }
  std::vector<int> points{problem.model().energy.interaction ? 1 << 14 : 1 << 17};
  if (call.has("points")) points = call.numbers("points");
  if (points.size() != 1)
    throw Refusal(Code::bad_option, "with `--reference`, `--points` takes one number");
  return call.load({"scheme.method=characteristics", "time.method=march",
                    fmt::format("scheme.points={}", points[0])});
}

void refine_points(const Invocation& call, const Case& problem, Refinement& refinement) {
  if (!refinement.cells.empty()) {
    throw Refusal(Code::option_conflict,
                  "this case is solved along its characteristics, which have no `--cells`.\nUse "
                  "`--points`, such as 1024,4096,16384, or `--target`");
  }
  refinement.points = levels(call, "points");
  if (refinement.points.empty()) return;
  if (!refinement.substeps.empty())
    throw Refusal(Code::option_conflict, "give `--points` or `--substeps`, and not both");
  if (1.0 * refinement.points.back() * problem.model().parameters > limits::particle_numbers) {
    throw Refusal(Code::over_limit, "`--points` times the number of parameters may be at most {:g}",
                  limits::particle_numbers);
  }
}

void refine_mesh(const Invocation& call, const Case& problem, Refinement& refinement) {
  if (call.has("reference")) {
    refinement.reference = load_reference(call, problem);
  } else if (call.has("points")) {
    throw Refusal(Code::option_conflict,
                  "`--points` needs `--set scheme.method=characteristics`, or `--reference`");
  }
  if (!refinement.cells.empty() && !refinement.substeps.empty())
    throw Refusal(Code::option_conflict, "give `--cells` or `--substeps`, and not both");
  if (refinement.cells.empty() && refinement.substeps.empty())
    refinement.cells =
        problem.mesh.dimension() == 3 ? std::vector{24, 36, 54} : std::vector{32, 64, 128};
}

bool execute(const Invocation& call) {
  Refinement refinement{levels(call, "cells"), levels(call, "substeps"), call.has("successive"),
                        read_target(call)};
  Case problem = call.load();
  if (call.has("reference") && problem.scheme.on_points()) {
    if (problem.model().parameters > most_mesh_dimensions) {
      throw Refusal(Code::option_conflict,
                    "`--reference` measures the mesh, which takes at most {} parameters and not {}",
                    most_mesh_dimensions, problem.model().parameters);
    }
    problem = call.load({"scheme.method=upwind"});
  }
  problem.scheme.on_points() ? refine_points(call, problem, refinement)
                             : refine_mesh(call, problem, refinement);
  return converge(std::move(problem), refinement, call.job);
}

}  // namespace

Command converge_command() {
  return {"converge", "CASE",   "Measure the order of convergence, and extrapolate the risk",
          true,       describe, execute};
}

}  // namespace mirrorflow::cli
