// A stage solves ω − η v(θ(ω)) = known, whose Jacobian is I + η ∇²E H⁻¹ for the energy E. That is a
// block for each point plus a low rank, so GMRES needs only products, which differences of v give.
//
// The unknown of the linear solve is s = ω + κθ, with κ = η ∂²Φ/∂θᵢ² for each coordinate. That is
// Jacobi's preconditioner. It also straightens a cusp: θ and ω are both Lipschitz functions of s,
// so Newton's method in s converges where that in ω would diverge, as it does for a cube root.
#include <algorithm>
#include <cmath>
#include <utility>

#include "backend/backend_passes.hpp"
#include "core/array_passes.hpp"
#include "core/array_sums.hpp"
#include "core/lagrange.hpp"
#include "model/outer_potential.hpp"
#include "points/characteristics/compression.hpp"
#include "points/characteristics/gmres.hpp"
#include "points/characteristics/step_passes.hpp"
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

/// The sets one after the other, each as its `Points` are.
void gather(const PointSets& sets, Points PointSet::*part, DeviceArray& all) {
  const DeviceArray& first = (sets[0].*part).coordinates;
  if (all.empty()) all = DeviceArray::blank(sets.size() * first.size(), first.device());
  for (std::size_t r = 0; r < sets.size(); ++r)
    all.put((sets[r].*part).coordinates, r * first.size());
}

class ImplicitStep final : public TimeStep {
 public:
  ImplicitStep(Dynamics& dynamics, ErrorNorm& norm)
      : dynamics_(dynamics), norm_(norm), compression_(dynamics), gmres_(dynamics.ranks()) {}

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
    if (dynamics_.cusped() && dynamics_.resolution().set_size == 1)
      most_coupling_ = eta_ * stiffness(time);
    gather(from, &PointSet::omegas, omegas_[0]);
    gather(from, &PointSet::thetas, thetas_[0]);
    gather(from, &PointSet::velocities, slopes_[0]);
    each_ = from[0].omegas.coordinates.size();
    for (DeviceArray* room : {&known_, &residual_, &kappas_, &shares_, &in_omega_})
      make_room(*room);
    compression_.clear();
    compression_.add(1.0 / 6, from);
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
      make_room(slopes_[i]);
      combine_arrays({{{1, omegas_[i].data()}, {-1, known_.data()}}}, slopes_[i]);
      for_all<passes::divide>(entries_of(known_), eta_, slopes_[i]);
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
  void make_room(DeviceArray& array) const {
    if (array.empty()) array = DeviceArray::blank(omegas_[0].size(), omegas_[0].device());
  }
  /// Combines into one set's part of an array.
  void combine(std::span<const ScaledArray> terms, DeviceArray& all, std::size_t r) const {
    combine_arrays(terms, {all.data() + r * each_, each_}, all.device());
  }

  /// The change of v as the θ of the set with that index move `by` times a direction.
  Points velocity_change(double time, std::size_t r, const PointSet& set, double by,
                         Points direction) {
    combine_arrays({{{by, direction.coordinates.data()}, {1, set.thetas.coordinates.data()}}},
                   direction.coordinates);
    Points change = dynamics_.nearby_velocity(time, static_cast<int>(r), set, std::move(direction));
    add_multiple(-1, set.velocities, change);
    return change;
  }

  /// The change of v over that of θ as the points shrink a little, or NaN at the origin.
  double stiffness(double time) {
    constexpr double share = 1e-3;
    std::array<double, 2> largest{};
    for (std::size_t r = 0; r < from_->size(); ++r) {
      const PointSet& set = (*from_)[r];
      const Points change = velocity_change(time, r, set, -share, set.thetas);
      largest[0] = std::max(largest[0], largest_size(change.coordinates));
      largest[1] = std::max(largest[1], largest_size(set.thetas.coordinates));
    }
    dynamics_.ranks().max(largest);
    ++attempt_.evaluations;
    return largest[0] / (share * largest[1]);
  }

