#include "finite_volume/steady_state.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>
#include <valarray>

#include "core/failure.hpp"
#include "mesh/point_masses.hpp"

namespace mirrorflow {
namespace {

using Field = std::valarray<double>;  // over this rank's cells, row by row

constexpr double tolerance = 1e-10;

[[noreturn]] void fail_unsettled(double residual) {
  throw SolverFailure({Code::steady_unsolved, {{"residual", residual}}});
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
        volumes_(field_of(volumes)),
        external_(field_of(energy.external())),
        out_(mesh.make_array()) {}

  SteadyState operator()(const CellArray& start) {
    Field logarithm = -external_ / temperature_;
    if (energy_.coupled())
      logarithm =
          std::log(field_of(start).apply([](double m) { return std::max(m, 1e-30); }) / volumes_);
    now_ = state_at(std::move(logarithm));
    descend();
    for (int escapes = 0; escapes < 8 && energy_.coupled() && leave_saddle(); ++escapes) descend();
    return {mesh_.array_of(&now_.masses[0]), iterations_, error_};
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

  Field field_of(const CellArray& array) const {
    Field values(mesh_.cells().size());
    for_each(mesh_.cells(), [&, k = 0](const Index& cell) mutable { values[k++] = array[cell]; });
    return values;
  }

  double sum(const Field& terms) const {
    return mesh_.ranks().sum(static_cast<double>(std::accumulate(begin(terms), end(terms), 0.0L)));
  }

  double dot(const Field& a, const Field& b) const { return sum(now_.masses * a * b); }

  Field centred(const Field& values, const Field& masses) const {
    return values - sum(masses * values);
  }

  std::pair<Field, double> couple(const Field& masses) {
    CellArray in = mesh_.array_of(&masses[0]);
    if (shift_ != nullptr) mesh_.combine(in, {{1, in}, {1, *shift_}});
    const double energy = energy_.coupled() ? energy_.couple(in, out_) : 0;
    return {field_of(out_), energy};
  }

  /// Shifts log ρ so that the mass is 1.
  Field normalised_masses(Field& logarithm) const {
    const double top = mesh_.ranks().max(logarithm.max());
    const Field masses = volumes_ * std::exp(logarithm - top);
    const double total = sum(masses);
    logarithm -= top + std::log(total);
    return masses / total;
  }

  State state_at(Field logarithm) {
    Field masses = normalised_masses(logarithm);
    auto [coupled, coupled_energy] = couple(masses);
    const Field local = external_ + temperature_ * logarithm;
    const double free_energy = coupled_energy + sum(masses * local);
    Field gradient = centred(local + coupled, masses);
    return {std::move(logarithm), std::move(masses), std::move(coupled), std::move(gradient),
            free_energy};
  }

  double distance_to(const Field& masses) const { return sum(std::abs(masses - now_.masses)); }

  /// From the Gibbs state of the present Φ, in L1. Unlike μ, it sees mass that is missing from a
  /// well.
  double residual() const {
    Field gibbs = now_.logarithm - now_.gradient / temperature_;
    return distance_to(normalised_masses(gibbs));
  }

  /// The Jacobian plus `shift`, times a direction whose mean is zero.
  Field apply(const Field& direction, double shift) {
    ++iterations_;
    const double distance = 1e-4 / std::sqrt(dot(direction, direction));
    const Field moved = couple(now_.masses * (1.0 + distance * direction)).first;
    return centred((moved - now_.coupled) / distance + (temperature_ + shift) * direction,
                   now_.masses);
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
      if (!(curvature > 0)) return {0.5 / std::sqrt(dot(search, search)) * search, true};
      step += square / curvature * search;
      rest -= square / curvature * image;
      const double before = std::exchange(square, dot(rest, rest));
      search = rest + square / before * search;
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
      State next = state_at(now_.logarithm + share * step);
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
      const Direction direction = solve(-now_.gradient, damping * size + 1e-7 * temperature_,
                                        std::clamp(size / temperature_, 1e-3, 0.05));
      const double share = search_line(direction.step, rounding());
      damping = share == 1 ? damping / 2 : damping * 4;
    }
    fail_unsettled(residual());
  }

  /// The probe has waves of many lengths and directions, and is the same on any mesh of the box.
  bool leave_saddle() {
    const Chart& chart = mesh_.chart();
    const CellArray probe = mesh_.tabulate([&](const Index& cell) {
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
        solve(centred(field_of(probe), now_.masses), 1e-4 * temperature_, 1e-6);
    return direction.curves_down && search_line(direction.step, -10 * rounding()) > 0;
  }

  const Mesh& mesh_;
  CellEnergy& energy_;
  const CellArray* shift_;
  double temperature_;
  Field volumes_;
  Field external_;
  CellArray out_;
  State now_;
  long iterations_ = 0;
  double error_ = 0;
};

}  // namespace

SteadyState minimise_free_energy(const Mesh& mesh, const CellArray& volumes, CellEnergy& energy,
                                 const CellArray& start) {
  return Minimiser(mesh, volumes, energy, nullptr)(start);
}

/// The corrections at the walls depend on the state, so each pass takes them from the last.
SteadyState minimise_free_energy(FokkerPlanck& equation, double time, const CellArray& start) {
  const Mesh& mesh = equation.rhs().mesh();
  const std::unique_ptr<FittedFluxes> fluxes = equation.make_fluxes();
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

SteadyState continue_to_rest(const Mesh& mesh, ImplicitStep& steps, double turnover, double time,
                             const CellArray& start) {
  SteadyState found{mesh.copy_of(start)};
  CellArray next = mesh.make_array();
  double longest = 1e12 / turnover;
  double step = 100 / turnover;
  for (int k = 0; k < 300; ++k) {
    const auto outcome = steps.backward_euler(found.masses, {time - step, step, time}, true, next);
    found.iterations += outcome.iterations;
    if (outcome.failure) {
      // The system of so long a step may be singular to rounding.
      if (step > 1e6 / turnover) longest = step / 3;
      step /= 3;
      continue;
    }
    found.error = mesh.distance(next, found.masses);
    std::swap(found.masses, next);
    if (step >= longest && found.error <= 10 * tolerance) {
      std::array scratch{std::move(next), mesh.make_array()};
      fill_negative_masses(mesh, found.masses, tolerance, scratch);
      return found;
    }
    step = std::min(10 * step, longest);
  }
  fail_unsettled(found.error);
}

}  // namespace mirrorflow
