// The table [energy].
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/codes.hpp"
#include "input/case_sections.hpp"
#include "model/catalogue.hpp"

namespace mirrorflow {
namespace {

/// A number, or a formula in t.
void read_schedule(const Section& section, std::string_view key, double& value,
                   std::optional<Formula>& schedule) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || c == '/' || c == '^'; };
  if (!section.has(key) || section.at(key).kind != Value::Kind::text ||
      to_number(section.text(key)) || std::ranges::none_of(section.text(key), is_letter)) {
    value = section.non_negative(key, 0);
    return;
  }
  Formula formula = read_formula(section, key, {"t"});
  if (formula.uses("t")) {
    value = 1;
    schedule = std::move(formula);
    return;
  }
  value = formula({0.0});
  section.require(std::isfinite(value) && value >= 0, key, "`rule=zero or positive`");
}

/// ½∬W(θ − θ′) dρ dρ sees only the even part of W, so a force from any other part has no energy.
void require_even(const Section& section, const Energy& energy, std::size_t parameters) {
  for (int trial = 1; trial <= 200; ++trial) {
    std::vector<double> gap;
    std::vector<double> opposite;
    for (std::size_t d = 0; d < std::min(parameters, kernel_components); ++d) {
      gap.push_back(std::pow(10.0, trial % 5 - 3) * std::sin(trial * std::sqrt(2.0 + d)));
      opposite.push_back(-gap.back());
    }
    const double here = energy.kernel(gap);
    const double there = energy.kernel(opposite);
    if (std::isnan(here) == std::isnan(there) &&
        !(std::abs(here - there) > 1e-9 * std::abs(here) + 1e-14))
      continue;
    section.fail(
        Code::not_even, "interaction",
        {"must be even, W(z) = W(-z), but it is {:.6g} at z = ({:.3g}) and {:.6g} at minus that",
         here, fmt::join(gap, ", "), there});
  }
}

void read_interaction(const Section& section, std::size_t parameters, Energy& energy) {
  const Formula kernel = read_formula(section, "interaction", {"r", "z1", "z2", "z3"});
  for (std::size_t d = 1; d <= kernel_components; ++d) {
    if (!kernel.uses(fmt::format("z{}", d))) continue;
    energy.directional = true;
    if (d > parameters)
      section.fail("interaction", "uses `variable=z{}`, but there are `parameters={}` parameters",
                   d, parameters);
  }
  energy.interaction = kernel;
  if (energy.directional) require_even(section, energy, parameters);
}

}  // namespace

Energy read_energy(const Section& section, std::size_t parameters) {
  Energy energy;
  read_schedule(section, "weight_decay", energy.weight_decay, energy.weight_decay_schedule);
  read_schedule(section, "temperature", energy.temperature, energy.temperature_schedule);
  if (section.has("confinement")) {
    energy.confinement = read_formula(section, "confinement", theta_variables(parameters, {"t"}));
    energy.moving_confinement = energy.confinement->uses("t");
  }
  if (section.has("interaction")) read_interaction(section, parameters, energy);
  return energy;
}

void check_schedules(const Energy& energy, double end) {
  constexpr int times = 4096;
  for (int k = 0; k <= times && energy.scheduled(); ++k) energy.at(end * k / times);
}

}  // namespace mirrorflow