  /// Stage i by the polynomial through the last three, which at a cusp is taken in s.
  void guess(int i) {
    omegas_[i] = omegas_[i - 1];
    if (i == 1) return;
    std::vector<ScaledArray> terms;
    const int first = std::max(i - 3, 0);
    for (const double weight : lagrange_weights({fractions + first, fractions + i}, fractions[i]))
      terms.push_back({weight, omegas_[first + terms.size()].data()});
    if (!dynamics_.cusped()) return combine_arrays(terms, omegas_[i]);
    const auto change_from = [&](const std::array<DeviceArray, stages>& all) {
      for (int j = first; j < i; ++j) terms[j - first].entries = all[j].data();
      DeviceArray change;
      make_room(change);
      combine_arrays(terms, change);
      combine_arrays({{{1, all[i - 1].data()}, {-1, change.data()}}}, change);
      return change;
    };
    DeviceArray change = change_from(omegas_);
    for_all<passes::add_products>(entries_of(change), 1,
                                  passes::Coefficients{kappas_.data(), false}, change_from(thetas_),
                                  change);
    split(change);
    subtract(change, omegas_[i]);
  }

  /// Evaluates `to_` there, and sets the residual ω − ηv − known.
  void evaluate(const DeviceArray& omegas, Detail detail) {
    for (std::size_t r = 0; r < to_->size(); ++r) {
      PointSet& set = (*to_)[r];
      const double* own = omegas.data() + r * each_;
      set.omegas.coordinates.put({own, each_});
      evaluate_stage(dynamics_, stage_time_, static_cast<int>(r), set, detail);
      combine({{{1, own}, {-1, known_.data() + r * each_}, {-eta_, set.velocities.axis(0)}}},
              residual_, r);
    }
    ++attempt_.evaluations;
  }

  /// Sets κ, and the share 1 / (1 + κ ∂θ/∂ω) of a change of s that goes to ω. A point on a cusp may
  /// also be held there by the other points, once it is as steep as all of them together. A
  /// single point is held only by its own effect on v. A larger κ than that would filter out the
  /// errors of its small coordinates, which no mean over points makes up for.
  void linearise() {
    const ErrorNorm::Sizes& sizes = norm_.sizes();
    const double least =
        dynamics_.cusped() && sizes[1] > 0
            ? std::fmin(sizes[0] / sizes[1] / static_cast<double>(dynamics_.resolution().set_size),
                        most_coupling_)
            : 0;
    for (std::size_t r = 0; r < to_->size(); ++r) {
      PointSet& set = (*to_)[r];
      for_all<passes::cap>(entries_of(set.metric.diagonal), 1e150, set.metric.diagonal);
      for_all<passes::linearise>(axes_of(set.omegas), least, eta_, set.curvatures,
                                 dynamics_.metric_diagonal(set), kappas_.data() + r * each_,
                                 shares_.data() + r * each_);
    }
  }

  /// Sets `in_omega_` and `in_theta_` to the changes that go with one of s.
  void split(const DeviceArray& change) {
    for_all<passes::multiply>(entries_of(change), shares_, change, in_omega_);
    in_theta_.resize(to_->size());
    for (std::size_t r = 0; r < to_->size(); ++r) {
      const PointSet& set = (*to_)[r];
      in_theta_[r].make_like(set.omegas);
      in_theta_[r].coordinates.put({in_omega_.data() + r * each_, each_});
      in_theta_[r] = dynamics_.metric_times(set, in_theta_[r]);
    }
  }

  /// Damping the stiff parts of an error in this way is the filter of Hairer and Wanner (1996),
  /// IV.8.
  double measure(const DeviceArray& difference) {
    split(difference);
    ErrorNorm::Errors in_omega;
    ErrorNorm::Errors in_theta;
    for (const Points& part : in_theta_) {
      in_omega.push_back(in_omega_.data() + in_theta.size() * each_);
      in_theta.push_back(part.axis(0));
    }
    return norm_.measure(*from_, in_omega, in_theta);
  }

  void multiply(const DeviceArray& change, DeviceArray& products) {
    split(change);
    std::array<double, 2> largest{};  // of the change, and of θ
    for (std::size_t r = 0; r < to_->size(); ++r) {
      largest[0] = std::max(largest[0], largest_size(in_theta_[r].coordinates));
      largest[1] = std::max(largest[1], largest_size((*to_)[r].thetas.coordinates));
    }
    dynamics_.ranks().max(largest);
    // A velocity through a lattice or in single precision has about seven digits.
    const auto rounded = [](const PointSet& set) { return set.interpolated || set.single; };
    const double share = std::ranges::any_of(*to_, rounded) ? 1e-3 : 1e-7;
    const double by = largest[0] > 0 ? share * (largest[1] > 0 ? largest[1] : 1) / largest[0] : 1;
    for (std::size_t r = 0; r < to_->size(); ++r) {
      Points moved = velocity_change(stage_time_, r, (*to_)[r], by, std::move(in_theta_[r]));
      combine({{{1, in_omega_.data() + r * each_}, {-eta_ / by, moved.axis(0)}}}, products, r);
      in_theta_[r] = std::move(moved);
    }
    ++attempt_.evaluations;
    ++attempt_.linear_iterations;
  }

