#include <petscksp.h>
#include <petsctao.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "core/petsc_entries.hpp"
#include "points/update.hpp"
#include "velocity/moments.hpp"
#include "velocity/velocity.hpp"

namespace mirrorflow {
namespace {

/// The pairs of steps and changes of the gradient that the matrix keeps.
constexpr int history_size = 5;

/// The order of the quadrature that stands for the full batch of a distribution.
constexpr int full_batch_order = 12;

Summation full_batch(const Case& problem, std::size_t width, const Communicator& ranks) {
  Summation summation{width, ranks};
  if (const auto& data = problem.model().data)
    summation.examples.push_back(
        data->quadrature(problem.field.quadrature.value_or(full_batch_order)));
  return summation;
}

class Lbfgs final : public Update {
 public:
  Lbfgs(const Case& problem, const PointSet& units, std::size_t width, const Communicator& ranks)
      : model_(problem.model()),
        width_(static_cast<double>(width)),
        ranks_(ranks),
        velocity_(problem, full_batch(problem, width, ranks)),
        points_(units),
        last_gradient_(units.thetas) {
    const Points& thetas = units.thetas;
    const auto size = static_cast<PetscInt>(thetas.coordinates.size());
    check(VecCreateMPI(ranks.handle(), size, PETSC_DETERMINE, place_.out()));
    for (auto* vector : {&gradient_, &direction_, &trial_, &trial_gradient_})
      check(VecDuplicate(place_, vector->out()));
    std::ranges::copy(thetas.coordinates, Entries<double>(place_).all().begin());
    value_ = evaluate(place_, gradient_);

    check(KSPInitializePackage());  // registers the type
    check(MatCreate(ranks.handle(), hessian_.out()));
    check(MatSetSizes(hessian_, size, size, PETSC_DETERMINE, PETSC_DETERMINE));
    check(MatSetType(hessian_, MATLMVMBFGS));
    check(MatLMVMSymBroydenSetScaleType(hessian_, MAT_LMVM_SYMBROYDEN_SCALE_SCALAR));
    check(MatLMVMSetHistorySize(hessian_, history_size));
    check(MatLMVMAllocate(hessian_, place_, gradient_));
    check(TaoLineSearchCreate(ranks.handle(), line_.out()));
    check(TaoLineSearchSetType(line_, TAOLINESEARCHMT));
    check(TaoLineSearchSetObjectiveAndGradientRoutine(line_, callback, this));
  }

  /// It never raises the energy, and has converged once not even a step along the gradient lowers
  /// it.
  void take(PointSet& units, UpdateLog& log) override {
    learn();
    check(MatSolve(hessian_, gradient_, direction_));
    if (!descend()) {
      check(MatLMVMReset(hessian_, PETSC_FALSE));
      iterates_.clear();
      check(VecCopy(gradient_, direction_));
      if (!descend()) log.converged_after = log.updates;
    }
    std::ranges::copy(Entries<const double>(place_).all(), units.thetas.coordinates.begin());
  }

  Json state() const override {
    return {{"lbfgs", {{"value", value_}, {"iterates", iterates_.size()}}}};
  }

  std::vector<Points*> memory(PointSet& /*units*/) override {
    last_gradient_ = points_of(gradient_);
    std::vector arrays{&last_gradient_};
    for (Iterate& each : iterates_) arrays.insert(arrays.end(), {&each.place, &each.gradient});
    return arrays;
  }

  void set_state(const Json& description) override {
    const Json& state = description.at("lbfgs");
    value_ = state.at("value");
    iterates_.assign(state.at("iterates"), {last_gradient_, last_gradient_});
  }

  /// PETSc does not give the matrix's content out, so the matrix learns the same iterates again.
  void resume(const PointSet& units) override {
    const auto move_to = [&](const Points& place, const Points& gradient) {
      std::ranges::copy(place.coordinates, Entries<double>(place_).all().begin());
      std::ranges::copy(gradient.coordinates, Entries<double>(gradient_).all().begin());
    };
    for (const Iterate& each : std::exchange(iterates_, {})) {
      move_to(each.place, each.gradient);
      learn();
    }
    move_to(units.thetas, last_gradient_);
  }

 private:
  struct Iterate {
    Points place;
    Points gradient;
    bool accepted = false;  // whether the matrix took the step that led here
  };

