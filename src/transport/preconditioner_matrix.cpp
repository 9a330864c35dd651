#include "transport/preconditioner_matrix.hpp"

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
  for_each(mesh.cells(), [&](int i, int j) {
    own[layout.offset(i, j)] = entries;
    const int depth = std::min({i, j, layout.cells[0] - 1 - i, layout.cells[1] - 1 - j});
    if (depth < ArrayLayout::ghosts && mesh.ranks().size() > 1)
      others[layout.offset(i, j)] = entries - 1;
  });
  check(MatCreate(mesh.ranks().handle(), matrix_.out()));
  check(MatSetSizes(matrix_, size, size, PETSC_DETERMINE, PETSC_DETERMINE));
  check(MatSetType(matrix_, MATAIJ));
  check(MatXAIJSetPreallocation(matrix_, 1, own.data(), others.data(), nullptr, nullptr));
  check(MatSetOption(matrix_, MAT_NO_OFF_PROC_ENTRIES, PETSC_TRUE));
  PetscInt first = 0;
  check(MatGetOwnershipRange(matrix_, &first, nullptr));
  for_each(mesh.cells(), [&](int i, int j) {
    numbers_(i, j) = static_cast<double>(first + layout.offset(i, j));
  });
  mesh.fill_ghosts(numbers_);
  // The entries that are no cell have a row of the identity.
  for (PetscInt k = 0; k < size; ++k) {
    if (own[k] == 1) idle_rows_.push_back(first + k);
  }
  for (const auto& [step, conductance] : conductances.links())
    conductances_.push_back(&conductance);
}

void PreconditionerMatrix::update(const FittedFluxes& fluxes, const CellArray& areas,
                                  const CellArray& potential, double temperature, double step,
                                  bool always) {
  double least = INFINITY;
  for_each(mesh_.cells(), [&](int i, int j) { least = std::min(least, potential(i, j)); });
  least = -mesh_.ranks().max(-least);
  const auto height = [&](int i, int j) {
    return std::min((potential(i, j) - least) / temperature, highest);
  };
  double moved = 0;
  for_each(mesh_.cells(), [&](int i, int j) {
    moved = std::max(moved, std::abs(height(i, j) - heights_(i, j)) / (1 + heights_(i, j) / 2));
  });
  const double stretch = std::log(step * temperature / (step_ * temperature_));
  if (!always && std::abs(stretch) < 0.5 && mesh_.ranks().max(moved) < 1) return;

  step_ = step;
  temperature_ = temperature;
  for_each(mesh_.cells(), [&](int i, int j) {
    heights_(i, j) = height(i, j);
    scales_(i, j) = std::exp(highest - heights_(i, j));  // a small one would pass for a zero pivot
  });
  mesh_.fill_ghosts(scales_);
  assemble(fluxes, areas, step);
}

void PreconditionerMatrix::assemble(const FittedFluxes& fluxes, const CellArray& areas,
                                    double step) {
  check(MatZeroEntries(matrix_));
  for (const PetscInt row : idle_rows_) check(MatSetValue(matrix_, row, row, 1, ADD_VALUES));
  std::vector<PetscInt> columns;
  std::vector<double> values;
  for_each(mesh_.cells(), [&](int i, int j) {
    columns.clear();
    values.clear();
    const auto add = [&](int k, int l, double value) {
      columns.push_back(static_cast<PetscInt>(numbers_(k, l)));
      values.push_back(value * scales_(k, l));
    };
    add(i, j, areas(i, j) + step * fluxes.outflow_rate(i, j));
    for (std::size_t k = 0; k < conductances_.size(); ++k) {
      const FittedFluxes::Rates& rates = fluxes.rates()[k];
      const Index behind{i - rates.step[0], j - rates.step[1]};
      if ((*conductances_[k])(i, j) > 0)
        add(i + rates.step[0], j + rates.step[1], -step * rates.backward(i, j));
      if ((*conductances_[k])(behind[0], behind[1]) > 0)
        add(behind[0], behind[1], -step * rates.forward(behind[0], behind[1]));
    }
    check(MatSetValues(matrix_, 1, columns.data(), static_cast<PetscInt>(columns.size()),
                       columns.data(), values.data(), ADD_VALUES));
  });
  check(MatAssemblyBegin(matrix_, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix_, MAT_FINAL_ASSEMBLY));
}

}  // namespace mirrorflow
