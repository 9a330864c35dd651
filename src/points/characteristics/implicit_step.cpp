// A stage solves ω − η v(θ(ω)) = known, whose Jacobian is I + η ∇²E H⁻¹ for the energy E. That is a
// block for each point plus a low rank, so GMRES needs only products, which differences of v give.
//
// The unknown of the linear solve is s = ω + κθ, with κ = η ∂²Φ/∂θᵢ² for each coordinate. That is
// Jacobi's preconditioner. It also straightens a cusp: θ and ω are both Lipschitz functions of s,
// so Newton's method in s converges where that in ω would diverge, as it does for a cube root.
#include <algorithm>
#include <cmath>

#include "model/outer_potential.hpp"
#include "points/characteristics/petsc_step.hpp"

namespace mirrorflow {
namespace {

constexpr double diagonal_weight = 0.25;  // of the method's tableau
constexpr int most_newton_iterations = 10;
constexpr int most_linear_iterations = 60;

/// The ω at which ω + κθ = s, where θ = `height` · sign(ω) |ω|^`exponent` and the exponent is
/// below 1. In θ the equation is convex, so Newton's method falls to the root from above.
double on_cusp(double s, double kappa, double height, double exponent) {
  const double size = std::abs(s);
  double theta = std::min(size / kappa, height * std::pow(size, exponent));
  double omega = 0;
  for (int iteration = 0; iteration < 30 && theta > 0; ++iteration) {
    omega = std::pow(theta / height, 1 / exponent);
    const double fall = (omega + kappa * theta - size) / (omega / (exponent * theta) + kappa);
    if (!(fall > 1e-14 * theta)) break;
    theta -= fall;
  }
  return std::copysign(omega, s);
}

class ImplicitStep final : public PetscStep {
 public:
  ImplicitStep(Dynamics& dynamics, ErrorNorm& norm) : PetscStep(dynamics, norm, TSARKIMEX) {
    check(TSARKIMEXSetType(ts_, TSARKIMEX4));
    check(TSSetApplicationContext(ts_, this));
    check(TSSetMaxSNESFailures(ts_, 1));
    const auto residual = [](TS, PetscReal offset, Vec omegas, Vec rates, Vec out, void* context) {
      auto& self = *static_cast<ImplicitStep*>(context);
      return self.guarded([&] { self.residual(offset, omegas, rates, out); });
    };
    check(TSSetIFunction(ts_, nullptr, residual, this));
    // Without an explicit part, PETSc from 3.20 on first solves for the slope, which `solve` would
    // take for ω.
    const auto no_explicit_part = [](TS, PetscReal, Vec, Vec out, void*) { return VecSet(out, 0); };
    check(TSSetRHSFunction(ts_, nullptr, no_explicit_part, nullptr));
    check(TSSetPostStage(ts_, [](TS ts, PetscReal, PetscInt stage, Vec*) {
      ImplicitStep* self = nullptr;
      (void)TSGetApplicationContext(ts, &self);
      return self->guarded([&] { self->after_stage(stage); });
    }));
    set_up_newton();
  }

  int error_order() const override { return 4; }
  /// Simpson's rule, on the stages 0, 1 and 5.
  std::vector<std::pair<double, double>> quadrature() const override {
    return {{0, 1.0 / 6}, {0.5, 4.0 / 6}, {1, 1.0 / 6}};
  }
  Detail detail() const override { return Detail::jacobian; }

