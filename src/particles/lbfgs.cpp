#include "particles/lbfgs.hpp"

#include <petscksp.h>
#include <petsctao.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "core/petsc_entries.hpp"
#include "field/moments.hpp"
#include "field/point_velocity.hpp"
#include "field/risk_velocity.hpp"

namespace mirrorflow {
namespace {

/// The pairs of steps and changes of the gradient that the matrix keeps.
constexpr int history_size = 5;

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
      : objective_(problem, thetas.size(), width, ranks), last_gradient_(thetas) {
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

  bool update(Points& thetas) {
    learn();
    check(MatSolve(hessian_, gradient_, direction_));
    bool moved = descend();
    if (!moved) {
      check(MatLMVMReset(hessian_, PETSC_FALSE));
      iterates_.clear();
      check(VecCopy(gradient_, direction_));
      moved = descend();
    }
    std::ranges::copy(Entries<const double>(place_).all(), thetas.coordinates.begin());
    return moved;
  }

  Json state() const { return {{"value", value_}, {"iterates", iterates_.size()}}; }

  std::vector<Points*> memory() {
    last_gradient_ = points_of(gradient_);
    std::vector arrays{&last_gradient_};
    for (Iterate& each : iterates_) arrays.insert(arrays.end(), {&each.place, &each.gradient});
    return arrays;
  }

  void set_state(const Json& state) {
    value_ = state.at("value");
    iterates_.assign(state.at("iterates"), {last_gradient_, last_gradient_});
  }

  /// PETSc does not give the matrix's content out, so the matrix learns the same iterates again.
  void resume(const Points& thetas) {
    const auto move_to = [&](const Points& place, const Points& gradient) {
      std::ranges::copy(place.coordinates, Entries<double>(place_).all().begin());
      std::ranges::copy(gradient.coordinates, Entries<double>(gradient_).all().begin());
    };
    for (const Iterate& each : std::exchange(iterates_, {})) {
      move_to(each.place, each.gradient);
      learn();
    }
    move_to(thetas, last_gradient_);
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
  Points last_gradient_;  // on its way to or from a checkpoint
  std::deque<Iterate> iterates_;
  std::exception_ptr failure_;
};

Lbfgs::Lbfgs(const Case& problem, const Points& thetas, std::size_t width,
             const Communicator& ranks)
    : search_(std::make_unique<Search>(problem, thetas, width, ranks)) {}

Lbfgs::~Lbfgs() = default;

bool Lbfgs::update(Points& thetas) { return search_->update(thetas); }

Json Lbfgs::state() const { return search_->state(); }
std::vector<Points*> Lbfgs::memory() { return search_->memory(); }
void Lbfgs::set_state(const Json& state) { search_->set_state(state); }
void Lbfgs::resume(const Points& thetas) { search_->resume(thetas); }

int full_batch_order(const Case& problem) { return problem.field.quadrature.value_or(12); }

}  // namespace mirrorflow
