#include "upwind/footprint.hpp"

#include <fmt/core.h>
#include <petscsys.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>

#include "mesh/cell_array.hpp"
#include "mirrorflow/error.hpp"
#include "upwind/scheme.hpp"

namespace mirrorflow {
namespace {

double fullest_block(const Partition& partition) {
  const ArrayLayout layout{partition.block(partition.ranks() - 1).count};
  return static_cast<double>(layout.layer_stride()) * layout.extent(2);
}

/// The node's memory, or less if a control group says so, as those of job schedulers do.
double node_bytes() {
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGE_SIZE));
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // Version 2 has the line "0::/path", and version 1 "N:memory:/path".
    const bool unified = line.starts_with("0::");
    const std::size_t path = line.find(":/");
    if (path == std::string::npos || !(unified || line.substr(0, path).ends_with(":memory")))
      continue;
    const std::string root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = root + line.substr(path + 1); group != "/sys/fs";
         group = group.parent_path()) {
      if (double limit = 0;
          std::ifstream(group / (unified ? "memory.max" : "memory.limit_in_bytes")) >> limit)
        bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace

double bytes_needed(const Case& problem, const Partition& partition) {
  const Model& model = problem.model;
  const int dimension = partition.dimension();
  const bool curved = dimension > 1 && !model.potential->separable();
  double doubles = stages_of(problem).arrays + 3;  // and the DMDA's indices
  if (curved) doubles += dimension + 1;
  doubles += problem.output.frames ? 8 : 3;  // the arrays of a frame, or of a stored state
  doubles += model.observed.size() + (model.potential->quadratic() ? 0 : 1);
  if (problem.time.stop_risk) doubles += 2;
  if (problem.output.frames && problem.mesh.coordinates == Coordinates::mirror) doubles += 9;
  if (model.energy.interaction) doubles += dimension == 3 ? 40 : 20;
  // The links' rates, matrices, multigrid and Krylov vectors.
  if (model.energy.temperature > 0) doubles += dimension < 3 ? 130 : curved ? 500 : 200;
  const bool direct = model.flow || problem.field.method == FieldMethod::direct ||
                      model.energy.moving_confinement || (model.unit && !model.unit->smooth());
  // Every cell is a node. In three dimensions that may also be so of a small mesh's smooth units.
  const double at_a_node = (problem.scheme.order == 4 ? 15 : 12) * dimension;
  if (direct) doubles += at_a_node;
  const double nodes = direct || dimension < 3 ? 0 : std::min(fullest_block(partition), 4e6);
  const double libraries = 120e6;
  const double tables = !model.data ? 0 : dimension == 3 ? 550e6 : direct ? 400e6 : 150e6;
  return sizeof(double) * (doubles * fullest_block(partition) + at_a_node * nodes) + libraries +
         tables;
}

void require_indexable(const Case& problem, const Partition& partition) {
  const bool solid = partition.dimension() == 3;
  const double entries_a_cell = problem.model.energy.temperature > 0 ? (solid ? 19 : 9)
                                : problem.model.energy.interaction   ? (solid ? 9 : 5)
                                                                     : 1;
  const auto most = static_cast<double>(std::numeric_limits<PetscInt>::max());
  const double blocks = partition.ranks();
  if (blocks * fullest_block(partition) > most ||
      entries_a_cell * fullest_block(partition) > most) {
    throw InputError(
        fmt::format("mesh.cells = {} is too many for the {}-bit indices of this PETSc. Use "
                    "fewer cells, or a "
                    "PETSc configured --with-64-bit-indices",
                    problem.mesh.cells_text(), 8 * sizeof(PetscInt)));
  }
}

void require_room(const Case& problem, const Communicator& ranks) {
  const Partition partition(problem.mesh.cells, ranks.size());
  require_indexable(problem, partition);
  require_memory(bytes_needed(problem, partition), "mesh.cells = " + problem.mesh.cells_text(),
                 "cells", ranks);
}

void require_memory(double mine, const std::string& setting, const std::string& things,
                    const Communicator& ranks) {
  const double on_node = ranks.sum_on_node(mine);
  ranks.agree([&] {
    rlimit space{};
    getrlimit(RLIMIT_AS, &space);
    const bool rank_bound = mine > static_cast<double>(space.rlim_cur);
    if (!rank_bound && on_node <= node_bytes()) return;
    throw InputError(fmt::format(
        "{} needs about {:.1f} GB of memory on a {} that has {:.1f} GB. Use more "
        "nodes or fewer {}",
        setting, (rank_bound ? mine : on_node) / 1e9, rank_bound ? "rank" : "node",
        (rank_bound ? static_cast<double>(space.rlim_cur) : node_bytes()) / 1e9, things));
  });
}

/// getrusage would count the process that started this one, such as a notebook, if that is larger.
double peak_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return 1024 * kilobytes;
}

}  // namespace mirrorflow
