#include "points/ensemble.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "model/catalogue.hpp"
#include "points/ensemble_diagnostics.hpp"
#include "support/cases.hpp"

namespace mirrorflow {
namespace {

const std::string energy_case = R"([energy]
weight_decay = 1e-12
[initial]
type = "gaussian"
[time]
end = 0
)";

/// The last row of the history.
std::map<std::string, double> trained(const Strings& overrides, const Training& training) {
  const Case problem = parse_case(energy_case, "case.toml", overrides);
  Ensemble ensemble(problem, Sampler(problem), training, Communicator::self());
  ensemble.advance_to(training.updates_by(problem.times().end));
  const Columns columns = EnsembleDiagnostics(ensemble).columns();
  return {columns.begin(), columns.end()};
}

/// Four standard errors of a normal sample's variance, relative to that variance.
double scatter(const Training& training) { return 4 * std::sqrt(2.0 / training.width); }

// Weight decay alone has the update ∇ψ(θ') = ∇ψ(θ) − step λθ, which has no randomness.
TEST(Ensemble, EveryPotentialUpdatesInTheMirrorDomain) {
  for (const auto& entry : potential_types()) {
    SCOPED_TRACE(entry.name);
    const bool negative = entry.name == "gamma";
    const Case problem =
        parse_case(energy_case, "case.toml",
                   {fmt::format("potential={{type = '{}', scale = 2{}{}}}", entry.name,
                                entry.example.empty() ? "" : ", ", entry.example),
                    "energy.weight_decay=3", negative ? "initial.mean=-0.3" : "initial.mean=0.3",
                    "initial.std=0.03"});
    Ensemble ensemble(problem, Sampler(problem), {.width = 37}, Communicator::self());
    const Points before = ensemble.thetas();
    ensemble.advance_to(1);
    for (std::size_t k = 0; k < before.size(); ++k) {
      Point from{0, 0};
      Point to{0, 0};
      problem.model().potential->gradient(before[k], from);
      problem.model().potential->gradient(ensemble.thetas()[k], to);
      for (int d = 0; d < 2; ++d) {
        EXPECT_NEAR(to[d] - from[d], -3.0 / 37 * before[k][d], 1e-12);
      }
    }
  }
}

TEST(Ensemble, DrawsAFormulaWithOrWithoutABox) {
  const Training training{.width = 200'000};
  const Strings dirichlet{"potential.type=simplex", "initial.type=formula",
                          "initial.density=theta1^3 * theta2 * (1 - theta1 - theta2)^3"};
  const auto row = trained(dirichlet, training);  // Dirichlet(4, 2, 4)
  EXPECT_NEAR(row.at("mean_1"), 0.4, 4 * std::sqrt(0.022 / training.width));
  EXPECT_NEAR(row.at("var_2") / (0.2 * 0.8 / 11), 1, 1.2 * scatter(training));

  // Uniform in θ on [1, e] × [1, e²].
  const auto boxed = trained({"potential.type=shannon", "initial.type=formula", "initial.density=1",
                              "mesh={coordinates = 'mirror', lower = [0, 0], upper = [1, 2]}"},
                             training);
  EXPECT_NEAR(boxed.at("mean_2"), (1 + std::exp(2)) / 2, 4 * std::sqrt(3.5 / training.width));
  EXPECT_NEAR(boxed.at("var_1") / (std::pow(std::exp(1) - 1, 2) / 12), 1, scatter(training));
}

TEST(Ensemble, DrawsAgainOutsideTheDomain) {
  const Case problem =
      parse_case(energy_case, "case.toml", {"potential.type=shannon", "initial.mean=[2.4, 9]"});
  const Ensemble ensemble(problem, Sampler(problem), {.width = 400'000}, Communicator::self());
  double sum = 0;
  for (std::size_t k = 0; k < ensemble.width(); ++k) {
    ASSERT_GT(ensemble.thetas()[k][0], 0);
    sum += ensemble.thetas()[k][0];
  }
  // The truncated normal's mean is 2.4 + φ(2.4) / Φ(2.4).
  EXPECT_NEAR(sum / ensemble.width(), 2.42258, 4 / std::sqrt(ensemble.width()));
}

TEST(Ensemble, LangevinFollowsTheGaussiansVariance) {
  const Training training{.width = 20'000, .step = 100};
  const auto row =
      trained({"energy.weight_decay=2", "energy.temperature=0.5", "time.end=0.4"}, training);
  const double variance = 0.25 + 0.75 * std::exp(-1.6);
  EXPECT_NEAR(row.at("var_1") / variance, 1, scatter(training));
  EXPECT_NEAR(row.at("var_2") / variance, 1, scatter(training));
  EXPECT_FALSE(row.contains("energy"));
}

TEST(Ensemble, LangevinReachesTheGibbsStateUnderAnyPotential) {
  const Training training{.width = 5000, .step = 25};
  for (const char* potential : {"{type = 'quadratic', matrix = [[1, 0.6], [0.6, 0.7]]}",
                                "{type = 'norm-squared', p = 1.5, scale = 0.5}",
                                "{type = 'power', p = 1.3}", "{type = 'hypentropy', beta = 0.5}"}) {
    SCOPED_TRACE(potential);
    const auto row = trained({std::string("potential=") + potential, "energy.weight_decay=2",
                              "energy.temperature=1", "initial.std=0.2", "time.end=3"},
                             training);
    EXPECT_NEAR(row.at("var_1") / 0.5, 1, scatter(training));
    EXPECT_NEAR(row.at("var_2") / 0.5, 1, scatter(training));
    EXPECT_NEAR(row.at("cov_12") / 0.5, 0, scatter(training));
  }
}

TEST(Ensemble, LangevinOnTheSimplexReachesTheDirichletState) {
  const Training training{.width = 4000, .step = 4};
  const auto row = trained({"potential.type=simplex", "energy.temperature=1",
                            "initial.mean=[0.5, 0.2]", "initial.std=0.02", "time.end=0.3",
                            "energy.confinement=-6 * log(theta1 * theta2 * (1 - theta1 - theta2))"},
                           training);
  EXPECT_NEAR(row.at("mean_1"), 1.0 / 3, 4 / std::sqrt(99.0 * training.width));
  EXPECT_NEAR(row.at("var_2") * 99, 1, scatter(training));
}

TEST(Ensemble, InteractionFollowsItsVarianceLawAndEndsAsTheDisc) {
  const Training training{.width = 2000};
  const Strings disc{"energy.interaction=r^2/2 - log(r)", "initial.std=0.1"};
  for (const double end : {0.5, 3.0}) {
    Strings overrides = disc;
    overrides.push_back(fmt::format("time.end={}", end));
    const auto row = trained(overrides, training);
    EXPECT_NEAR((row.at("var_1") + row.at("var_2")) / (0.5 - 0.48 * std::exp(-2 * end)), 1, 0.03);
    if (end < 3) continue;
    EXPECT_NEAR(row.at("energy"), 3.0 / 8, 0.005);
  }
}

TEST(Ensemble, APeriodicMeshWrapsUnitsAndTheirDistances) {
  // The two clusters are 0.2 apart across the seam, and meet at 1.1, which is 0.1.
  const auto row = trained(
      {"mesh={boundary = 'periodic', lower = 0, upper = 1}", "energy.interaction=r^2/2",
       "initial={type = 'gaussian-mixture', components = [{mean = [0.95, 0.5], std = 0.005}, "
       "{mean = [0.25, 0.5], std = 0.005}]}",
       "time.end=6"},
      {.width = 1000});
  EXPECT_NEAR(row.at("mean_1"), 0.1, 0.03);
  EXPECT_LT(row.at("var_1"), 1e-5);
}

TEST(Ensemble, FailsWhereAnIterateDoesNotExist) {
  const auto message = [](const Strings& overrides) -> std::string {
    try {
      trained(overrides, {.width = 10});
    } catch (const RunError& failure) {
      return failure.what();
    }
    return "";
  };
  EXPECT_NE(message({"potential.type=burg", "initial.mean=1", "initial.std=0.1", "time.end=3",
                     "energy.confinement=-theta1"})
                .find("outside the potential's mirror domain"),
            std::string::npos);
  EXPECT_NE(message({"energy.weight_decay=1e6", "time.end=100"}).find("no longer finite"),
            std::string::npos);
}

TEST(Ensemble, CountsTheNoisyMovesThatItHoldsBack) {
  const Case problem =
      parse_case(energy_case, "case.toml", {"potential.type=softplus", "energy.temperature=1"});
  Ensemble ensemble(problem, Sampler(problem), {.width = 100, .step = 10}, Communicator::self());
  ensemble.advance_to(5);
  EXPECT_GT(ensemble.log().held_back, 0);
  for (const double omega : ensemble.omegas().coordinates) EXPECT_TRUE(omega > 0 && omega < 1);
}

}  // namespace
}  // namespace mirrorflow