  Points points_of(Vec vector) const {
    Points points(last_gradient_.size(), last_gradient_.dimension());
    std::ranges::copy(Entries<const double>(vector).all(), points.coordinates.begin());
    return points;
  }

  /// Updates the matrix, and keeps the iterates on which it depends. It rejects a step without
  /// positive curvature, and after several of those starts again with a count of zero.
  void learn() {
    PetscInt before = 0;
    PetscInt after = 0;
    check(MatLMVMGetRejectCount(hessian_, &before));
    check(MatLMVMUpdate(hessian_, place_, gradient_));
    check(MatLMVMGetRejectCount(hessian_, &after));
    if (after < before) iterates_.clear();
    iterates_.push_back({points_of(place_), points_of(gradient_), after == before});
    while (iterates_.size() > 2 && std::ranges::count_if(iterates_.begin() + 2, iterates_.end(),
                                                         &Iterate::accepted) >= history_size)
      iterates_.pop_front();
  }

  /// The width times the energy, whose gradient at each unit is ∇Φ = −v.
  double evaluate(Vec at, Vec gradient) {
    std::ranges::copy(Entries<const double>(at).all(), points_.thetas.coordinates.begin());
    velocity_.evaluate(0, points_);
    std::ranges::transform(points_.velocities.coordinates, Entries<double>(gradient).all().begin(),
                           std::negate());
    double energy =
        ranks_.sum(external_energy(model_.energy, points_) + points_.interaction_energy);
    if (model_.data) energy += risk_of(*model_.loss, velocity_.examples(0), points_.predictions);
    return energy * width_;
  }

  /// An exception cannot pass through PETSc, and waits for `descend`.
  static PetscErrorCode callback(TaoLineSearch, Vec at, PetscReal* value, Vec gradient,
                                 void* context) noexcept {
    auto& self = *static_cast<Lbfgs*>(context);
    try {
      *value = self.evaluate(at, gradient);
      return PetscErrorCode{};
    } catch (...) {
      self.failure_ = std::current_exception();
      return PETSC_ERR_USER;
    }
  }

  /// Moves against `direction_`, if that lowers the energy. At a kink the search may meet no
  /// condition on the slope, and still have found a lower point. A step into values that are huge
  /// or not finite defeats it, so it starts again with shorter ones while their gain could show.
  bool descend() {
    check(VecScale(direction_, -1));
    PetscReal slope = 0;
    check(VecDot(direction_, gradient_, &slope));
    constexpr double shortening = 16;
    for (; std::isfinite(slope) && -slope > std::max(1e-16 * std::abs(value_), 1e-200);
         slope /= shortening) {
      check(VecCopy(place_, trial_));
      check(VecCopy(gradient_, trial_gradient_));
      PetscReal value = value_;
      PetscReal length = 1;
      TaoLineSearchConvergedReason reason{};
      check(TaoLineSearchSetInitialStepLength(line_, length));
      const PetscErrorCode code =
          TaoLineSearchApply(line_, trial_, &value, trial_gradient_, direction_, &length, &reason);
      if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
      check(code);
      PetscReal steepness = 0;
      check(VecNorm(trial_gradient_, NORM_2, &steepness));
      if (!std::isfinite(value + steepness) || value >= value_) {
        check(VecScale(direction_, 1 / shortening));
        continue;
      }
      value_ = value;
      check(VecCopy(trial_, place_));
      check(VecCopy(trial_gradient_, gradient_));
      return true;
    }
    return false;
  }

  const Model& model_;
  double width_;
  Communicator ranks_;
  Velocity velocity_;
  PointSet points_;  // at which the energy was last evaluated
  Owned<Vec, VecDestroy> place_;
  Owned<Vec, VecDestroy> gradient_;
  Owned<Vec, VecDestroy> direction_;
  Owned<Vec, VecDestroy> trial_;
  Owned<Vec, VecDestroy> trial_gradient_;
  Owned<Mat, MatDestroy> hessian_;
  Owned<TaoLineSearch, TaoLineSearchDestroy> line_;
  double value_ = 0;
  Points last_gradient_;  // on its way to or from a checkpoint
  std::deque<Iterate> iterates_;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<Update> lbfgs_update(const Case& problem, const Training& training,
                                     const PointSet& units, const Communicator& ranks) {
  return std::make_unique<Lbfgs>(problem, units, training.width, ranks);
}

}  // namespace mirrorflow
