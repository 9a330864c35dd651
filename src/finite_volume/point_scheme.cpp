// Steps of the equation with a temperature at order 4. A step is explicit if that is stable, which
// it is where the drift dominates. Otherwise it is exponential, at a cost that grows as the root of
// its length, or implicit if that is cheaper still. The card takes no implicit steps.
#include <algorithm>
#include <cmath>
#include <optional>

#include "finite_volume/exponential_step.hpp"
#include "finite_volume/fluxes/implicit_step.hpp"
#include "finite_volume/messages.hpp"
#include "finite_volume/row_sums.hpp"
#include "finite_volume/scheme.hpp"
#include "finite_volume/signed_start.hpp"
#include "finite_volume/work.hpp"
#include "mesh/point_masses.hpp"

namespace mirrorflow {
namespace {

/// Of the step times the spectral radius. The classical method's region holds that half disc.
constexpr double explicit_limit = 2.5;
/// In L1. The history must show the motion, even where one step could be exact.
constexpr double most_change = 0.4;

enum class Kind { explicit_step, exponential, implicit };

/// Rounded down to a few bits, so that the order of a sum over the ranks changes no step.
double rounded(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::floor(32 * fraction) / 32, exponent);
}

class PointScheme final : public Scheme {
 public:
  PointScheme(FokkerPlanck& equation, const StepControl& control)
      : equation_(equation),
        mesh_(equation.rhs().mesh()),
        control_(control),
        tolerance_(std::clamp(control.tolerance() / 100, 1e-14, 1e-6)),
        costs_(equation.problem(), equation.rhs().field().report(),
               static_cast<int>(equation.conductances().links().size())),
        frozen_(equation.make_fluxes()),
        moving_(equation.constant() ? nullptr : equation.make_fluxes()),
        exponential_(equation, tolerance_),
        cell_masses_(mesh_.make_array()),
        scratch_{mesh_.make_array(), mesh_.make_array()},
        result_(mesh_.make_array()) {}

  void restart(const CellArray& masses, const StepperState& state) override {
    pace_ = state.pace;
    use_order(4);
    equation_.update(masses, state.time, *frozen_);
    measures_ = equation_.measure(masses, state.time, *frozen_);
    signed_start_.reset();
    if (state.step == 0) signed_start_ = signed_start(*equation_.problem().model().initial, mesh_);
    start_from(start_for(masses, 4), state.time);
    if (pace_.step > 0) return;
    // The first step should spread such a start over a few cells.
    if (signed_start_) {
      pace_.step = rounded(2 * mesh_.dimension() / measures_.turnover);
      return;
    }
    // Cells that hold no mass to speak of may be far stiffer than the rest, and do not count.
    const double speed = exponential_.speed();
    const double rate = speed > 0 ? std::max(exponential_.acceleration() / speed, speed) : 0;
    const double turnover = std::max(measures_.turnover, 1e-100);
    pace_.step = rounded(0.3 / std::clamp(rate, 1e-4 * turnover, 10 * turnover));
  }

  void record(StepperState& state) const override {
    state.pace = pace_;
    // The error of the last steps says nothing of an implicit one.
    if (pace_.on_trial) state.diffusion.rate = 0;
  }

  /// A far longer step's system is singular to rounding.
  StepBounds bounds() const override { return {INFINITY, 1e-13 * measures_.turnover, pace_.step}; }

  double begin(CellArray& masses, const Step& /*step*/, RowSums* sums) override {
    if (sums == nullptr) return 0;
    const auto timer = equation_.rhs().phases().time(Phase::reduce);
    mesh_.combine(cell_masses_, {{1, masses}});
    to_cell_masses(mesh_, cell_masses_, scratch_[0]);
    mesh_.fill_ghosts(cell_masses_);
    sums->take_points(cell_masses_, equation_.corrected_masses(), measures_);
    return 0;
  }

  const CellArray& cell_masses(const CellArray& /*masses*/) const override { return cell_masses_; }

  StepAttempt finish(CellArray& masses, const Step& step, const StepperState& state) override {
    kind_ = kind_for(step.size);
    pace_.on_trial = false;
    if (kind_ != Kind::implicit) pace_.break_even = 0;
    const double work_before = pace_.work;
    StepAttempt attempt;
    const std::optional<double> error = take(masses, step, 4, attempt);
    step_cost_ = pace_.work - work_before;
    if (!error) return shortened(step, attempt);

    change_ = mesh_.distance(masses, result_);
    // Following exp(λt), the gap to the method of order 3 is |λΔt|³/72 of the step's change.
    const double measure = std::cbrt(72 * *error / std::max({change_, *error, 1e-300}));
    attempt.changes.diffusion = {change_ / step.size, rounded(measure) / step.size,
                                 *error > negligible_error()};
    attempt.result = &result_;
    if (!step.crosses_jump &&
        !control_.is_accurate(attempt.changes.diffusion, step.size, state.diffusion))
      return attempt;

    next_measures_ = equation_.measure(result_, step.end, fluxes_at_end());
    monotone_ = energy_rises();
    if (monotone_) {
      // The cells do not resolve the density, and the flux of order 2 lowers the energy regardless.
      if (!take(masses, step, 2, attempt)) return shortened(step, attempt);
      next_measures_ = equation_.measure(result_, step.end, fluxes_at_end());
      change_ = mesh_.distance(masses, result_);
    }
    return attempt;
  }