 private:
  void set_up_newton() {
    SNES snes = nullptr;
    check(TSGetSNES(ts_, &snes));
    check(SNESSetType(snes, SNESSHELL));
    check(SNESShellSetContext(snes, this));
    check(SNESShellSetSolve(snes, [](SNES solver, Vec omegas) {
      ImplicitStep* self = nullptr;
      (void)SNESShellGetContext(solver, reinterpret_cast<void**>(&self));
      return self->guarded([&] {
        const bool solved = self->solve(solver, omegas);
        check(SNESSetConvergedReason(solver,
                                     solved ? SNES_CONVERGED_FNORM_ABS : SNES_DIVERGED_MAX_IT));
      });
    }));

    check(VecDuplicate(solution_, residual_.out()));
    check(VecDuplicate(solution_, update_.out()));
    PetscInt size = 0;
    check(VecGetLocalSize(solution_, &size));
    const MPI_Comm ranks = dynamics_.ranks().handle();
    check(
        MatCreateShell(ranks, size, size, PETSC_DETERMINE, PETSC_DETERMINE, this, jacobian_.out()));
    PetscErrorCode (*product)(Mat, Vec, Vec) = [](Mat matrix, Vec in, Vec out) {
      ImplicitStep* self = nullptr;
      (void)MatShellGetContext(matrix, &self);
      return self->guarded([&] { self->multiply(in, out); });
    };
    check(MatShellSetOperation(jacobian_, MATOP_MULT, reinterpret_cast<void (*)()>(product)));
    check(KSPCreate(ranks, krylov_.out()));
    check(KSPSetType(krylov_, KSPGMRES));
    check(KSPSetOperators(krylov_, jacobian_, jacobian_));
    PC preconditioner = nullptr;
    check(KSPGetPC(krylov_, &preconditioner));
    check(PCSetType(preconditioner, PCNONE));
  }

  double eta() const { return diagonal_weight * (end_ - time_); }

  /// dω/dt − v. The first stage is explicit, and is the last one of the step before.
  void residual(double offset, Vec omegas, Vec rates, Vec out) {
    const bool first = calls_++ == 0;
    if (!first) evaluate(offset, omegas, Detail::jacobian);
    store_velocities(first ? *from_ : *to_, out);
    check(VecAYPX(out, -1, rates));
  }

  void after_stage(PetscInt stage) {
    if (stage == 0) compression_.add(1.0 / 6, *from_);
    if (stage == 1) compression_.add(4.0 / 6, *to_);
    if (stage == 5) compression_.add(1.0 / 6, *to_);
  }

  /// Sets κ, and the share 1 / (1 + κ ∂θ/∂ω) of a change of s that goes to ω. A point on a cusp may
  /// also be held there by the other points, once it is as steep as all of them together.
  void linearise() {
    const ErrorNorm::Sizes& sizes = norm_.sizes();
    const double least =
        dynamics_.cusped() && sizes[1] > 0
            ? sizes[0] / sizes[1] / static_cast<double>(dynamics_.resolution().set_size)
            : 0;
    kappas_.clear();
    shares_.clear();
    for (PointSet& set : *to_) {
      for (double& entry : set.metric.diagonal.coordinates) entry = std::min(entry, 1e150);
      const std::vector<double>& metric = dynamics_.metric(set).diagonal.coordinates;
      const std::vector<double>& curvatures = set.curvatures.coordinates;
      for (std::size_t e = 0; e < curvatures.size(); ++e) {
        kappas_.push_back(least + (curvatures[e] > 0 ? eta() * curvatures[e] : 0));
        const double slope = metric[dynamics_.constant_metric() ? e / set.masses.size() : e];
        shares_.push_back(1 / (1 + kappas_.back() * slope));
      }
    }
  }

  /// Sets `in_omega_` and `in_theta_` to the changes that go with one of s.
  void split(std::span<const double> change) {
    in_omega_.resize(change.size());
    in_theta_.clear();
    for (std::size_t e = 0; e < change.size(); ++e) in_omega_[e] = shares_[e] * change[e];
    for (const PointSet& set : *to_) {
      Points part = set.omegas;
      std::copy_n(in_omega_.data() + in_theta_.size(), part.coordinates.size(),
                  part.coordinates.data());
      part = dynamics_.metric_times(set, part);
      in_theta_.insert(in_theta_.end(), part.coordinates.begin(), part.coordinates.end());
    }
  }

  /// Damping the stiff parts of an error in this way is the filter of Hairer and Wanner (1996),
  /// IV.8.
  double measure(std::span<const double> difference) override {
    split(difference);
    return norm_(*from_, *to_, in_omega_, in_theta_);
  }

