// A stage solves ω − η v(θ(ω)) = known, whose Jacobian is I + η ∇²E H⁻¹ for the energy E. That is a
// block for each point plus a low rank, so GMRES needs only products, which differences of v give.
//
// The unknown of the linear solve is s = ω + κθ, with κ = η ∂²Φ/∂θᵢ² for each coordinate. That is
// Jacobi's preconditioner. It also straightens a cusp: θ and ω are both Lipschitz functions of s,
// so Newton's method in s converges where that in ω would diverge, as it does for a cube root.
#include <petscksp.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "backend/array_sums.hpp"
#include "core/dense.hpp"
#include "core/petsc_entries.hpp"
#include "model/outer_potential.hpp"
#include "model/vector_math.hpp"
#include "points/characteristics/compression.hpp"
#include "points/characteristics/time_step.hpp"

namespace mirrorflow {
namespace {

// ARK4(3)6L[2]SA of Kennedy and Carpenter (2003). The first stage is explicit, and the last is the
// step's end.
constexpr int stages = 6;
constexpr double diagonal_weight = 0.25;
constexpr double fractions[stages]{0, 0.5, 0.332, 0.62, 0.85, 1};
constexpr double tableau[stages][stages]{
    {},
    {0.25, 0.25},
    {8611.0 / 62500, -1743.0 / 31250, 0.25},
    {5012029.0 / 34652500, -654441.0 / 2922500, 174375.0 / 388108, 0.25},
    {15267082809.0 / 155376265600, -71443401.0 / 120774400, 730878875.0 / 902184768,
     2285395.0 / 8070912, 0.25},
    {82889.0 / 524892, 0, 15625.0 / 83664, 69875.0 / 102672, -2260.0 / 8211, 0.25}};
constexpr double embedded[stages]{4586570599.0 / 29645900160, 0,
                                  178811875.0 / 945068544,    814220225.0 / 1159782912,
                                  -3700637.0 / 11593932,      61727.0 / 225920};

constexpr int most_newton_iterations = 10;
constexpr int most_linear_iterations = 60;

using Numbers = std::vector<double>;

/// Replaces each s by the ω at which ω + κθ = s, where θ = height · sign(ω) |ω|^`exponent` and the
/// exponent is below 1. `steepness` is κ times the height. In u = |ω|^exponent the equation is
/// convex, so Newton's method falls to the root from above.
void solve_on_cusp(Numbers& s, const Numbers& steepness, double exponent) {
  const std::size_t count = s.size();
  Numbers u(count);
  Numbers ratios(count);  // of |ω| to u
  signed_power_many(count, s.data(), 1, exponent, 1, u.data());
  for (std::size_t k = 0; k < count; ++k)
    u[k] = std::min(std::abs(u[k]), std::abs(s[k]) / steepness[k]);
  for (int iteration = 0, falling = 1; iteration < 30 && falling > 0; ++iteration) {
    signed_power_many(count, u.data(), 1, 1 / exponent - 1, 1, ratios.data());
    falling = 0;
    for (std::size_t k = 0; k < count; ++k) {
      const double fall = (u[k] * (ratios[k] + steepness[k]) - std::abs(s[k])) /
                          (ratios[k] / exponent + steepness[k]);
      falling += fall > 1e-8 * u[k] ? 1 : 0;
      u[k] -= fall;
    }
  }
  signed_power_many(count, u.data(), 1, 1 / exponent, 1, u.data());
  for (std::size_t k = 0; k < count; ++k) s[k] = std::copysign(u[k], s[k]);
}

/// The sets one after the other, each as its `Points` are.
void gather(const PointSets& sets, Points PointSet::*part, Numbers& all) {
  all.clear();
  for (const PointSet& set : sets)
    all.insert(all.end(), (set.*part).coordinates.begin(), (set.*part).coordinates.end());
}

class ImplicitStep final : public TimeStep {
 public:
  ImplicitStep(Dynamics& dynamics, ErrorNorm& norm)
      : dynamics_(dynamics), norm_(norm), compression_(dynamics) {}

