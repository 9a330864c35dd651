#include "finite_volume/scheme_choice.hpp"

#include <algorithm>

#include "model/terms.hpp"

namespace mirrorflow {

namespace {

/// Beside a jump or a kink the limiter needs the short steps, and under a source a negative mass
/// tells nothing.
bool may_stretch(const Case& problem) {
  const Model& model = problem.model();
  return problem.scheme.order == 4 && model.initial->smooth() && !model.manufactured &&
         (!model.unit || model.unit->smooth());
}

}  // namespace

Kernel kernel_of(const Case& problem) {
  if (problem.scheme.order == 1) return Kernel::first_order;
  if (problem.scheme.order == 4) return Kernel::fourth_order;
  // Hancock's step needs a forecast of the velocity. There is none for a convolution, which lives
  // on the mesh, for a schedule, or for the half steps around the diffusion, between which the
  // velocity jumps. Nor does its half step know a source.
  const Energy& energy = problem.model().energy;
  const bool foreseeable = !energy.interaction && energy.temperature == 0 && !energy.scheduled() &&
                           !is_driven(problem.model()) && !problem.model().manufactured;
  // Koren's face values are not those of one line through the cell.
  const bool suits = foreseeable && problem.scheme.limiter != Limiter::koren;
  return suits && problem.scheme.integrator == Integrator::automatic ? Kernel::hancock
                                                                     : Kernel::second_order;
}

RungeKutta stages_of(const Case& problem) {
  return runge_kutta(kernel_of(problem) == Kernel::hancock ? 1 : problem.scheme.order);
}

/// Without a tolerance, the error in time is kept about as large as that in space, and falls with
/// it. Hancock's step takes the velocity's mean to third order, and so can be longer. Point values
/// are more accurate in space.
double default_change(const Case& problem) {
  const double cells = std::ranges::max(problem.mesh.cells);
  const double change = holds_point_values(problem)
                            ? std::min(10 / cells, 0.35)
                            : (kernel_of(problem) == Kernel::hancock ? 32 : 16) / cells;
  return std::min(change, 0.5) * problem.scheme.cfl / SchemeSettings().cfl;
}

SchemeChoice::SchemeChoice(const Case& problem, RightHandSide& rhs, MeshEnergy& energy,
                           const StepControl& control)
    : problem_(problem), rhs_(rhs), energy_(energy), control_(control) {
  if (holds_point_values(problem)) {
    equation_ = std::make_unique<FokkerPlanck>(problem, rhs, energy);
    implicit_ = point_scheme(*equation_, control);
    return;
  }
  UpwindStages& stages = stages_.emplace(problem, rhs);
  if (problem.model().energy.temperature > 0) {
    diffusion_ = std::make_unique<Diffusion>(rhs.mesh(), rhs.geometry(), energy);
    explicit_ = split_scheme(stages, *diffusion_, control);
    implicit_ = implicit_scheme(stages, *diffusion_, control);
  } else if (kernel_of(problem) == Kernel::hancock) {
    explicit_ = hancock_scheme(stages);
  } else {
    explicit_ = runge_kutta_scheme(stages, may_stretch(problem) && !control.same_steps());
  }
}

void SchemeChoice::restart(CellArray& masses, StepperState& state, int rate_samples) {
  if (equation_) state.implicit = true;
  go_back(masses, state.time);
  const bool measures = !equation_ && state.step == 0 && state.rate == 0;
  for (int k = rate_samples - 1; measures && k >= 0; --k) {
    if (rate_samples > 1) rhs_.set_masses(masses, problem_.times().end * k / rate_samples);
    scheme(state).restart(masses, {});
    state.rate = std::max(state.rate, scheme(state).begin(masses, {}, nullptr));
    state.peak_rate = std::max(state.peak_rate, state.rate);
  }
  scheme(state).restart(masses, state);
}

void SchemeChoice::go_back(const CellArray& masses, double time) {
  if (!equation_) rhs_.set_masses(masses, time);
}

void SchemeChoice::update_velocity(double time) {
  if (equation_) rhs_.set_masses(equation_->corrected_masses(), time);
}

SteadyState SchemeChoice::steady_state(const CellArray& start, double time) {
  energy_.set_time(time);
  const Mesh& mesh = rhs_.mesh();
  const bool tilted = energy_.external_potential().value().tilted();
  if (equation_ && !tilted) return minimise_free_energy(*equation_, time, start);
  if (equation_) {
    const std::unique_ptr<FittedFluxes> fluxes = equation_->make_fluxes();
    equation_->update(start, time, *fluxes);
    const double turnover = equation_->measure(start, time, *fluxes).turnover;
    ImplicitStep steps(*fluxes, *equation_);
    return continue_to_rest(mesh, steps, turnover, time, start);
  }
  const auto timer = rhs_.phases().time(Phase::diffusion);
  if (!tilted) return minimise_free_energy(mesh, rhs_.geometry().volumes(), energy_, start);
  diffusion_->measure(start, time, true);
  return continue_to_rest(mesh, diffusion_->steps(), diffusion_->activity().turnover, time, start);
}

const Conductances* SchemeChoice::conductances() const {
  if (equation_) return &equation_->conductances();
  return diffusion_ ? &diffusion_->conductances() : nullptr;
}

std::vector<std::pair<const char*, long>> SchemeChoice::diffusion_steps(
    const StepperState& state) const {
  if (diffusion_)
    return {{"implicit_steps", state.implicit_steps},
            {"first_order_steps", state.first_order_steps}};
  if (!equation_) return {};
  return {{"exponential_steps", state.pace.exponential_steps},
          {"implicit_steps", state.pace.implicit_steps},
          {"second_order_steps", state.pace.second_order_steps},
          {"first_order_steps", 0}};
}

/// At a cell Péclet number P the fitted fluxes add a diffusion of about τP²/12, which smears a
/// front that travels. It does no harm to the part of the drift that the diffusion balances.
bool SchemeChoice::drift_is_implicit(const StepperState& state) const {
  if (problem_.steps.method == TimeMethod::steady) return true;
  if (!has_potential_values(problem_) || problem_.model().manufactured) return false;
  if (problem_.scheme.drift != Drift::automatic)
    return problem_.scheme.drift == Drift::with_diffusion;
  if (energy_.needs_values() || noise_jumps_at_seam(problem_)) return true;
  if (control_.same_steps()) return false;
  double peclet = diffusion_->activity().peclet;
  // A density that is too narrow for the cells looks out of balance even at rest. The speed at
  // which it changes, over that at which it would spread, is the Péclet number of its true motion.
  if (state.change >= 0 && !energy_.scheduled())
    peclet = std::min(peclet, state.change / std::ranges::min(diffusion_->activity().spreading));
  return peclet <= problem_.scheme.max_peclet * (state.implicit ? 1.25 : 1);
}

bool SchemeChoice::choose(const CellArray& masses, StepperState& state) {
  if (!diffusion_) return false;
  const auto timer = rhs_.phases().time(Phase::diffusion);
  diffusion_->measure(masses, state.time, state.implicit);
  if (drift_is_implicit(state) == state.implicit) return false;
  state.implicit = !state.implicit;
  diffusion_->measure(masses, state.time, state.implicit);
  state.velocity = state.diffusion = state.transport = {};
  state.peak_rate = state.rate;
  if (state.implicit) {
    state.diffusion.rate =
        control_.largest_change() * (diffusion_->activity().total_spreading() + state.rate / 4);
  }
  return true;
}

}  // namespace mirrorflow
