#pragma once

#include <petscpc.h>

namespace mirrorflow {

/// Chooses the preconditioner of the implicit steps, unless PETSc's options name one.
class Preconditioner {
 public:
  /// Starts with algebraic multigrid, or an LU factorisation. The options must be read afterwards.
  Preconditioner(PC preconditioner, int dimension, bool factorise);

  /// Whether `suit` may change anything.
  bool adapts() const { return adapts_; }
  /// `stiffness` is the largest number of times that a cell would empty in the step, on any rank.
  void suit(double stiffness);

 private:
  void use_multigrid();

  PC preconditioner_;
  int dimension_;
  bool adapts_;
  bool multigrid_ = true;
};

}  // namespace mirrorflow
