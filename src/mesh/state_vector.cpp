#include "mesh/state_vector.hpp"

#include <petscvec.h>

#include <algorithm>

#include "core/petsc.hpp"

namespace mirrorflow {

StateVector::StateVector(const Mesh& mesh, CellArray plane)
    : CellArray(std::move(plane)), cells_(mesh.block().count) {
  Vec vector = nullptr;
  check(VecCreateMPIWithArray(mesh.ranks().handle(), 1,
                              static_cast<PetscInt>(ArrayLayout{cells_}.size()), PETSC_DETERMINE,
                              storage(), &vector));
  vec_.reset(vector, [](Vec owned) { (void)VecDestroy(&owned); });
}

Vec StateVector::vec() {
  const ArrayLayout layout{cells_};
  double* values = nullptr;
  // Borrowing the array also tells PETSc that the norms which it has cached are stale.
  check(VecGetArray(vec_.get(), &values));
  double* gap = values;
  for (int j = 0; j < cells_[1]; ++j) {
    std::fill(gap, values + layout.offset(0, j), 0.0);
    gap = values + layout.offset(cells_[0], j);
  }
  std::fill(gap, values + layout.size(), 0.0);
  check(VecRestoreArray(vec_.get(), &values));
  return vec_.get();
}

}  // namespace mirrorflow