  void accept(const CellArray& masses, const Step& step) override {
    signed_start_.reset();
    if (moving_) std::swap(frozen_, moving_);
    measures_ = next_measures_;
    const double speed = exponential_.speed();
    choose_terms(change_ / step.size);
    start_from(masses, step.end);
    pace_.exponential_steps += kind_ == Kind::exponential ? 1 : 0;
    pace_.implicit_steps += kind_ == Kind::implicit ? 1 : 0;
    pace_.second_order_steps += monotone_ ? 1 : 0;

    // Where no error limits the steps, they still follow the fall of the speed.
    const double slowing = std::abs(std::log(exponential_.speed() / speed));
    double growth = change_ > 1e-9 && slowing > 0.125 ? std::max(0.5 / slowing, 1.4) : 4;
    if (pace_.step < pace_.failed_step && kind_ != Kind::implicit && !at_rest(pace_.failed_step))
      growth = 1.2;
    const double longer = std::max(pace_.step, std::min(growth * pace_.step, 4 * step.size));
    pace_.step = rounded(std::min(longer, most_change * step.size / std::max(change_, 1e-100)));
    pace_.decay = equation_.constant() && change_ > 1e-9 ? rounded(slowing / step.size) : 0;
    consider_trial(step);
  }

 private:
  const CellArray& start_for(const CellArray& masses, int order) const {
    return signed_start_ && order == 4 ? *signed_start_ : masses;
  }

  void start_from(const CellArray& masses, double time) {
    exponential_.start_from(masses, time, *frozen_);
    if (std::isfinite(exponential_.spectral_radius() + exponential_.speed())) return;
    equation_.rhs().set_masses(masses, time);
    fail_not_finite(equation_.rhs(), masses, time);
  }

  FluxTerms terms_at(int order) const {
    if (order != 4) return FluxTerms::second_order;
    return pace_.symmetric ? FluxTerms::symmetric : FluxTerms::all;
  }

  void use_order(int order) {
    frozen_->set_terms(terms_at(order));
    if (moving_) moving_->set_terms(terms_at(order));
  }

  /// The full flux matters to a density that travels. It also gives steep, empty tails complex
  /// eigenvalues, which cut a series short. So once one has failed, the symmetric flux serves while
  /// the net flows are slight.
  void choose_terms(double speed) {
    const double most = (pace_.symmetric ? 0.1 : 0.02) * measures_.turnover;
    pace_.symmetric = pace_.failed_step > 0 && equation_.falls() && speed < most;
    use_order(4);
  }

  const FittedFluxes& fluxes_at_end() const { return moving_ ? *moving_ : *frozen_; }

  /// Only a coupling can make a change that is tiny today grow into the whole answer.
  double negligible_error() const {
    return (equation_.coupled() ? 1e-7 : 1e-3) * control_.tolerance() +
           (kind_ == Kind::implicit ? 1e-11 : 1e-13);
  }

  /// Constant fluxes never amplify a change, so one that starts negligible stays so.
  bool at_rest(double size) const {
    return equation_.constant() && exponential_.speed() * size < 1e-4 * tolerance_;
  }

  /// With constant fluxes an exponential step is exact at any length, and an implicit one is not.
  double implicit_steps_in(double size) const {
    return std::max(1.0, size * pace_.decay / control_.largest_change());
  }

  Kind kind_for(double size) const {
    const double stiffness = exponential_.spectral_radius() * size;
    if (at_rest(size)) return Kind::exponential;
    const double products =
        (equation_.constant() ? 1 : 4) * Exponential::terms(stiffness, tolerance_);
    const bool pays =
        (pace_.break_even > 0 && size >= pace_.break_even) ||
        products * costs_.product > 2 * costs_.implicit_step * implicit_steps_in(size);
    if (pays && mesh_.device() == Device::cpu) return Kind::implicit;
    return stiffness <= explicit_limit && !equation_.constant() ? Kind::explicit_step
                                                                : Kind::exponential;
  }

  /// Leaves the result without negative masses, and returns its error. Empty if there is none.
  std::optional<double> take(const CellArray& masses, const Step& step, int order,
                             StepAttempt& attempt) {
    const std::optional<double> error = kind_ == Kind::implicit
                                            ? take_implicit(masses, step, order, attempt)
                                            : take_exponential(masses, step, order);
    pace_.work += costs_.step + costs_.product * static_cast<double>(exponential_.take_count());
    if (moving_) pace_.work += 4 * costs_.evaluation;
    return error && std::isfinite(*error) ? error : std::nullopt;
  }

