#include "run/methods.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/device.hpp"
#include "core/failure.hpp"
#include "finite_volume/footprint.hpp"
#include "finite_volume/messages.hpp"
#include "finite_volume/picard.hpp"
#include "input/chosen_keys.hpp"
#include "input/flow_time.hpp"
#include "method/kinked_dissipation.hpp"
#include "method/rescheduled.hpp"
#include "method/stop_risk.hpp"
#include "model/stored_start.hpp"
#include "points/characteristics/characteristics.hpp"
#include "points/characteristics/dynamics.hpp"
#include "points/characteristics/set_up.hpp"
#include "points/footprint.hpp"
#include "points/sampler.hpp"
#include "points/trainer.hpp"
#include "refinement/accuracy.hpp"
#include "refinement/box.hpp"
#include "refinement/level.hpp"

namespace mirrorflow {
namespace {

/// What only a mesh can show, such as a start that misses the box, shows on a small one too.
Case on_at_most(double cell_count, Case problem) {
  const auto side =
      static_cast<int>(std::lround(std::pow(cell_count, 1.0 / problem.mesh.dimension())));
  for (int& cells : problem.mesh.cells) cells = std::min(cells, side);
  return problem;
}

/// What is wrong with a start or a formula shows on a few points too.
void try_few_points(Case problem, const Training* training) {
  if (training != nullptr) {
    const Sampler start(problem);
    return;
  }
  problem.scheme.points = std::min(problem.scheme.points, 1024L);
  require_columns(problem, Characteristics(problem, Communicator::self()).measure());
}

bool on_points(const Case& problem, const Training* training) {
  return training != nullptr || problem.scheme.on_points();
}

double bytes_of_points(const Case& problem, const Training* training, int ranks) {
  return training != nullptr ? training_bytes_needed(problem, *training, ranks)
                             : point_bytes_needed(problem, ranks);
}

std::string memory_text(double bytes, int ranks) {
  return fmt::format("memory    at most about {:.0f} MB a rank, {:.0f} MB in all", bytes / 1e6,
                     ranks * bytes / 1e6);
}

void dry_run_of_points(const Case& problem, const Job& job, int ranks, const Training* training) {
  for (const auto& note : problem.notes) job.console.note(note);
  const long points = training != nullptr             ? static_cast<long>(training->width)
                      : is_one_point(problem.model()) ? 1
                                                      : problem.scheme.points;
  job.console.line(fmt::format("points    {} with {} parameter(s), on {} rank(s)", points,
                               problem.model().parameters, ranks));
  job.console.line(memory_text(bytes_of_points(problem, training, ranks), ranks));
  if (ranks == job.ranks.size()) require_method_fits(problem, job.ranks, training);
  job.ranks.on_root([&] { try_few_points(problem, training); });
  job.console.line("The case is valid. Nothing was written.");
}

}  // namespace

void require_solvable(const Case& problem, const Training* training) {
  if (training != nullptr) return require_trainable(problem, *training);
  const Model& model = problem.model();
  if (!problem.scheme.on_points() && model.initial->stored_points() != nullptr) {
    throw Refusal(
        Code::unsupported,
        "`initial.folder` holds points, which give the mesh no density.\nUse scheme.method = "
        "\"characteristics\" or `mirrorflow train`, or start from a run on the mesh");
  }
  if (problem.scheme.on_points()) return;
  if (model.parameters > most_mesh_dimensions) {
    throw Refusal(
        Code::unsupported,
        "the mesh has at most {} dimensions, but the case has `parameters={}` parameters.\nUse "
        "scheme.method = \"characteristics\"",
        most_mesh_dimensions, model.parameters);
  }
  if (model.parameters == 3 && !model.potential->separable() &&
      problem.mesh.coordinates == Coordinates::primal) {
    throw Refusal(Code::unsupported,
                  "with three parameters, a potential that is not separable needs "
                  "`mesh.coordinates` = \"mirror\".\nSet that, and give mesh.lower and mesh.upper "
                  "in omega or leave them out. Or use scheme.method = \"characteristics\"");
  }
}

void require_method_fits(const Case& problem, const Communicator& ranks, const Training* training) {
  require_solvable(problem, training);
  if (!on_points(problem, training)) return require_room(problem, ranks);
  const std::string setting = training != nullptr
                                  ? fmt::format("the width {}", training->width)
                                  : fmt::format("scheme.points = {}", problem.scheme.points);
  if (problem.device == Device::cuda) {
    const std::string reason =
        training != nullptr ? "it is a training" : why_not_on_card(problem.model());
    if (!reason.empty()) {
      throw Refusal(
          Code::unsupported,
          "the device \"cuda\" cannot move the points of this case, since {}.\nUse `--device cpu`",
          reason);
    }
    require_card_memory(point_bytes_on_card(problem, ranks.size()), setting, ranks);
  }
  const double caches = training != nullptr ? 0 : point_bytes_of_caches(problem);
  require_memory(bytes_of_points(problem, training, ranks.size()) - caches,
                 fmt::format("{} with {} parameter(s)", setting, problem.model().parameters),
                 training != nullptr ? "units" : "points", ranks);
}

Solver make_solver(const Case& problem, const Job& job, const Training* training) {
  if (training != nullptr)
    return {problem, make_trainer(problem, *training, job.ranks, job.console)};
  Solver solver{problem.scheme.on_points() ? problem : with_box(problem, job)};
  std::unique_ptr<Method>& method = solver.method;
  if (problem.scheme.on_points()) {
    auto points = std::make_unique<Characteristics>(in_flow_time(problem), job.ranks);
    solver.problem.field = points->problem().field;
    solver.on_points = points.get();
    method = std::move(points);
  } else {
    auto mesh = std::make_unique<Upwind>(in_flow_time(solver.problem), job.ranks, job.shared);
    solver.problem.field = mesh->problem().field;
    solver.on_mesh = mesh.get();
    method = problem.steps.method == TimeMethod::picard ? with_picard_iteration(std::move(mesh))
                                                        : std::move(mesh);
  }
  require_columns(problem, method->measure());
  method = with_dissipation_checked(problem.model(), std::move(method));
  if (problem.times().learning_rate)
    method = with_learning_rate(problem, std::move(method), job.console);
  if (problem.times().stop_risk) method = with_stop_risk(problem, std::move(method));
  return solver;
}

void preflight(const Case& problem, const Communicator& ranks, const Training* training) {
  require_method_fits(problem, ranks, training);
  if (on_points(problem, training))
    return ranks.on_root([&] { try_few_points(problem, training); });
  Console silent(ranks, true);
  // Most of the set-up goes into the box and the velocity's accuracy, which only an interaction can
  // fail to meet in it.
  const bool rough = !problem.model().energy.interaction;
  Case small = on_at_most(chooses_size(problem) ? 48 * 48 : 128 * 128,
                          with_box(problem, {ranks, silent}, rough));
  if (rough) small.field.tolerance = 1e-2;
  if (!small.field.quadrature) small.field.quadrature = 2;
  ranks.on_root([&] { require_columns(small, Upwind(small, Communicator::self()).measure()); });
}

void dry_run(Case problem, const Job& job, int ranks, const Training* training) {
  require_solvable(problem, training);
  if (training == nullptr && chooses_size(problem)) {
    problem.scheme.order = first_level(problem).scheme.order;
    job.console.line(
        fmt::format("refine    a run chooses its own method and size, to a tolerance of {:g}. This "
                    "is a typical one",
                    tolerance_of(problem)));
  }
  if (on_points(problem, training)) return dry_run_of_points(problem, job, ranks, training);
  const Partition partition(problem.mesh.cells, ranks);
  require_indexable(problem, partition);
  for (const auto& note : problem.notes) job.console.note(note);
  problem = with_box(std::move(problem), job);
  job.console.line(mesh_text(problem, partition));
  if (ranks == job.ranks.size()) require_room(problem, job.ranks);

  const Case small = on_at_most(512 * 512, problem);
  if (small.mesh.cells != problem.mesh.cells) {
    job.console.line(
        fmt::format("trial     the set-up is tried on {} cells", small.mesh.cells_text()));
  }
  double bytes = 0;
  job.ranks.on_root([&] {
    Warnings warnings(job.console);
    Upwind trial(small, Communicator::self());
    require_columns(small, trial.measure());
    trial.describe([](const std::string&) {}, warnings);
    bytes = bytes_needed(problem, partition, &trial.field().report(), small.mesh.cells);
  });
  job.console.line(memory_text(bytes, ranks));
  if (ranks == job.ranks.size())
    require_memory(job.ranks.max(bytes), "mesh.cells = " + problem.mesh.cells_text(), "cells",
                   job.ranks);
  job.console.line("The case is valid. Nothing was written.");
}

}  // namespace mirrorflow
