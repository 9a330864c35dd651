#include "run/methods.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "run/box.hpp"
#include "upwind/footprint.hpp"
#include "upwind/messages.hpp"
#include "upwind/upwind.hpp"

namespace mirrorflow {
namespace {

/// What only a mesh can show, such as a start that misses the box, shows on a small one too.
Case on_at_most(int cells_a_side, Case problem) {
  for (int& cells : problem.mesh.cells) cells = std::min(cells, cells_a_side);
  return problem;
}

void require_planar(const Case& problem) {
  if (problem.model.parameters == mesh_dimensions) return;
  throw InputError(fmt::format("the mesh has {} dimensions, but the case has {} parameter(s)",
                               mesh_dimensions, problem.model.parameters));
}

}  // namespace

void require_method_fits(const Case& problem, const Communicator& ranks) {
  require_planar(problem);
  require_room(problem, ranks);
}

std::unique_ptr<Method> make_method(const Case& problem, Choices choices, const Job& job) {
  return std::make_unique<Upwind>(problem, with_box(std::move(choices), problem, job), job.ranks);
}

void preflight(const Case& problem, const Communicator& ranks) {
  require_planar(problem);
  require_room(problem, ranks);
  Console silent(ranks, true);
  const Choices choices = with_box(choices_of(problem), problem, {ranks, silent});
  ranks.on_root(
      [&] { const Upwind small(on_at_most(128, problem), choices, Communicator::self()); });
}

void dry_run(const Case& problem, const Job& job, int ranks) {
  require_planar(problem);
  const Partition partition(problem.mesh.cells, ranks);
  require_indexable(problem, partition);
  for (const std::string& note : problem.notes) job.console.line("note      " + note);
  const Choices choices = with_box(choices_of(problem), problem, job);
  const double bytes = bytes_needed(problem, partition);
  job.console.line(mesh_text(with_choices(problem, choices), partition));
  job.console.line(fmt::format("memory    at most about {:.0f} MB a rank, {:.0f} MB in all",
                               bytes / 1e6, ranks * bytes / 1e6));
  if (ranks == job.ranks.size()) require_room(problem, job.ranks);

  const Case small = on_at_most(512, problem);
  if (small.mesh.cells != problem.mesh.cells) {
    job.console.line(fmt::format("trial     the set-up is tried on {} x {} cells",
                                 small.mesh.cells[0], small.mesh.cells[1]));
  }
  job.ranks.on_root([&] {
    Warnings warnings(job.console);
    Upwind(small, choices, Communicator::self()).describe([](const std::string&) {}, warnings);
  });
  job.console.line("The case is valid. Nothing was written.");
}

}  // namespace mirrorflow