  int error_order() const override { return 4; }
  /// Simpson's rule, on the stages 0, 1 and 5.
  std::vector<std::pair<double, double>> quadrature() const override {
    return {{0, 1.0 / 6}, {0.5, 4.0 / 6}, {1, 1.0 / 6}};
  }
  Detail detail() const override { return Detail::jacobian; }

  Attempt take(const PointSets& from, double time, double end, PointSets& to) override {
    from_ = &from;
    to_ = &to;
    attempt_ = {HUGE_VAL};
    eta_ = diagonal_weight * (end - time);
    trusted_ = 0;
    gather(from, &PointSet::omegas, omegas_[0]);
    gather(from, &PointSet::thetas, thetas_[0]);
    gather(from, &PointSet::velocities, slopes_[0]);
    if (residual_ == nullptr) set_up_gmres(omegas_[0].size());
    compression_.clear();
    compression_.add(1.0 / 6, from);
    known_.resize(omegas_[0].size());
    for (int i = 1; i < stages; ++i) {
      stage_time_ = i + 1 == stages ? end : time + fractions[i] * (end - time);
      std::vector<ScaledArray> terms;
      terms.reserve(stages);
      for (int j = 0; j < i; ++j)
        terms.push_back({(end - time) * tableau[i][j], slopes_[j].data()});
      terms.push_back({1, omegas_[0].data()});
      combine_arrays(terms, known_);
      guess(i);
      const bool measured = i == 1 || i + 1 == stages;
      if (!solve(omegas_[i], measured)) return attempt_;
      if (measured) compression_.add(i == 1 ? 4.0 / 6 : 1.0 / 6, to);
      if (dynamics_.cusped()) gather(to, &PointSet::thetas, thetas_[i]);
      slopes_[i].resize(known_.size());
      for (std::size_t e = 0; e < known_.size(); ++e)
        slopes_[i][e] = (omegas_[i][e] - known_[e]) / eta_;
    }
    std::vector<ScaledArray> terms;
    terms.reserve(stages);
    for (int j = 0; j < stages; ++j)
      terms.push_back({(end - time) * (embedded[j] - tableau[stages - 1][j]), slopes_[j].data()});
    combine_arrays(terms, known_);
    norm_.find_scales(from, to);
    // At a cusp both methods of the pair lose their order, and their difference understates the
    // error.
    attempt_.error = measure(known_) * (dynamics_.cusped() && !dynamics_.kinked() ? 5 : 1);
    compression_.finish(from, end - time, to);
    return attempt_;
  }

 private:
  void set_up_gmres(std::size_t entries) {
    const MPI_Comm ranks = dynamics_.ranks().handle();
    const auto size = static_cast<PetscInt>(entries);
    check(VecCreateMPI(ranks, size, PETSC_DETERMINE, residual_.out()));
    check(VecDuplicate(residual_, update_.out()));
    check(
        MatCreateShell(ranks, size, size, PETSC_DETERMINE, PETSC_DETERMINE, this, jacobian_.out()));
    // An exception cannot pass through PETSc, and waits until it has returned.
    PetscErrorCode (*product)(Mat, Vec, Vec) = [](Mat matrix, Vec in, Vec out) -> PetscErrorCode {
      ImplicitStep* self = nullptr;
      (void)MatShellGetContext(matrix, &self);
      try {
        self->multiply(in, out);
        return PetscErrorCode{};
      } catch (...) {
        self->failure_ = std::current_exception();
        return PETSC_ERR_USER;
      }
    };
    check(MatShellSetOperation(jacobian_, MATOP_MULT, reinterpret_cast<void (*)()>(product)));
    check(KSPCreate(ranks, krylov_.out()));
    check(KSPSetType(krylov_, KSPGMRES));
    check(KSPSetOperators(krylov_, jacobian_, jacobian_));
    PC preconditioner = nullptr;
    check(KSPGetPC(krylov_, &preconditioner));
    check(PCSetType(preconditioner, PCNONE));
  }

