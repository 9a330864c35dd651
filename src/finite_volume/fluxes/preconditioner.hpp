#pragma once

#include <petscpc.h>

#include "mesh/mesh.hpp"

namespace mirrorflow {

/// Chooses the preconditioner of the implicit steps, unless PETSc's options name one.
class Preconditioner {
 public:
  /// Starts with algebraic multigrid, or if it may and the mesh is small, with an LU factorisation
  /// on each rank. The options must be read afterwards.
  Preconditioner(PC preconditioner, const Mesh& mesh, bool may_factorise);

  bool factorises() const { return factorises_; }

  /// Whether `suit` may change anything.
  bool adapts() const { return adapts_; }
  /// `stiffness` is the largest number of times that a cell would empty in the step, on any rank.
  void suit(double stiffness);

 private:
  void use_multigrid();

  PC preconditioner_;
  int dimension_;
  bool factorises_;
  bool adapts_;
  bool multigrid_ = true;
};

}  // namespace mirrorflow
