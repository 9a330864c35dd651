#pragma once

#include <memory>

#include "mesh/mesh.hpp"

struct _p_Vec;

namespace mirrorflow {

/// A value for each cell, which is at once a PETSc vector and an array. The two share their
/// storage, ghosts and margins included, so that neither PETSc's solvers nor the kernels need a
/// copy.
class StateVector : public CellArray {
 public:
  StateVector() = default;
  /// All ranks call these.
  explicit StateVector(const Mesh& mesh) : StateVector(mesh, mesh.make_array()) {}
  StateVector(const Mesh& mesh, CellArray array);

  /// For PETSc, after any use as an array. The entries that are no cell of this rank become zero.
  _p_Vec* vec();

 private:
  Index cells_{};
  std::shared_ptr<_p_Vec> vec_;
};

}  // namespace mirrorflow
