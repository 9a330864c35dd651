#include "points/characteristics/petsc_step.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mirrorflow {

PetscStep::PetscStep(Dynamics& dynamics, ErrorNorm& norm, TSType type)
    : dynamics_(dynamics), norm_(norm), compression_(dynamics) {
  const Communicator& ranks = dynamics.ranks();
  const PointResolution& resolution = dynamics.resolution();
  const auto [first, last] = ranks.share(resolution.set_size);
  const std::size_t size = resolution.mine.value_or(last - first) * resolution.sets *
                           dynamics.problem().model().parameters;
  check(
      VecCreateMPI(ranks.handle(), static_cast<PetscInt>(size), PETSC_DETERMINE, solution_.out()));
  check(VecDuplicate(solution_, embedded_.out()));
  check(TSCreate(ranks.handle(), ts_.out()));
  check(TSSetType(ts_, type));
  check(TSSetSolution(ts_, solution_));
  check(TSSetExactFinalTime(ts_, TS_EXACTFINALTIME_STEPOVER));
  check(TSSetMaxTime(ts_, PETSC_MAX_REAL / 2));
  check(TSSetErrorIfStepFails(ts_, PETSC_FALSE));
  // PETSc's controllers know only norms that weigh each entry alone, so `PointIntegrator` chooses.
  TSAdapt adapt = nullptr;
  check(TSGetAdapt(ts_, &adapt));
  check(TSAdaptSetType(adapt, TSADAPTNONE));
}

void PetscStep::check_with_callbacks(PetscErrorCode code) {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  check(code);
}

Attempt PetscStep::take(const PointSets& from, double time, double end, PointSets& to) {
  from_ = &from;
  to_ = &to;
  time_ = time;
  end_ = end;
  calls_ = 0;
  finite_ = true;
  attempt_ = {HUGE_VAL};
  compression_.clear();
  {
    const Entries<double> entries(solution_);
    auto next = entries.all().begin();
    for (const PointSet& set : from) next = std::ranges::copy(set.omegas.coordinates, next).out;
  }
  // The TS counts from the step's start, where a short step is not lost in rounding.
  check(TSSetTime(ts_, 0));
  check(TSSetTimeStep(ts_, end - time));
  check(TSSetConvergedReason(ts_, TS_CONVERGED_ITERATING));
  check(TSRestartStep(ts_));
  check_with_callbacks(TSStep(ts_));
  TSConvergedReason reason = TS_CONVERGED_ITERATING;
  check(TSGetConvergedReason(ts_, &reason));
  if (dynamics_.ranks().any(reason < 0 || !finite_)) return attempt_;

  // Both methods end on their last stage, which `to` holds.
  check(TSEvaluateStep(ts_, error_order() - 1, embedded_, nullptr));
  check(VecAXPY(embedded_, -1, solution_));
  attempt_.error = measure(Entries<const double>(embedded_).all());
  compression_.finish(from, end - time, to);
  return attempt_;
}

void PetscStep::evaluate(double offset, Vec omegas, Detail detail) {
  stage_time_ = offset > (1 - 1e-9) * (end_ - time_) ? end_ : time_ + offset;
  const Entries<const double> entries(omegas);
  for (std::size_t r = 0; r < to_->size(); ++r) {
    PointSet& set = (*to_)[r];
    const std::size_t size = set.omegas.coordinates.size();
    std::ranges::copy(entries.all().subspan(r * size, size), set.omegas.coordinates.begin());
    dynamics_.evaluate(stage_time_, static_cast<int>(r), set, detail);
  }
  ++attempt_.evaluations;
}

void PetscStep::store_velocities(const PointSets& sets, Vec velocities) {
  const Entries<double> entries(velocities);
  double* next = entries.all().data();
  bool finite = true;
  for (const PointSet& set : sets) {
    for (const double entry : set.velocities.coordinates) {
      finite &= std::isfinite(entry);
      *next++ = entry;
    }
    // A point outside the domain has a NaN there, which not every velocity passes on.
    for (std::size_t k = 0; k < set.masses.size(); ++k)
      finite &= std::isfinite(set.thetas.coordinates[k]);
  }
  if (!finite) std::ranges::fill(entries.all(), 0.0);
  finite_ = finite_ && finite;
}

}  // namespace mirrorflow