  void multiply(Vec in, Vec out) {
    split(Entries<const double>(in).all());
    std::array<double, 2> largest{};  // of the change, and of θ
    for (const double entry : in_theta_) largest[0] = std::max(largest[0], std::abs(entry));
    for (const PointSet& set : *to_) {
      for (const double entry : set.thetas.coordinates)
        largest[1] = std::max(largest[1], std::abs(entry));
    }
    dynamics_.ranks().max(largest);
    // A velocity through a lattice has about seven digits.
    const double share = std::ranges::any_of(*to_, &PointSet::interpolated) ? 1e-3 : 1e-7;
    const double by = largest[0] > 0 ? share * (largest[1] > 0 ? largest[1] : 1) / largest[0] : 1;
    const Entries<double> products(out);
    for (std::size_t r = 0; r < to_->size(); ++r) {
      const PointSet& set = (*to_)[r];
      Points moved = set.thetas;
      const std::size_t size = moved.coordinates.size();
      for (std::size_t e = 0; e < size; ++e) moved.coordinates[e] += by * in_theta_[r * size + e];
      moved = dynamics_.nearby_velocity(stage_time_, static_cast<int>(r), set, std::move(moved));
      for (std::size_t e = 0; e < size; ++e) {
        products.all()[r * size + e] =
            in_omega_[r * size + e] -
            eta() / by * (moved.coordinates[e] - set.velocities.coordinates[e]);
      }
    }
    ++attempt_.evaluations;
    ++attempt_.linear_iterations;
  }

  /// Takes a change from s, which has been split.
  void subtract(std::span<const double> change, std::span<double> omegas) const {
    const Model& model = dynamics_.problem().model();
    std::vector<double> exponents;
    for (const PotentialPart& part : parts_of(*model.potential, model.parameters))
      exponents.insert(exponents.end(), part.size, exponent_at_zero(*part.potential));
    std::size_t e = 0;
    for (const PointSet& set : *to_) {
      for (const double theta : set.thetas.coordinates) {
        double& omega = omegas[e];
        const double exponent = exponents[e / set.masses.size() % exponents.size()];
        if (exponent >= 1 || std::abs(in_omega_[e]) < 1e-3 * std::abs(omega) || kappas_[e] == 0) {
          omega -= in_omega_[e];
        } else {
          const double height = std::abs(theta) / std::pow(std::abs(omega), exponent);
          omega = on_cusp(omega + kappas_[e] * theta - change[e], kappas_[e],
                          std::isnormal(height)
                              ? height
                              : norm_.sizes()[1] / std::pow(norm_.sizes()[0], exponent),
                          exponent);
        }
        ++e;
      }
    }
  }

  /// Newton's method. It ends on an evaluation, so that `to_` is the stage.
  bool solve(SNES snes, Vec omegas) {
    // Where points slide along kinks the equation has no solution, but only a least residual.
    const double enough = dynamics_.kinked() ? 0.5 : 0.1;
    bool converged = false;
    double previous = HUGE_VAL;
    for (int iteration = 0; iteration <= most_newton_iterations; ++iteration) {
      check_with_callbacks(SNESComputeFunction(snes, omegas, residual_));
      if (dynamics_.ranks().any(!finite_)) return false;
      check(VecScale(residual_, eta()));
      if (calls_ == 2) norm_.find_scales(*from_, *from_);
      linearise();
      const double left = measure(Entries<const double>(residual_).all());
      if (converged || (iteration > 0 && left < enough)) return true;
      if (!std::isfinite(left)) return false;

      check(KSPSetTolerances(krylov_, std::clamp(0.3 * enough / left, 1e-3, 0.1), 0, 1e10,
                             most_linear_iterations));
      check_with_callbacks(KSPSolve(krylov_, residual_, update_));
      KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
      check(KSPGetConvergedReason(krylov_, &reason));
      const Entries<const double> update(update_);
      const double change = measure(update.all());
      if (!std::isfinite(change) || (iteration > 2 && change > 0.9 * previous)) return false;
      previous = change;
      converged = reason > 0 && change < enough;
      subtract(update.all(), Entries<double>(omegas).all());
    }
    return false;
  }

  Owned<Vec, VecDestroy> residual_;
  Owned<Vec, VecDestroy> update_;
  Owned<Mat, MatDestroy> jacobian_;
  Owned<KSP, KSPDestroy> krylov_;
  std::vector<double> kappas_;
  std::vector<double> shares_;
  std::vector<double> in_omega_;
  std::vector<double> in_theta_;
};

}  // namespace

std::unique_ptr<TimeStep> implicit_step(Dynamics& dynamics, ErrorNorm& norm) {
  return std::make_unique<ImplicitStep>(dynamics, norm);
}

}  // namespace mirrorflow