  /// Stage i by the polynomial through the last three, which at a cusp is taken in s.
  void guess(int i) {
    omegas_[i] = omegas_[i - 1];
    if (i == 1) return;
    std::vector<ScaledArray> terms;
    const int first = std::max(i - 3, 0);
    for (int j = first; j < i; ++j) {
      double weight = 1;
      for (int k = first; k < i; ++k)
        weight *= k == j ? 1 : (fractions[i] - fractions[k]) / (fractions[j] - fractions[k]);
      terms.push_back({weight, omegas_[j].data()});
    }
    Numbers change(known_.size());
    combine_arrays(terms, dynamics_.cusped() ? change : omegas_[i]);
    if (!dynamics_.cusped()) return;
    Numbers thetas(change.size());
    for (int j = first; j < i; ++j) terms[j - first].entries = thetas_[j].data();
    combine_arrays(terms, thetas);
    for (std::size_t e = 0; e < change.size(); ++e)
      change[e] = omegas_[i][e] - change[e] + kappas_[e] * (thetas_[i - 1][e] - thetas[e]);
    split(change);
    subtract(change, omegas_[i]);
  }

  /// Evaluates `to_` there, and sets the residual ω − ηv − known.
  void evaluate(const Numbers& omegas, Detail detail) {
    const Entries<double> residual(residual_);
    for (std::size_t r = 0, first = 0; r < to_->size(); ++r) {
      PointSet& set = (*to_)[r];
      std::copy_n(omegas.data() + first, set.omegas.coordinates.size(),
                  set.omegas.coordinates.data());
      evaluate_stage(dynamics_, stage_time_, static_cast<int>(r), set, detail);
      const Numbers& velocities = set.velocities.coordinates;
      combine_arrays(
          {{{1, omegas.data() + first}, {-1, known_.data() + first}, {-eta_, velocities.data()}}},
          residual.all().subspan(first, velocities.size()));
      first += velocities.size();
    }
    ++attempt_.evaluations;
  }

  /// Sets κ, and the share 1 / (1 + κ ∂θ/∂ω) of a change of s that goes to ω. A point on a cusp may
  /// also be held there by the other points, once it is as steep as all of them together.
  void linearise() {
    const ErrorNorm::Sizes& sizes = norm_.sizes();
    const double least =
        dynamics_.cusped() && sizes[1] > 0
            ? sizes[0] / sizes[1] / static_cast<double>(dynamics_.resolution().set_size)
            : 0;
    kappas_.resize(known_.size());
    shares_.resize(known_.size());
    std::size_t e = 0;
    for (PointSet& set : *to_) {
      for (double& entry : set.metric.diagonal.coordinates) entry = std::min(entry, 1e150);
      const std::size_t stride = dynamics_.constant_metric() ? 0 : 1;
      for (int d = 0; d < set.curvatures.dimension(); ++d) {
        const double* slopes = dynamics_.metric(set).diagonal.axis(d);
        const double* curvatures = set.curvatures.axis(d);
        for (std::size_t k = 0; k < set.masses.size(); ++k, ++e) {
          kappas_[e] = least + std::max(0.0, eta_ * curvatures[k]);
          shares_[e] = 1 / (1 + kappas_[e] * slopes[stride * k]);
        }
      }
    }
  }

  /// Sets `in_omega_` and `in_theta_` to the changes that go with one of s.
  void split(std::span<const double> change) {
    in_omega_.resize(change.size());
    in_theta_.resize(to_->size());
    for (std::size_t r = 0, first = 0; r < to_->size(); ++r) {
      const PointSet& set = (*to_)[r];
      Points& part = in_theta_[r];
      if (part.coordinates.empty()) part = set.omegas;
      for (std::size_t e = 0; e < part.coordinates.size(); ++e)
        part.coordinates[e] = in_omega_[first + e] = shares_[first + e] * change[first + e];
      part = dynamics_.metric_times(set, part);
      first += part.coordinates.size();
    }
  }

