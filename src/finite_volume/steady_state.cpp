#include "finite_volume/steady_state.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>
#include <utility>

#include "core/failure.hpp"
#include "finite_volume/implicit_step.hpp"
#include "mesh/point_masses.hpp"

namespace mirrorflow {
namespace {

using Field = std::vector<double>;  // over this rank's cells, row by row

constexpr double tolerance = 1e-10;

[[noreturn]] void fail_unsettled(double residual) {
  throw SolverFailure({Code::steady_unsolved, {{"residual", residual}}});
}

Field plus(Field a, double factor, const Field& b) {
  for (std::size_t k = 0; k < a.size(); ++k) a[k] += factor * b[k];
  return a;
}

/// Newton's method for μ = Φ + τ log ρ = constant, in the unknown log ρ, with conjugate gradients
/// and a line search (Nocedal and Wright 2006, section 7.1). In the inner product that the masses
/// weigh, the Jacobian is symmetric: τ, plus a few large or small eigenvalues from the coupling.
class Minimiser {
 public:
  /// The coupling sees the masses plus `shift`, unless that is null.
  Minimiser(const Mesh& mesh, const CellArray& volumes, CellEnergy& energy, const CellArray* shift)
      : mesh_(mesh),
        energy_(energy),
        shift_(shift),
        temperature_(energy.temperature()),
        in_(mesh.make_array()),
        out_(mesh.make_array()) {
    volumes_ = field([&](const Index& cell) { return volumes[cell]; });
    external_ = field([&](const Index& cell) { return energy.external()[cell]; });
  }

  SteadyState operator()(const CellArray& start) {
    Field logarithm = field([&](const Index& cell) { return start[cell]; });
    for (std::size_t k = 0; k < logarithm.size(); ++k) {
      logarithm[k] = energy_.coupled() ? std::log(std::max(logarithm[k], 1e-30) / volumes_[k])
                                       : -external_[k] / temperature_;
    }
    now_ = state_at(std::move(logarithm));
    descend();
    for (int escapes = 0; escapes < 8 && energy_.coupled() && leave_saddle(); ++escapes) descend();
    store(now_.masses);
    return {std::move(in_), iterations_, error_};
  }

 private:
  struct State {
    Field logarithm, masses;
    Field coupled;   // the part of Φ
    Field gradient;  // μ less its mean
    double free_energy = 0;
  };
  struct Direction {
    Field step;
    bool curves_down = false;
  };

  template <class Value>
  Field field(const Value& value) const {
    Field values;
    values.reserve(mesh_.cells().size());
    for_each(mesh_.cells(), [&](const Index& cell) { values.push_back(value(cell)); });
    return values;
  }
  template <class Term>
  double sum(const Term& term) const {
    long double total = 0;
    for (std::size_t k = 0; k < volumes_.size(); ++k) total += term(k);
    return mesh_.ranks().sum(static_cast<double>(total));
  }
  double dot(const Field& a, const Field& b) const {
    return sum([&](std::size_t k) { return now_.masses[k] * a[k] * b[k]; });
  }
  Field centred(Field values, const Field& masses) const {
    const double mean = sum([&](std::size_t k) { return masses[k] * values[k]; });
    for (double& value : values) value -= mean;
    return values;
  }
  void store(const Field& masses) {
    auto mass = masses.begin();
    for_each(mesh_.cells(), [&](const Index& cell) { in_[cell] = *mass++; });
  }
  std::pair<Field, double> couple(const Field& masses) {
    store(masses);
    for_each(shift_ != nullptr ? mesh_.cells() : Block{},
             [&](const Index& cell) { in_[cell] += (*shift_)[cell]; });
    const double energy = energy_.coupled() ? energy_.couple(in_, out_) : 0;
    return {field([&](const Index& cell) { return out_[cell]; }), energy};
  }

  /// Shifts log ρ so that the mass is 1.
  Field normalised_masses(Field& logarithm) const {
    const double top = mesh_.ranks().max(std::ranges::max(logarithm));
    Field masses(volumes_.size());
    const double total =
        sum([&](std::size_t k) { return masses[k] = volumes_[k] * std::exp(logarithm[k] - top); });
    for (double& mass : masses) mass /= total;
    for (double& value : logarithm) value -= top + std::log(total);
    return masses;
  }

