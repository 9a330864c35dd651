#include "upwind/footprint.hpp"

#include <fmt/core.h>
#include <petscsys.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>

#include "mirrorflow/error.hpp"
#include "upwind/scheme.hpp"

namespace mirrorflow {
namespace {

double fullest_block(const Partition& partition) {
  const int last = partition.grid()[0] * partition.grid()[1] - 1;
  return static_cast<double>(ArrayLayout{partition.block(last).count}.size());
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
  double doubles = stages_of(problem).planes + 3;  // and the DMDA's indices
  if (!model.potential->separable()) doubles += 3;
  doubles += problem.output.frames ? 8 : 3;  // the arrays of a frame, or of a stored state
  doubles += model.observed.size() + (model.potential->quadratic() ? 0 : 1);
  if (problem.time.stop_risk) doubles += 2;
  if (problem.output.frames && problem.mesh.coordinates == Coordinates::mirror) doubles += 9;
  if (model.energy.interaction) doubles += 20;
  if (model.energy.temperature > 0) doubles += 130;  // matrices, multigrid and Krylov vectors
  const bool direct = model.flow || problem.field.method == FieldMethod::direct ||
                      (model.unit && !model.unit->smooth());
  if (direct) doubles += problem.scheme.order == 4 ? 30 : 24;  // every cell is a node
  const double libraries = 120e6;
  const double tables = model.data ? (direct ? 400e6 : 150e6) : 0;
  return doubles * sizeof(double) * fullest_block(partition) + libraries + tables;
}

void require_indexable(const Case& problem, const Partition& partition) {
  const Index cells = partition.cells();
  const double entries_a_cell = problem.model.energy.temperature > 0 ? 9
                                : problem.model.energy.interaction   ? 5
                                                                     : 1;
  const auto most = static_cast<double>(std::numeric_limits<PetscInt>::max());
  const double blocks = 1.0 * partition.grid()[0] * partition.grid()[1];
  if (blocks * fullest_block(partition) > most ||
      entries_a_cell * fullest_block(partition) > most) {
    throw InputError(
        fmt::format("mesh.cells = {} x {} is too many for the {}-bit indices of this PETSc. Use "
                    "fewer cells, or a "
                    "PETSc configured --with-64-bit-indices",
                    cells[0], cells[1], 8 * sizeof(PetscInt)));
  }
}

void require_room(const Case& problem, const Communicator& ranks) {
  const Partition partition(problem.mesh.cells, ranks.size());
  require_indexable(problem, partition);
  require_memory(bytes_needed(problem, partition),
                 fmt::format("mesh.cells = {} x {}", problem.mesh.cells[0], problem.mesh.cells[1]),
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

double peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024.0 * static_cast<double>(usage.ru_maxrss);
}

}  // namespace mirrorflow