  /// Damping the stiff parts of an error in this way is the filter of Hairer and Wanner (1996),
  /// IV.8.
  double measure(std::span<const double> difference) {
    split(difference);
    ErrorNorm::Errors in_omega;
    ErrorNorm::Errors in_theta;
    for (const Points& part : in_theta_) {
      const std::size_t size = part.coordinates.size();
      in_omega.emplace_back(in_omega_.data() + in_theta.size() * size, size);
      in_theta.emplace_back(part.coordinates);
    }
    return norm_.measure(*from_, in_omega, in_theta);
  }

  void multiply(Vec in, Vec out) {
    split(Entries<const double>(in).all());
    std::array<double, 2> largest{};  // of the change, and of θ
    for (std::size_t r = 0; r < to_->size(); ++r) {
      const std::size_t size = in_theta_[r].coordinates.size();
      largest[0] = std::max(largest[0], largest_size(size, in_theta_[r].coordinates.data()));
      largest[1] = std::max(largest[1], largest_size(size, (*to_)[r].thetas.coordinates.data()));
    }
    dynamics_.ranks().max(largest);
    // A velocity through a lattice or in single precision has about seven digits.
    const auto rounded = [](const PointSet& set) { return set.interpolated || set.single; };
    const double share = std::ranges::any_of(*to_, rounded) ? 1e-3 : 1e-7;
    const double by = largest[0] > 0 ? share * (largest[1] > 0 ? largest[1] : 1) / largest[0] : 1;
    const Entries<double> products(out);
    for (std::size_t r = 0; r < to_->size(); ++r) {
      const PointSet& set = (*to_)[r];
      Points moved = std::move(in_theta_[r]);
      const std::size_t size = moved.coordinates.size();
      combine_arrays({{{by, moved.coordinates.data()}, {1, set.thetas.coordinates.data()}}},
                     moved.coordinates);
      moved = dynamics_.nearby_velocity(stage_time_, static_cast<int>(r), set, std::move(moved));
      const double factor = eta_ / by;
      for (std::size_t e = 0; e < size; ++e) {
        products.all()[r * size + e] =
            in_omega_[r * size + e] -
            factor * (moved.coordinates[e] - set.velocities.coordinates[e]);
      }
      in_theta_[r] = std::move(moved);
    }
    ++attempt_.evaluations;
    ++attempt_.linear_iterations;
  }

  /// Takes a change from s, which has been split. One that is not small beside ω follows a cusp.
  void subtract(std::span<const double> change, Numbers& omegas) const {
    const Model& model = dynamics_.problem().model();
    const double small = std::min(std::sqrt(norm_.tolerance()), 0.03);
    for (std::size_t r = 0; r < to_->size(); ++r) {
      const Points& thetas = (*to_)[r].thetas;
      for (const PotentialPart& part : parts_of(*model.potential, model.parameters)) {
        const double exponent = exponent_at_zero(*part.potential);
        const std::size_t first = r * thetas.coordinates.size();
        std::vector<std::size_t> places;
        Numbers sizes;
        for (std::size_t e = first + part.first * thetas.size(),
                         end = e + part.size * thetas.size();
             e < end; ++e) {
          if (exponent >= 1 || std::abs(in_omega_[e]) < small * std::abs(omegas[e]) ||
              kappas_[e] == 0) {
            omegas[e] -= in_omega_[e];
          } else {
            places.push_back(e);
            sizes.push_back(omegas[e]);
          }
        }
        if (places.empty()) continue;
        signed_power_many(sizes.size(), sizes.data(), 1, exponent, 1, sizes.data());
        const double usual = norm_.sizes()[1] / std::pow(norm_.sizes()[0], exponent);
        Numbers s(places.size());
        for (std::size_t j = 0; j < places.size(); ++j) {
          const std::size_t e = places[j];
          const double theta = thetas.coordinates[e - first];
          const double height = std::abs(theta / sizes[j]);
          s[j] = omegas[e] + kappas_[e] * theta - change[e];
          sizes[j] = kappas_[e] * (std::isnormal(height) ? height : usual);
        }
        solve_on_cusp(s, sizes, exponent);
        for (std::size_t j = 0; j < places.size(); ++j) omegas[places[j]] = s[j];
      }
    }
  }

