#include "finite_volume/fluxes/preconditioner_matrix.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {
namespace {

/// Of Φ/τ. Higher up the scales stay as they are, so that their squares are still finite.
constexpr double highest = 200;

}  // namespace

PreconditionerMatrix::PreconditionerMatrix(const Mesh& mesh, const Conductances& conductances)
    : mesh_(mesh),
      numbers_(mesh.make_array()),
      scales_(mesh.make_array()),
      heights_(mesh.make_array()) {
  const ArrayLayout layout{mesh.block().count};
  const auto size = static_cast<PetscInt>(layout.size());
  const auto entries = static_cast<PetscInt>(2 * conductances.links().size() + 1);
  std::vector<PetscInt> own(size, 1);
  std::vector<PetscInt> others(size, 0);
  const Block deep =
      mesh.cells().grown(mesh.dimension(), -ArrayLayout::ghosts, -ArrayLayout::ghosts);
  for_each(mesh.cells(), [&](const Index& cell) {
    own[layout.offset(cell)] = entries;
    if (!deep.contains(cell) && mesh.ranks().size() > 1) others[layout.offset(cell)] = entries - 1;
  });
  check(MatCreate(mesh.ranks().handle(), matrix_.out()));
  check(MatSetSizes(matrix_, size, size, PETSC_DETERMINE, PETSC_DETERMINE));
  check(MatSetType(matrix_, MATAIJ));
  check(MatXAIJSetPreallocation(matrix_, 1, own.data(), others.data(), nullptr, nullptr));
  check(MatSetOption(matrix_, MAT_NO_OFF_PROC_ENTRIES, PETSC_TRUE));
  PetscInt first = 0;
  check(MatGetOwnershipRange(matrix_, &first, nullptr));
  for_each(mesh.cells(), [&](const Index& cell) {
    numbers_[cell] = static_cast<double>(first + layout.offset(cell));
  });
  mesh.fill_ghosts(numbers_);
  // The entries that are no cell have a row of the identity.
  for (PetscInt k = 0; k < size; ++k) {
    if (own[k] == 1) idle_rows_.push_back(first + k);
  }
}

void PreconditionerMatrix::update(const FittedFluxes& fluxes, const CellArray& potential,
                                  double temperature, double step, bool always, bool for_masses) {
  const CellArray& volumes = fluxes.weights();
  const double least = -mesh_.largest([&](const Index& cell) { return -potential[cell]; });
  const auto height = [&](const Index& cell) {
    return std::min((potential[cell] - least) / temperature, highest);
  };
  const auto moved = [&](const Index& cell) {
    return std::abs(height(cell) - heights_[cell]) / (1 + heights_[cell] / 2);
  };
  const double stretch = std::log(step * temperature / (step_ * temperature_));
  if (!always && std::abs(stretch) < 0.5 && mesh_.largest(moved) < 1) return;

  // The density of a cell of no size still drives fluxes, so its error must count.
  const double least_volume =
      for_masses ? 0.01 * mesh_.total(volumes) /
                       static_cast<double>(Block{{}, mesh_.partition().cells()}.size())
                 : 0;
  step_ = step;
  temperature_ = temperature;
  for_each(mesh_.cells(), [&](const Index& cell) {
    heights_[cell] = height(cell);
    // A small scale would pass for a zero pivot.
    scales_[cell] =
        for_masses ? 1 / (volumes[cell] + least_volume) : std::exp(highest - heights_[cell]);
  });
  mesh_.fill_ghosts(scales_);
  assemble(fluxes, step);
}

void PreconditionerMatrix::assemble(const FittedFluxes& fluxes, double step) {
  CellArray outflow = mesh_.make_array();
  fluxes.find_outflow_rates(outflow);
  check(MatZeroEntries(matrix_));
  for (const PetscInt row : idle_rows_) check(MatSetValue(matrix_, row, row, 1, ADD_VALUES));
  std::vector<PetscInt> columns;
  std::vector<double> values;
  for_each(mesh_.cells(), [&](const Index& cell) {
    columns.clear();
    values.clear();
    const auto add = [&](const Index& other, double value) {
      columns.push_back(static_cast<PetscInt>(numbers_[other]));
      values.push_back(value * scales_[other]);
    };
    add(cell, fluxes.weights()[cell] + step * outflow[cell]);
    for (std::size_t k = 0; k < fluxes.kinds().size(); ++k) {
      const LinkArrays& links = fluxes.kinds()[k];
      const Index ahead = cell + fluxes.conductances().links()[k].step;
      const Index behind = cell + cell - ahead;
      if (links.conductance[cell] > 0) add(ahead, -step * links.backward[cell]);
      if (links.conductance[behind] > 0) add(behind, -step * links.forward[behind]);
    }
    check(MatSetValues(matrix_, 1, columns.data(), static_cast<PetscInt>(columns.size()),
                       columns.data(), values.data(), ADD_VALUES));
  });
  check(MatAssemblyBegin(matrix_, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix_, MAT_FINAL_ASSEMBLY));
}

}  // namespace mirrorflow