  State state_at(Field logarithm) {
    State state;
    state.masses = normalised_masses(logarithm);
    std::tie(state.coupled, state.free_energy) = couple(state.masses);
    const Field local = plus(external_, temperature_, logarithm);
    state.free_energy += sum([&](std::size_t k) { return state.masses[k] * local[k]; });
    state.gradient = centred(plus(local, 1, state.coupled), state.masses);
    state.logarithm = std::move(logarithm);
    return state;
  }

  double distance_to(const Field& masses) const {
    return sum([&](std::size_t k) { return std::abs(masses[k] - now_.masses[k]); });
  }

  /// From the Gibbs state of the present Φ, in L1. Unlike μ, it sees mass that is missing from a
  /// well.
  double residual() const {
    Field gibbs = plus(now_.logarithm, -1 / temperature_, now_.gradient);
    return distance_to(normalised_masses(gibbs));
  }

  /// The Jacobian plus `shift`, times a direction whose mean is zero.
  Field apply(const Field& direction, double shift) {
    ++iterations_;
    const double distance = 1e-4 / std::sqrt(dot(direction, direction));
    Field moved = now_.masses;
    for (std::size_t k = 0; k < moved.size(); ++k) moved[k] *= 1 + distance * direction[k];
    Field result = plus(couple(moved).first, -1, now_.coupled);
    for (std::size_t k = 0; k < result.size(); ++k)
      result[k] = result[k] / distance + (temperature_ + shift) * direction[k];
    return centred(std::move(result), now_.masses);
  }

  /// Conjugate gradients, which end at a direction of negative curvature if they meet one.
  Direction solve(Field rest, double shift, double reduction) {
    Field step(rest.size());
    Field search = rest;
    double square = dot(rest, rest);
    const double wanted =
        std::max(square * reduction * reduction, 1e-32 * temperature_ * temperature_);
    for (int k = 0; k < 200 && square > wanted; ++k) {
      const Field image = apply(search, shift);
      const double curvature = dot(search, image);
      if (!(curvature > 0))
        return {plus(Field(rest.size()), 0.5 / std::sqrt(dot(search, search)), search), true};
      step = plus(std::move(step), square / curvature, search);
      rest = plus(std::move(rest), -square / curvature, image);
      const double before = std::exchange(square, dot(rest, rest));
      search = plus(rest, square / before, search);
    }
    // The inner product is blind to empty cells. They move no others, so one division solves them.
    for (std::size_t k = 0; k < step.size(); ++k) {
      if (now_.masses[k] < 1e-14) step[k] += rest[k] / (temperature_ + shift);
    }
    return {std::move(step)};
  }

  /// The share of the step that was taken, or zero. The free energy may rise by `slack`.
  double search_line(const Field& step, double slack) {
    for (double share = 1; share > 1e-7; share /= 3) {
      State next = state_at(plus(now_.logarithm, share, step));
      if (!(next.free_energy <= now_.free_energy + slack)) continue;
      error_ = distance_to(next.masses);
      now_ = std::move(next);
      return share;
    }
    return 0;
  }

  double rounding() const { return 1e-13 * (std::abs(now_.free_energy) + temperature_); }

  /// Far from the minimum, a shift of the Jacobian in proportion to the gradient shortens the steps
  /// (Levenberg and Marquardt), and makes them follow the descent of the free energy.
  void descend() {
    double damping = 1;
    double best = INFINITY;
    for (int newton = 0, idle = 0; newton < 500; ++newton) {
      const double left = residual();
      idle = left < best / 2 ? 0 : idle + 1;
      if (idle == 0) best = left;
      if (left <= tolerance || (idle > 10 && left <= 1e-6)) {
        error_ += left;
        return;
      }
      const double size = std::sqrt(dot(now_.gradient, now_.gradient));
      const Direction direction =
          solve(plus(Field(volumes_.size()), -1, now_.gradient),
                damping * size + 1e-7 * temperature_, std::clamp(size / temperature_, 1e-3, 0.05));
      const double share = search_line(direction.step, rounding());
      damping = share == 1 ? damping / 2 : damping * 4;
    }
    fail_unsettled(residual());
  }

  /// The probe has waves of many lengths and directions, and is the same on any mesh of the box.
  bool leave_saddle() {
    const Chart& chart = mesh_.chart();
    Field probe = field([&](const Index& cell) {
      Point place = mesh_.centre(cell);
      for (int d = 0; d < chart.dimension(); ++d)
        place[d] =
            (place[d] - chart.axis(d).lower()) / (chart.axis(d).upper() - chart.axis(d).lower());
      // The coordinates that the mesh lacks are zero.
      const auto [x, y, z] = std::array{place[0], place[1], place[2]};
      return std::cos(2 + 5 * x + 60 * x * x * x) + std::cos(1 + 4 * y + 50 * y * y * y) +
             std::sin(6 * z + 45 * z * z * z) +
             std::cos(7 * x - 3 * y + 40 * x * y + z * (5 + 30 * y));
    });
    const Direction direction =
        solve(centred(std::move(probe), now_.masses), 1e-4 * temperature_, 1e-6);
    return direction.curves_down && search_line(direction.step, -10 * rounding()) > 0;
  }

