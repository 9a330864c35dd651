#include "particles/lbfgs.hpp"

#include <petscksp.h>
#include <petsctao.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/petsc_entries.hpp"
#include "field/moments.hpp"
#include "field/point_velocity.hpp"
#include "field/risk_velocity.hpp"

namespace mirrorflow {
namespace {

/// The width times the energy, whose gradient at each unit is ∇Φ = −v.
class Objective {
 public:
  Objective(const Case& problem, std::size_t count, std::size_t width, const Communicator& ranks)
      : model_(problem.model),
        width_(width),
        ranks_(ranks),
        masses_(count, 1.0 / static_cast<double>(width)),
        thetas_(count, model_.parameters) {
    if (model_.energy.interaction) kernel_.emplace(problem);
    if (!model_.data) return;
    examples_ = model_.data->quadrature(full_batch_order(problem));
    risk_.emplace(*model_.unit, *model_.loss);
  }

  double operator()(std::span<const double> at, std::span<double> gradient) {
    std::ranges::copy(at, thetas_.coordinates.begin());
    Points velocities(masses_.size(), model_.parameters);
    double mine = 0;
    ranks_.agree([&] {
      add_external_velocity(model_.energy, thetas_, 1, velocities);
      std::vector<double> theta(model_.parameters);
      for (std::size_t k = 0; k < masses_.size() && model_.energy.has_external(); ++k) {
        thetas_.load(k, theta);
        mine += masses_[k] * model_.energy.external(theta);
      }
    });
    if (kernel_) mine += kernel_->add_pairs(thetas_, masses_, width_, ranks_, velocities, nullptr);
    double energy = ranks_.sum(mine);
    if (risk_) {
      energy +=
          risk_of(*model_.loss, examples_,
                  risk_->add(examples_, thetas_, masses_, width_, ranks_, velocities, nullptr));
    }
    std::ranges::transform(velocities.coordinates, gradient.begin(), std::negate());
    return energy * static_cast<double>(width_);
  }

 private:
  const Model& model_;
  std::size_t width_;
  Communicator ranks_;
  std::vector<double> masses_;
  Points thetas_;
  Samples examples_;
  std::optional<RiskVelocity> risk_;
  std::optional<PairKernel> kernel_;
};

}  // namespace

class Lbfgs::Search {
 public:
  Search(const Case& problem, const Points& thetas, std::size_t width, const Communicator& ranks)
      : objective_(problem, thetas.size(), width, ranks) {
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
    check(MatLMVMAllocate(hessian_, place_, gradient_));
    check(TaoLineSearchCreate(ranks.handle(), line_.out()));
    check(TaoLineSearchSetType(line_, TAOLINESEARCHMT));
    check(TaoLineSearchSetObjectiveAndGradientRoutine(line_, callback, this));
  }

  bool update(Points& thetas) {
    if (at_rest_) return false;
    check(MatLMVMUpdate(hessian_, place_, gradient_));
    check(MatSolve(hessian_, gradient_, direction_));
    if (!descend()) {
      check(MatLMVMReset(hessian_, PETSC_FALSE));
      check(VecCopy(gradient_, direction_));
      at_rest_ = !descend();
    }
    std::ranges::copy(Entries<const double>(place_).all(), thetas.coordinates.begin());
    return !at_rest_;
  }

 private:
  double evaluate(Vec at, Vec gradient) {
    return objective_(Entries<const double>(at).all(), Entries<double>(gradient).all());
  }

  /// An exception cannot pass through PETSc, and waits for `descend`.
  static PetscErrorCode callback(TaoLineSearch, Vec at, PetscReal* value, Vec gradient,
                                 void* context) noexcept {
    auto& self = *static_cast<Search*>(context);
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

  Objective objective_;
  Owned<Vec, VecDestroy> place_;
  Owned<Vec, VecDestroy> gradient_;
  Owned<Vec, VecDestroy> direction_;
  Owned<Vec, VecDestroy> trial_;
  Owned<Vec, VecDestroy> trial_gradient_;
  Owned<Mat, MatDestroy> hessian_;
  Owned<TaoLineSearch, TaoLineSearchDestroy> line_;
  double value_ = 0;
  bool at_rest_ = false;
  std::exception_ptr failure_;
};

Lbfgs::Lbfgs(const Case& problem, const Points& thetas, std::size_t width,
             const Communicator& ranks)
    : search_(std::make_unique<Search>(problem, thetas, width, ranks)) {}

Lbfgs::~Lbfgs() = default;

bool Lbfgs::update(Points& thetas) { return search_->update(thetas); }

int full_batch_order(const Case& problem) { return problem.field.quadrature.value_or(12); }

}  // namespace mirrorflow
