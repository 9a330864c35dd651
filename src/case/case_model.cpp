// The tables of a case file that pose the problem.
#include <fmt/format.h>

#include <cmath>

#include "case/case_sections.hpp"
#include "model/catalogue.hpp"
#include "model/distributions.hpp"

namespace mirrorflow {
namespace {

/// A start with less than this outside the domain is cut off there, like one that a wall crosses.
constexpr double most_mass_outside = 0.01;

Shared<Potential> read_potential(const Section& document, const CustomParts& parts) {
  const bool written = document.has("potential") && !document.overridden("potential");
  const Section potential = document.section("potential");
  if (!potential.has("type") && (!written || document.has("velocity"))) {
    potential.choice("type", {"euclidean"}, 0);
  }
  return make_potential(potential, parts);
}

void read_learning(const Section& document, const CustomParts& parts, Case& problem) {
  if (!document.has("data") && !document.has("unit") && !document.has("loss")) return;
  for (const auto* table : {"data", "unit", "loss"}) {
    if (document.has(table)) continue;
    document.fail("", fmt::format("the table [{}] is missing. Give [data], [unit] and [loss] "
                                  "together, or none of them",
                                  table));
  }
  Model& model = problem.model;
  model.unit = make_unit(document.section("unit"), parts);
  model.loss = make_loss(document.section("loss"), parts);
  model.data =
      make_data(document.section("data"),
                {model.unit, model.loss,
                 [&](const Section& data) { return read_csv_samples(data, *model.loss, problem); },
                 [&](std::string note) { problem.notes.push_back(std::move(note)); }});
}

Energy read_energy(const Section& section) {
  section.allow({"weight_decay", "temperature", "confinement", "interaction"});
  Energy energy;
  energy.weight_decay = section.non_negative("weight_decay", 0);
  energy.temperature = section.non_negative("temperature", 0);
  if (section.has("confinement")) {
    energy.confinement = read_formula(section, "confinement", {"theta1", "theta2"});
  }
  if (section.has("interaction")) energy.interaction = read_formula(section, "interaction", {"r"});
  return energy;
}

/// What moves the density: data and energy terms, or a prescribed velocity.
void read_dynamics(const Section& document, const CustomParts& parts, Case& problem) {
  Model& model = problem.model;
  if (document.has("velocity")) {
    for (const auto* table : {"data", "unit", "loss", "energy"}) {
      if (!document.has(table)) continue;
      document.fail(table, "cannot be given with [velocity], which prescribes the whole motion");
    }
    model.flow = make_flow(document.section("velocity"));
    return;
  }
  read_learning(document, parts, problem);
  model.energy = read_energy(document.section("energy"));
  const Energy& energy = model.energy;
  if (!model.data && !energy.has_external() && !energy.interaction && energy.temperature == 0) {
    document.fail("",
                  "nothing moves the density. Give [data] with [unit] and [loss], a term in "
                  "[energy], or a prescribed [velocity]");
  }
}

/// By draws at the points of a Kronecker sequence, which are the same in every run.
double mass_outside(const InitialDensity& initial, const Potential& potential) {
  const std::optional<Region> bulk = initial.support(most_mass_outside / 10);
  if (!bulk) return 0;
  const auto inside = [&](double a, double b) { return potential.contains(Point{a, b}); };
  // The domain is convex.
  if (inside(bulk->lower[0], bulk->lower[1]) && inside(bulk->lower[0], bulk->upper[1]) &&
      inside(bulk->upper[0], bulk->lower[1]) && inside(bulk->upper[0], bulk->upper[1])) {
    return 0;
  }
  constexpr int draws = 20'000;
  int outside = 0;
  for (int k = 0; k < draws; ++k) {
    const std::optional<Point> theta = initial.draw(evenly_spread(k));
    if (theta && !potential.contains(*theta)) ++outside;
  }
  return static_cast<double>(outside) / draws;
}

void read_start(const Section& document, Model& model) {
  if (!document.has("initial")) {
    document.fail("", "the table [initial] is missing. It gives the density at time 0");
  }
  model.initial = make_initial(document.section("initial"));
  const double outside = mass_outside(*model.initial, *model.potential);
  if (outside <= most_mass_outside) return;
  document.fail("initial",
                fmt::format("puts {:.3g} % of its mass outside the potential's domain ({}). Move "
                            "it inside the domain or make it narrower, or change potential.type",
                            100 * outside, model.potential->domain()));
}

}  // namespace

void read_model(const Section& document, const CustomParts& parts, Case& problem) {
  problem.model.potential = read_potential(document, parts);
  read_dynamics(document, parts, problem);
  read_start(document, problem.model);
  if (document.has("exact")) {
    const Section exact = document.section("exact");
    exact.allow({"density"});
    problem.model.exact = read_formula(exact, "density", {"theta1", "theta2", "t"});
  }
  for (const std::string_view table : model_tables) {
    if (!document.has(table)) continue;
    for (const Value& item : document.at(table).items) {
      problem.model_settings[fmt::format("{}.{}", table, item.key)] = item.toml();
    }
  }
}

}  // namespace mirrorflow
