// What the explicit and the implicit step share: a TS, and the sets as one PETSc vector.
#pragma once

#include <petscts.h>

#include <exception>

#include "core/petsc_entries.hpp"
#include "points/characteristics/compression.hpp"
#include "points/characteristics/time_step.hpp"

namespace mirrorflow {

/// A vector holds the sets one after the other, each as its `Points` do.
class PetscStep : public TimeStep {
 public:
  Attempt take(const PointSets& from, double time, double end, PointSets& to) final;

 protected:
  PetscStep(Dynamics& dynamics, ErrorNorm& norm, TSType type);

  /// The error in the norm, from the embedded solution less the step's own.
  virtual double measure(std::span<const double> difference) = 0;

  /// Runs a callback's work. An exception cannot pass through PETSc, and waits for `take`.
  template <class Work>
  PetscErrorCode guarded(const Work& work) noexcept {
    try {
      work();
      return PetscErrorCode{};
    } catch (...) {
      failure_ = std::current_exception();
      return PETSC_ERR_USER;
    }
  }
  void check_with_callbacks(PetscErrorCode code);

  /// Evaluates `to_` at a stage, `offset` after the step's start.
  void evaluate(double offset, Vec omegas, Detail detail);
  /// Notes in `finite_` if one is not finite, and gives PETSc zero in its place.
  void store_velocities(const PointSets& sets, Vec velocities);

  Dynamics& dynamics_;
  ErrorNorm& norm_;
  Compression compression_;
  Owned<Vec, VecDestroy> solution_;
  Owned<Vec, VecDestroy> embedded_;
  Owned<TS, TSDestroy> ts_;

  // Of the step that is being taken.
  const PointSets* from_ = nullptr;
  PointSets* to_ = nullptr;
  double time_ = 0;
  double end_ = 0;
  double stage_time_ = 0;
  int calls_ = 0;
  bool finite_ = true;  // on this rank
  Attempt attempt_;

 private:
  std::exception_ptr failure_;
};

}  // namespace mirrorflow
