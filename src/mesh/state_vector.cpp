#include "mesh/state_vector.hpp"

#include <petscvec.h>

#include <algorithm>

#include "core/petsc.hpp"

namespace mirrorflow {

StateVector::StateVector(const Mesh& mesh, CellArray array)
    : CellArray(std::move(array)), cells_(mesh.block().count) {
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
  for_each_row({{}, cells_}, [&](const Index& row) {
    std::fill(gap, values + layout.offset(row), 0.0);
    gap = values + layout.offset(row) + cells_[0];
  });
  std::fill(gap, values + layout.size(), 0.0);
  check(VecRestoreArray(vec_.get(), &values));
  return vec_.get();
}

}  // namespace mirrorflow