  bool complete(const Step& step) {
    if (!std::isfinite(mesh_.total(result_))) return false;
    filled_ = fill_negative_masses(mesh_, result_, tolerance_ / 100, scratch_);
    if (moving_) equation_.update(result_, step.end, *moving_);
    return true;
  }

  std::optional<double> take_exponential(const CellArray& masses, const Step& step, int order) {
    if (at_rest(step.size)) {
      mesh_.combine(result_, {{1, masses}});
      return 0.0;
    }
    FittedFluxes& moving = moving_ ? *moving_ : *frozen_;
    const auto start_at = [&](int used) {
      use_order(used);
      exponential_.start_from(start_for(masses, used), step.start, *frozen_);
    };
    if (order != 4) start_at(order);
    const bool taken = exponential_.take(step, kind_ == Kind::exponential, moving, result_);
    if (order != 4) start_at(4);
    if (!taken || !complete(step)) return std::nullopt;
    return order == 4 ? exponential_.error(step, moving) : 0;
  }

  std::optional<double> take_implicit(const CellArray& masses, const Step& step, int order,
                                      StepAttempt& attempt) {
    if (!implicit_) {
      solved_ = equation_.make_fluxes();
      implicit_.emplace(*solved_, equation_);
    }
    ImplicitStep::Outcome outcome;
    {
      const auto timer = equation_.rhs().phases().time(Phase::diffusion);
      solved_->set_terms(terms_at(order));
      outcome = order == 4 ? implicit_->take(start_for(masses, order), step, true, result_)
                           : implicit_->backward_euler(masses, step, true, result_);
    }
    pace_.work += costs_.implicit_step;
    attempt.linear_iterations += outcome.iterations;
    if (outcome.failure || !complete(step)) return std::nullopt;
    // Where the cells are too coarse, each filling starts a fast transient, which no step need
    // follow.
    const double excused = std::min(2 * filled_, 0.02 * mesh_.distance(masses, result_));
    return std::max(outcome.error - excused, outcome.error / 100);
  }

  /// A shorter step is easier for Newton's method, and at last needs no solver.
  StepAttempt shortened(const Step& step, const StepAttempt& attempt) {
    pace_.step = rounded(step.size / 4);
    if (kind_ != Kind::implicit) pace_.failed_step = step.size;
    return {.linear_iterations = attempt.linear_iterations, .shortened = true};
  }

  bool energy_rises() const {
    const double before = measures_.free_energy;
    return equation_.falls() && next_measures_.free_energy >
                                    before + 1e-13 * (std::abs(before) + equation_.temperature());
  }

  /// A coupling, or a strong drift, may keep the steps short while the density hardly moves. So now
  /// and then one implicit step is tried, long enough to pay. Trials take a bounded share of the
  /// work.
  void consider_trial(const Step& step) {
    if (kind_ == Kind::implicit || control_.same_steps() || mesh_.device() != Device::cpu) return;
    if (pace_.work < 1.25 * pace_.work_at_trial + 4 * costs_.implicit_step) return;
    const double break_even = rounded(step.size * costs_.implicit_step / step_cost_);
    if (change_ * break_even / step.size > most_change || implicit_steps_in(break_even) > 1) return;
    pace_.work_at_trial = pace_.work;
    pace_.break_even = break_even;
    pace_.step = std::max(pace_.step, 2 * break_even);
    pace_.on_trial = true;
  }

  FokkerPlanck& equation_;
  const Mesh& mesh_;
  const StepControl& control_;
  double tolerance_;  // of a series
  PointCosts costs_;
  std::unique_ptr<FittedFluxes> frozen_;  // of the present masses
  std::unique_ptr<FittedFluxes> moving_;  // of a stage, or null if they are the same
  std::unique_ptr<FittedFluxes> solved_;  // of an implicit step
  ExponentialStep exponential_;
  std::optional<ImplicitStep> implicit_;
  std::optional<CellArray> signed_start_;  // from which the first step goes
  CellArray cell_masses_;
  std::array<CellArray, 2> scratch_;
  Pace pace_;
  FokkerPlanck::Measures measures_;

  // Of the last try.
  CellArray result_;
  FokkerPlanck::Measures next_measures_;
  Kind kind_ = Kind::exponential;
  double change_ = 0;
  double filled_ = 0;  // the mass that was negative
  double step_cost_ = 0;
  bool monotone_ = false;
};

}  // namespace

std::unique_ptr<Scheme> point_scheme(FokkerPlanck& equation, const StepControl& control) {
  return std::make_unique<PointScheme>(equation, control);
}

}  // namespace mirrorflow