  const Mesh& mesh_;
  CellEnergy& energy_;
  const CellArray* shift_;
  double temperature_;
  CellArray in_;
  CellArray out_;
  Field volumes_;
  Field external_;
  State now_;
  long iterations_ = 0;
  double error_ = 0;
};

using EulerStep =
    std::function<ImplicitSolver::Outcome(CellArray& from, double size, CellArray& to)>;

SteadyState step_to_rest(const Mesh& mesh, const CellArray& start, double turnover,
                         const EulerStep& backward_euler) {
  CellArray masses = mesh.copy_of(start);
  CellArray next = mesh.make_array();
  const double longest = 1e12 / turnover;
  SteadyState found;
  double step = 100 / turnover;
  for (int k = 0; k < 300; ++k) {
    const ImplicitSolver::Outcome outcome = backward_euler(masses, step, next);
    found.iterations += outcome.iterations;
    if (!outcome.failure.empty()) {
      step /= 3;
      continue;
    }
    found.error = mesh.distance(next, masses);
    std::swap(masses, next);
    if (step >= longest && found.error <= 10 * tolerance) {
      found.masses = std::move(masses);
      return found;
    }
    step = std::min(10 * step, longest);
  }
  fail_unsettled(found.error);
}

}  // namespace

SteadyState minimise_free_energy(const Mesh& mesh, const CellArray& volumes, CellEnergy& energy,
                                 const CellArray& start) {
  return Minimiser(mesh, volumes, energy, nullptr)(start);
}

/// The corrections at the walls depend on the state, so each pass takes them from the last.
SteadyState minimise_free_energy(FokkerPlanck& equation, double time, const CellArray& start) {
  const Mesh& mesh = equation.rhs().mesh();
  const std::unique_ptr<PointFluxes> fluxes = equation.make_fluxes();
  SteadyState found{mesh.copy_of(start)};
  CellArray volumes = mesh.make_array();
  CellArray shift = mesh.make_array();
  for (int pass = 0; pass < 30; ++pass) {
    equation.update(found.masses, time, *fluxes);
    double moved = 0;
    for_each(mesh.cells(), [&](const Index& cell) {
      const double mass = found.masses[cell];
      const double volume = equation.weights()[cell] / fluxes->wall_factors()[cell];
      const double correction = equation.coupled() ? equation.corrected_masses()[cell] - mass : 0;
      moved += mass * std::abs(std::exchange(volumes[cell], volume) / volume - 1) +
               std::abs(std::exchange(shift[cell], correction) - correction);
    });
    moved = mesh.ranks().sum(moved);
    found.error += moved;
    if (moved <= tolerance) break;
    SteadyState next = Minimiser(mesh, volumes, equation.energy(), &shift)(found.masses);
    next.iterations += found.iterations;
    found = std::move(next);
  }
  return found;
}

SteadyState continue_to_rest(const Mesh& mesh, Diffusion& diffusion, double time,
                             const CellArray& start) {
  return step_to_rest(
      mesh, start, diffusion.activity(start, time, true).turnover,
      [&](CellArray& from, double size, CellArray& to) {
        const auto outcome = diffusion.backward_euler(from, {time - size, size, true}, to);
        return ImplicitSolver::Outcome{outcome.iterations, outcome.failure};
      });
}

SteadyState continue_to_rest(FokkerPlanck& equation, double time, const CellArray& start) {
  const Mesh& mesh = equation.rhs().mesh();
  ImplicitStep steps(equation);
  equation.update(start, time, steps.fluxes());
  SteadyState found =
      step_to_rest(mesh, start, equation.measure(start, time, steps.fluxes()).turnover,
                   [&](CellArray& from, double size, CellArray& to) -> ImplicitSolver::Outcome {
                     return steps.backward_euler(from, {time - size, size, time}, to);
                   });
  std::array<CellArray, 2> scratch;
  fill_negative_masses(mesh, found.masses, tolerance, scratch);
  return found;
}

}  // namespace mirrorflow