  /// Newton's method from a guess. If the stage is `measured`, it ends on an evaluation with the
  /// curvature. Otherwise a smooth flow's last correction may go unchecked.
  bool solve(Numbers& omegas, bool measured) {
    // Where points slide along kinks the equation has no solution, but only a least residual. Of
    // many points at cusps, most of it is in the θ of those at rest, where it does not add up.
    const bool resting = dynamics_.cusped() && dynamics_.resolution().set_size > 1;
    // Sets that repeat a run's steps at twice its tolerance solve them as closely as it did.
    const double closer = std::clamp(time_tolerance(dynamics_) / norm_.tolerance(), 0.5, 1.0);
    const double enough = dynamics_.kinked() ? 0.5 : closer * (resting ? 0.2 : 0.1);
    bool converged = false;
    double previous = HUGE_VAL;
    for (int iteration = 0; iteration <= most_newton_iterations; ++iteration) {
      const bool curved = trusted_ == 0 || iteration > 0;
      evaluate(omegas, curved ? Detail::jacobian : Detail::metric);
      if (trusted_ == 0) norm_.find_scales(*from_, *to_);
      linearise();
      const double left = measure(Entries<const double>(residual_).all());
      if (!std::isfinite(left)) return false;
      if (iteration > 0) trusted_ = std::max(trusted_, previous * std::min(enough / left, 1.0));
      if (converged || (iteration > 0 && left < enough)) return true;

      // Across kinks and cusps the linear model is itself good only to some percent.
      const double least = dynamics_.smooth() ? 1e-3 : 0.1;
      check(KSPSetTolerances(krylov_, std::clamp(0.5 * enough / left, least, 0.3), 0, 1e10,
                             most_linear_iterations));
      const PetscErrorCode code = KSPSolve(krylov_, residual_, update_);
      if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
      check(code);
      KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
      check(KSPGetConvergedReason(krylov_, &reason));
      const Entries<const double> update(update_);
      const double change = measure(update.all());
      if (!std::isfinite(change) || (iteration > 2 && change > 0.9 * previous)) return false;
      previous = change;
      converged = reason > 0 && change < enough;
      subtract(update.all(), omegas);
      // The norm of a flow that is not smooth would overlook a few points that are far off.
      if (measured || !dynamics_.smooth() || reason <= 0 || change > std::max(enough, trusted_))
        continue;
      return true;
    }
    return false;
  }

  Dynamics& dynamics_;
  ErrorNorm& norm_;
  Compression compression_;
  Owned<Vec, VecDestroy> residual_;
  Owned<Vec, VecDestroy> update_;
  Owned<Mat, MatDestroy> jacobian_;
  Owned<KSP, KSPDestroy> krylov_;
  std::exception_ptr failure_;

  // Of the step that is being taken.
  const PointSets* from_ = nullptr;
  PointSets* to_ = nullptr;
  Attempt attempt_;
  double eta_ = 0;
  double trusted_ = 0;  // the largest correction that has been seen to solve a stage
  std::array<Numbers, stages> omegas_;
  std::array<Numbers, stages> thetas_;  // at cusps
  std::array<Numbers, stages> slopes_;

  // Of a stage.
  double stage_time_ = 0;
  Numbers known_;
  Numbers kappas_;
  Numbers shares_;
  Numbers in_omega_;
  std::vector<Points> in_theta_;
};

}  // namespace

std::unique_ptr<TimeStep> implicit_step(Dynamics& dynamics, ErrorNorm& norm) {
  return std::make_unique<ImplicitStep>(dynamics, norm);
}

}  // namespace mirrorflow
