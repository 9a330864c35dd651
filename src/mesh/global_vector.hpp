#pragma once

#include <petscdm.h>

#include <algorithm>

#include "core/petsc.hpp"
#include "mesh/mesh.hpp"

namespace mirrorflow {

/// A PETSc vector on the mesh's DMDA, for the solvers and for parallel files.
class GlobalVector : public Owned<Vec, VecDestroy> {
 public:
  explicit GlobalVector(const Mesh& mesh) : cells_(mesh.block().count) {
    check(DMCreateGlobalVector(mesh.dmda(), out()));
  }

  void take(const Plane& plane) {
    double* values = nullptr;
    check(VecGetArrayWrite(*this, &values));
    const Rows<double> rows{values, cells_[0]};
    for (int j = 0; j < cells_[1]; ++j) std::copy_n(plane.rows()[j], cells_[0], rows[j]);
    check(VecRestoreArrayWrite(*this, &values));
  }

  void give(Plane& plane) const {
    const double* values = nullptr;
    check(VecGetArrayRead(*this, &values));
    const ConstRows rows{values, cells_[0]};
    for (int j = 0; j < cells_[1]; ++j) std::copy_n(rows[j], cells_[0], plane.rows()[j]);
    check(VecRestoreArrayRead(*this, &values));
  }

 private:
  Index cells_;
};

}  // namespace mirrorflow