  /// Takes a change from s, which has been split. One that is not small beside ω follows a cusp.
  void subtract(const DeviceArray& change, DeviceArray& omegas) const {
    const Model& model = dynamics_.problem().model();
    for (const PotentialPart& part : parts_of(*model.potential, model.parameters)) {
      const double exponent = exponent_at_zero(*part.potential);
      // Rounding must not hide a whole number, whose powers are quick.
      const passes::Cusp cusp{std::round(0x1p40 * (1 / exponent - 1)) / 0x1p40, norm_.sizes()[0],
                              norm_.sizes()[1], std::min(std::sqrt(norm_.tolerance()), 0.03)};
      for (std::size_t r = 0; r < to_->size(); ++r) {
        const Points& thetas = (*to_)[r].thetas;
        const std::size_t first = r * each_ + part.first * thetas.size();
        const std::span own(omegas.data() + first, part.size * thetas.size());
        if (exponent >= 1) {
          combine_arrays({{{1, own.data()}, {-1, in_omega_.data() + first}}}, own, omegas.device());
          continue;
        }
        for_all<passes::subtract_on_cusp>({omegas.device(), own.size()}, cusp,
                                          change.data() + first, in_omega_.data() + first,
                                          kappas_.data() + first, thetas.axis(part.first), own);
      }
    }
  }

  /// Newton's method from a guess. If the stage is `measured`, it ends on an evaluation with the
  /// curvature. Otherwise a smooth flow's last correction may go unchecked.
  bool solve(DeviceArray& omegas, bool measured) {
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
      const double left = measure(residual_);
      if (!std::isfinite(left)) return false;
      if (iteration > 0) trusted_ = std::max(trusted_, previous * std::min(enough / left, 1.0));
      if (converged || (iteration > 0 && left < enough)) return true;

      // Across kinks and cusps the linear model is itself good only to some percent.
      const double least = dynamics_.smooth() ? 1e-3 : 0.1;
      DeviceArray update;
      const bool solved =
          gmres_.solve(std::bind_front(&ImplicitStep::multiply, this), residual_,
                       std::clamp(0.5 * enough / left, least, 0.3), most_linear_iterations, update);
      const double change = measure(update);
      if (!std::isfinite(change) || (iteration > 2 && change > 0.9 * previous)) return false;
      previous = change;
      converged = solved && change < enough;
      subtract(update, omegas);
      // The norm of a flow that is not smooth would overlook a few points that are far off.
      if (measured || !dynamics_.smooth() || !solved || change > std::max(enough, trusted_))
        continue;
      return true;
    }
    return false;
  }

  Dynamics& dynamics_;
  ErrorNorm& norm_;
  Compression compression_;
  Gmres gmres_;

  // Of the step that is being taken.
  const PointSets* from_ = nullptr;
  PointSets* to_ = nullptr;
  Attempt attempt_;
  std::size_t each_ = 0;  // the entries of a set
  double eta_ = 0;
  double most_coupling_ = HUGE_VAL;  // a bound on the part of κ that is not the curvature's
  double trusted_ = 0;               // the largest correction that has been seen to solve a stage
  std::array<DeviceArray, stages> omegas_;
  std::array<DeviceArray, stages> thetas_;  // at cusps
  std::array<DeviceArray, stages> slopes_;

  // Of a stage.
  double stage_time_ = 0;
  DeviceArray known_;
  DeviceArray residual_;
  DeviceArray kappas_;
  DeviceArray shares_;
  DeviceArray in_omega_;
  std::vector<Points> in_theta_;
};

}  // namespace

std::unique_ptr<TimeStep> implicit_step(Dynamics& dynamics, ErrorNorm& norm) {
  return std::make_unique<ImplicitStep>(dynamics, norm);
}

}  // namespace mirrorflow
