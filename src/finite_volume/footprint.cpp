#include "finite_volume/footprint.hpp"

#include <petscsys.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "backend/broken_line_sums.hpp"
#include "core/device.hpp"
#include "core/failure.hpp"
#include "finite_volume/scheme_choice.hpp"
#include "finite_volume/velocity/modal_risk.hpp"
#include "finite_volume/velocity/plan.hpp"
#include "mesh/cell_array.hpp"

namespace mirrorflow {
namespace {

double fullest_block(const Partition& partition) {
  const ArrayLayout layout{partition.block(partition.ranks() - 1).count};
  return static_cast<double>(layout.layer_stride()) * layout.extent(2);
}

double doubles_a_cell(const Case& problem) {
  const Model& model = problem.model();
  const int dimension = problem.mesh.dimension();
  const bool curved = dimension > 1 && !model.potential->separable();
  double doubles = stages_of(problem).arrays + 3;  // and the messages of a checkpoint
  if (curved) doubles += dimension + 1;
  doubles += problem.output.frames ? 8 : 3;  // the arrays of a frame, or of a stored state
  doubles += model.observed.size() + (model.potential->quadratic() ? 0 : 1);
  if (problem.times().stop_risk) doubles += 2;
  if (problem.steps.tolerance) doubles += 2;
  if (problem.output.frames && problem.mesh.coordinates == Coordinates::mirror) doubles += 9;
  if (model.energy.interaction) doubles += dimension == 3 ? 40 : 20;
  // The links' rates, matrices, multigrid and Krylov vectors.
  const double implicit = dimension < 3 ? 130 : curved ? 500 : 200;
  // Only under a tilt does the steady solver take implicit steps.
  const bool no_steps =
      problem.steps.method == TimeMethod::steady && !problem.domain().any_periodic();
  return doubles + (model.energy.temperature == 0 ? 0 : no_steps ? implicit / 2 : implicit);
}

/// The nodes of the fullest rank, on a mesh with this share of the cells along each side.
double node_count(const Case& problem, const Partition& partition, const FieldReport* field,
                  std::span<const int> planned_cells, double share) {
  const Model& model = problem.model();
  const bool direct = problem.field.method == FieldMethod::direct || model.flow ||
                      model.energy.moving_confinement || model.kinked_unit();
  if (field == nullptr && !direct) return 0;
  double count = 1;
  for (int d = 0; d < partition.dimension(); ++d) {
    const double cells = share * partition.block(partition.ranks() - 1).count[d] + 3;
    // Where the planned mesh was hardly finer than its nodes, a finer one may get more of them.
    const bool known = field != nullptr && (planned_cells[d] == problem.mesh.cells[d] ||
                                            2 * field->nodes[d] <= planned_cells[d]);
    count *= known ? std::min<double>(field->nodes[d], cells) : cells;
  }
  return count;
}

/// Each coupling has a table of its values at the nodes, and one of its slopes.
double table_bytes(const Case& problem, const FieldReport& field, double nodes) {
  const Model& model = problem.model();
  const auto table = [&](std::size_t features) {
    return std::min<double>(sizeof(double) * features * nodes, most_table_bytes);
  };
  double values = field.interaction == "interpolated" ? table(highest_kernel_rank) : 0;
  if (model.data && !BrokenLineSums::serve(*model.unit))
    values += table(field.modes > 0 ? field.modes : field.examples);
  return (1 + problem.mesh.dimension()) * values + (model.test ? table(model.test->size()) / 4 : 0);
}

/// The examples with their copies and test predictions, and the search for their modes.
double example_bytes(const Case& problem, const FieldReport& field, int ranks) {
  if (!problem.model().data) return 0;
  const double examples = static_cast<double>(field.examples);
  const double modes = std::min<double>(8192 * examples / ranks, most_modal_table_bytes);
  return 50e6 + sizeof(double) * examples * (4.0 * problem.model().data->inputs() + 40) +
         (field.modes > 0 ? modes : 0);
}

/// The card also stores the velocity and the faces' fluxes, and whole tables in double precision.
double card_bytes(const Case& problem, const Partition& partition, const FieldReport* field) {
  const int dimension = partition.dimension();
  const Model& model = problem.model();
  const double features =
      field == nullptr ? 0
                       : static_cast<double>(
                             (field->modes > 0 ? field->modes : field->examples) +
                             (field->interaction == "interpolated" ? 2 * highest_kernel_rank : 0));
  // The lists by which the FFT's values move are larger than the values.
  const double more = 4 * dimension + (model.energy.interaction ? 12 << dimension : 0);
  const double doubles =
      (doubles_a_cell(problem) + more) * fullest_block(partition) +
      (1 + dimension) * features * node_count(problem, partition, field, problem.mesh.cells, 1);
  const double of_errors = std::pow(problem.scheme.order == 4 ? 0.75 : 0.5, dimension);
  return sizeof(double) * doubles * (problem.output.errors ? 1 + of_errors : 1);
}

/// What would have the host go over the cells in every step. Null if there is nothing.
const char* beyond_the_card(const Case& problem) {
  const Model& model = problem.model();
  const Energy& energy = model.energy;
  if (problem.steps.method == TimeMethod::steady)
    return "time.method = \"steady\", which needs a nonlinear solver";
  if (model.manufactured) return "a manufactured solution, whose source is a formula in t";
  if (has_shifting_velocity(model)) return "a confinement or a velocity that is a formula in t";
  if (energy.temperature == 0) return nullptr;
  if (problem.scheme.order != 4)
    return "a temperature at scheme.order = 1 or 2, whose steps are implicit, unlike those of "
           "order 4";
  if (energy.external_scheduled() || (model.flow && !model.flow->steady()))
    return "a temperature beside a weight decay or a velocity that changes with time";
  if (energy.scheduled() && energy.confinement && !energy.confinement->smooth_in_theta())
    return "a temperature that changes with time beside a confinement that may jump";
  return nullptr;
}

}  // namespace

double bytes_needed(const Case& problem, const Partition& partition, const FieldReport* field,
                    std::span<const int> planned_cells) {
  const int dimension = partition.dimension();
  const std::vector<int>& cells = problem.mesh.cells;
  const auto on_mesh = [&](double share) {
    const double nodes = node_count(problem, partition, field, planned_cells, share);
    const double doubles =
        doubles_a_cell(problem) * fullest_block(partition) * std::pow(share, dimension) +
        (problem.scheme.order == 4 ? 15 : 12) * dimension * nodes +
        64 * share * std::reduce(cells.begin(), cells.end());  // the weights of the interpolation
    return sizeof(double) * doubles + (field != nullptr ? table_bytes(problem, *field, nodes) : 0);
  };
  const double libraries = 120e6;
  // The error estimate solves on other meshes while the run's own is still there. At order 4 they
  // may have three quarters of the cells, or a small run a few more than its own.
  const double of_errors =
      problem.scheme.order == 4 ? std::max(on_mesh(0.75), 100e6) : on_mesh(0.5);
  return libraries + on_mesh(1) + (problem.output.errors ? of_errors : 0) +
         (field != nullptr ? example_bytes(problem, *field, partition.ranks()) : 0);
}

void require_indexable(const Case& problem, const Partition& partition) {
  const bool solid = partition.dimension() == 3;
  const double entries_a_cell = problem.model().energy.temperature > 0 ? (solid ? 19 : 9)
                                : problem.model().energy.interaction   ? (solid ? 9 : 5)
                                                                       : 1;
  const auto most = static_cast<double>(std::numeric_limits<PetscInt>::max());
  const double blocks = partition.ranks();
  if (blocks * fullest_block(partition) > most ||
      entries_a_cell * fullest_block(partition) > most) {
    throw Refusal(Code::over_limit,
                  "`mesh.cells` = {} is too many for the {}-bit indices of this PETSc.\nUse fewer "
                  "cells, or a PETSc configured --with-64-bit-indices",
                  problem.mesh.cells_text(), 8 * sizeof(PetscInt));
  }
}

void require_room(const Case& problem, const Communicator& ranks, const FieldReport* field) {
  const Partition partition(problem.mesh.cells, ranks.size());
  require_indexable(problem, partition);
  if (problem.device == Device::cuda) {
    if (const char* reason = beyond_the_card(problem)) {
      throw Refusal(
          Code::unsupported,
          "on a mesh, the device \"cuda\" cannot solve a case with {}.\nUse the device \"cpu\"",
          reason);
    }
    require_card_memory(card_bytes(problem, partition, field),
                        "mesh.cells = " + problem.mesh.cells_text(), ranks);
  }
  require_memory(bytes_needed(problem, partition, field, problem.mesh.cells),
                 "mesh.cells = " + problem.mesh.cells_text(), "cells", ranks);
}

}  // namespace mirrorflow
