#include <fmt/core.h>

#include <complex>
#include <numbers>

#include "finite_volume/exponential_step.hpp"
#include "finite_volume/picard.hpp"
#include "mesh/integrate.hpp"
#include "study/distance.hpp"
#include "study/exact.hpp"
#include "support/solving.hpp"

namespace mirrorflow {
namespace {

using Complex = std::complex<double>;

constexpr int ring_cells = 16;
constexpr double width = 2 * std::numbers::pi / ring_cells;

Case ring(const std::string& terms, double end) {
  return parse_case(
      fmt::format("model.parameters = 1\n"
                  "initial = {{ type = 'formula', density = '2 + cos(theta1)' }}\n"
                  "mesh = {{ lower = 0, upper = {}, cells = {}, boundary = 'periodic' }}\n"
                  "time.end = {}\n{}",
                  2 * std::numbers::pi, ring_cells, end, terms));
}

/// The amplitude of exp(iθ).
Complex wave(const CellArray& masses) {
  Complex sum = 0;
  for (int k = 0; k < ring_cells; ++k) sum += masses[Index{k, 0, 0}] * std::polar(1.0, -k * width);
  return sum;
}

/// The factor by which so long a time multiplies that wave on a ring. It must be one step, unless
/// there may be `several`.
Complex amplification(const std::string& terms, double size, bool several = false) {
  Upwind solver(ring(terms, size), Communicator::self());
  const Complex before = wave(solver.masses());
  do solver.advance();
  while (several && !solver.finished());
  EXPECT_TRUE(solver.finished());
  return wave(solver.masses()) / before;
}

/// Of an Euler step of the donor-cell flux with a Courant number.
Complex donor_cell(double courant) { return 1.0 - courant * (1.0 - std::polar(1.0, -width)); }

/// Of Alexander's SDIRK method for y′ = λy, with z = λΔt.
Complex sdirk(Complex z) {
  const double gamma = 1 - 1 / std::numbers::sqrt2;
  return (1.0 + (1 - 2 * gamma) * z) / std::pow(1.0 - gamma * z, 2);
}

TEST(Scheme, AnEulerStepHasTheDonorCellsAmplification) {
  const Complex found =
      amplification("scheme.order = 1\nvelocity = { type = 'constant', value = 2 }", 0.1);
  EXPECT_LT(std::abs(found - donor_cell(0.2 / width)), 1e-14);
}

const std::string unlimited =
    "velocity = { type = 'constant', value = 2 }\nscheme.limiter = 'none'\n";

TEST(Scheme, HancocksStepWithoutALimiterIsFromms) {
  const double courant = 0.2 / width;
  const Complex face(1, (1 - courant) * std::sin(width) / 2);
  const Complex fromm = 1.0 + (donor_cell(courant) - 1.0) * face;
  EXPECT_LT(std::abs(amplification(unlimited, 0.1) - fromm), 1e-14);
}

TEST(Scheme, TheRungeKuttaMethodsHaveTheirStabilityPolynomials) {
  const Complex difference = donor_cell(0.1 / width) - 1.0;
  Complex z = difference * Complex(1, std::sin(width) / 2);
  const Complex heun = amplification(unlimited + "scheme.integrator = 'runge-kutta'", 0.05);
  EXPECT_LT(std::abs(heun - (1.0 + z + z * z / 2.0)), 1e-14);

  Complex face = 0;
  for (const auto& [k, weight] : {std::pair{-2, 2}, {-1, -13}, {0, 47}, {1, 27}, {2, -3}})
    face += std::polar(1.0, k * width) * (weight / 60.0);
  z = difference * face;
  Complex polynomial = 0;  // of Spiteri and Ruuth's method
  for (const double c : {0.004477718303076, 1.0 / 24, 1.0 / 6, 0.5, 1.0, 1.0})
    polynomial = polynomial * z + c;
  const Complex found =
      amplification("scheme.order = 4\nvelocity = { type = 'constant', value = 2 }", 0.05);
  EXPECT_LT(std::abs(found - polynomial), 1e-12);
}

/// That of the five-point Laplacian of order 4.
double wave_eigenvalue() {
  return (32 * std::cos(width) - 2 * std::cos(2 * width) - 30) / (12 * width * width);
}

TEST(Scheme, ExponentialStepsAreExactForConstantFluxes) {
  const Complex found = amplification("energy.temperature = 0.5\ntime.tolerance = 1e-8", 3, true);
  EXPECT_LT(std::abs(found - std::exp(1.5 * wave_eigenvalue())), 1e-9);
}

/// The spectral radius is 35 times the temperature, so only the lower one suits explicit steps.
TEST(ExponentialStep, FollowsAScheduleToFourthOrder) {
  for (const auto& [temperature, exponential] : {std::pair{0.3, false}, {2.0, true}}) {
    Upwind solver(ring(fmt::format("energy.temperature = '{} * exp(t)'", temperature), 1),
                  Communicator::self());
    FokkerPlanck equation(solver.problem(), solver.right_hand_side(), solver.energy());
    const std::array fluxes{equation.make_fluxes(), equation.make_fluxes()};
    ExponentialStep method(equation, 1e-14);
    const double exact = std::exp(temperature * std::expm1(1.0) * wave_eigenvalue());
    const auto error = [&, exponential = exponential](double steps) {
      CellArray masses = solver.mesh().copy_of(solver.masses());
      CellArray next = solver.mesh().make_array();
      for (int k = 0; k < steps; ++k, std::swap(masses, next)) {
        equation.update(masses, k / steps, *fluxes[0]);
        method.start_from(masses, k / steps, *fluxes[0]);
        EXPECT_TRUE(
            method.take({k / steps, 1 / steps, (k + 1) / steps}, exponential, *fluxes[1], next));
      }
      return std::abs(wave(masses) / wave(solver.masses()) - exact);
    };
    const double steps = exponential ? 64 : 16;
    EXPECT_NEAR(std::log2(error(steps) / error(2 * steps)), 4, 0.2) << temperature;
  }
}

TEST(Scheme, ASplitStepIsHalfATransportADiffusionAndTheOtherHalf) {
  const Complex found = amplification(
      "scheme = { order = 1, drift = 'transport' }\n"
      "energy = { temperature = 0.5, confinement = '-2 * theta1' }",
      0.1);
  const double laplacian = -std::pow(2 * std::sin(width / 2) / width, 2);
  EXPECT_LT(std::abs(found - std::pow(donor_cell(0.1 / width), 2) * sdirk(0.05 * laplacian)), 1e-8);
}

TEST(Scheme, AnImplicitStepIsSdirkOnTheFluxOfScharfetterAndGummel) {
  const Complex found = amplification(
      "scheme = { order = 2, drift = 'diffusion' }\n"
      "energy = { temperature = 0.5, confinement = '-2 * theta1' }",
      0.1);
  const auto bernoulli = [](double x) { return x / std::expm1(x); };
  const double peclet = 2 * width / 0.5;
  const Complex shift = std::polar(1.0, width);
  const Complex flux = 0.5 / width * (bernoulli(-peclet) - bernoulli(peclet) * shift);
  EXPECT_LT(std::abs(found - sdirk(-0.1 * flux * (1.0 - 1.0 / shift) / width)), 1e-8);
}

/// A linear unit, whose velocity answers to the density, or with noise the Ornstein–Uhlenbeck
/// process.
Case on_a_line(Strings settings, bool noisy, int cells) {
  settings.push_back(fmt::format("mesh.cells={}", cells));
  return parse_case(std::string(R"(model.parameters = 1
initial = { type = "gaussian", mean = -1, std = 0.5 }
mesh = { lower = -5, upper = 5 }
time.end = 1
)") + (noisy ? "energy = { weight_decay = 1, temperature = 0.4 }"
             : R"(unit = { type = "ridge", activation = "linear" }
loss.type = "squared"
data = { type = "gaussian-mixture", components = [{ label = 1, mean = [1], std = 0.3 }] })"),
                    "case.toml", settings);
}

double error_of(const Upwind& solver) {
  CellArray exact =
      exact_solution(solver.problem(), Communicator::world()).value().masses(solver.mesh());
  normalise(solver.mesh(), exact);
  return distance(solver.mesh(), solver.masses(), exact).l1;
}

struct Kind {
  Strings settings;
  bool noisy;
  double order;
};
const Kind kinds[]{{{"scheme.order=1"}, false, 1},
                   {{}, false, 2},
                   {{"scheme.integrator=runge-kutta"}, false, 2},
                   {{"scheme.order=4"}, false, 4},
                   {{"scheme.drift=transport"}, true, 2},
                   {{"scheme.drift=diffusion", "scheme.order=2"}, true, 2},
                   {{"time.max_step=0.05"}, true, 4}};

TEST(Scheme, EachConvergesToAnExactSolutionAtItsOrder) {
  for (const auto& [settings, noisy, order] : kinds) {
    SCOPED_TRACE(testing::PrintToString(settings));
    const double coarse = error_of(*solved(on_a_line(settings, noisy, 400)));
    const double fine = error_of(*solved(on_a_line(settings, noisy, 800)));
    EXPECT_GT(std::log2(coarse / fine), 0.9 * order) << coarse << ", " << fine;
  }
}

TEST(Scheme, EachRepeatsItsStepsFromAStoredState) {
  for (const auto& [settings, noisy, order] : kinds) {
    SCOPED_TRACE(testing::PrintToString(settings));
    const Case problem = on_a_line(settings, noisy, 400);
    Upwind unbroken(problem, Communicator::world());
    for (int step = 0; step < 4; ++step) unbroken.advance();
    Upwind resumed(problem, Communicator::world());
    resumed.restart(unbroken.mesh().copy_of(unbroken.stepper().masses()),
                    Json(unbroken.stepper().state()).get<StepperState>());
    for (Upwind* solver : {&unbroken, &resumed}) {
      while (!solver->finished()) solver->advance();
    }
    EXPECT_GT(unbroken.measure().step, 8);
    // The linear solver keeps its preconditioner from step to step, so it repeats only to its
    // tolerance.
    EXPECT_LE(distance(resumed.mesh(), resumed.masses(), unbroken.masses()).l1,
              noisy && order < 4 ? 1e-10 : 0);
  }
}

/// The predictions obey h′ = −a (h − h∞), so sweep n changes them by (at)ⁿ / n! of h − h∞ at t = 0.
TEST(Picard, TheResidualsAreTheTermsOfTheExponentialSeries) {
  const Case problem = on_a_line({"time.method=picard", "scheme.order=4"}, false, 400);
  auto inner = std::make_unique<Upwind>(problem, Communicator::world());
  const Upwind& solver = *inner;
  const std::unique_ptr<Method> method = with_picard_iteration(std::move(inner));
  ASSERT_TRUE(method->prepare([](const std::string&) {}, [] { return false; }));
  const std::vector<double> residuals = method->details().at("picard_residuals");
  const double mean_square_input = 1 + 0.3 * 0.3;
  for (int n = 1; n < 6; ++n)
    EXPECT_NEAR(residuals.at(n) / residuals.at(n - 1), mean_square_input / (n + 1), 1e-3) << n;
  while (method->measure().time < problem.times().end) method->advance();
  EXPECT_LT(error_of(solver), 1e-4);
}

}  // namespace
}  // namespace mirrorflow
