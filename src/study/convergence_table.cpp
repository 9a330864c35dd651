#include "study/convergence_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/codes.hpp"
#include "method/error_bounds.hpp"
#include "method/richardson.hpp"

namespace mirrorflow {
namespace {

using Column = std::vector<std::optional<double>>;

/// One measure of the error, level by level.
struct Measure {
  std::string name;
  Column errors;
  Column orders;
};

/// A number that each level gives, and whose limit is wanted.
struct Followed {
  std::string name;
  double Level::*value;
  bool present;
  std::optional<double> exact;
  Assessment assessment;
};

std::array<Followed, 2> quantities(const ConvergenceTable& table) {
  return {{{"risk", &Level::risk, table.has_risk, table.exact_risk, table.risk},
           {"energy", &Level::energy, table.has_energy, table.exact_energy, table.energy}}};
}

Measure with_orders(const ConvergenceTable& table, std::string name, Column errors, bool exact) {
  Column orders(errors.size());
  const auto h = [&](std::size_t k) { return table.levels[k].spacing; };
  for (std::size_t k = 1; k < errors.size(); ++k) {
    if (!errors[k - 1] || !errors[k]) continue;
    const std::array pair{*errors[k - 1], *errors[k]};
    orders[k] = exact ? order_of_errors({h(k - 1), h(k)}, pair)
                      : order_of_changes({h(k - 2), h(k - 1), h(k)}, pair);
  }
  return {std::move(name), std::move(errors), std::move(orders)};
}

std::vector<Measure> measures(const ConvergenceTable& table) {
  const std::vector<Level>& levels = table.levels;
  std::vector<Measure> all;
  for (const auto& [name, norm] :
       {std::pair{"l1", &Norms::l1}, {"l2", &Norms::l2}, {"linf", &Norms::linf}}) {
    Column errors(levels.size());
    for (std::size_t k = 0; k < levels.size(); ++k) {
      if (const std::optional<Norms>& error = levels[k].error) errors[k] = (*error).*norm;
    }
    all.push_back(with_orders(table, name, errors, !table.exact_name.empty()));
  }
  for (const Followed& quantity : quantities(table)) {
    Column errors(levels.size());
    for (std::size_t k = quantity.exact ? 0 : 1; k < levels.size() && quantity.present; ++k) {
      errors[k] = std::abs(levels[k].*quantity.value -
                           (quantity.exact ? *quantity.exact : levels[k - 1].*quantity.value));
    }
    all.push_back(with_orders(table, quantity.name, errors, quantity.exact.has_value()));
  }
  return all;
}

bool density_converges(const ConvergenceTable& table) {
  const double order = measures(table).front().orders.back().value_or(0);
  return order > table.design_order || near_design(order, table.design_order);
}

std::optional<Limit> limit_of(const ConvergenceTable& table, const Followed& quantity) {
  std::vector<double> spacings;
  std::vector<double> values;
  for (const Level& level : table.levels) {
    if (!spacings.empty() && !(level.spacing < spacings.back())) return std::nullopt;
    spacings.push_back(level.spacing);
    values.push_back(level.*quantity.value);
  }
  if (!quantity.present || values.size() < 2) return std::nullopt;
  const auto [floor, order, in_doubt] = quantity.assessment;
  const Extrapolation limit = extrapolate(spacings, values, order, density_converges(table));
  // Changes that are lost under the floor have no order, and need none.
  return Limit{limit.value, in_doubt || table.has_old_levels ? NAN : limit.uncertainty + floor,
               floor,
               (limit.asymptotic && order == table.design_order) || limit.uncertainty <= floor};
}

/// Whether the density and every number converge at the scheme's order.
bool asymptotic(const ConvergenceTable& table) {
  return density_converges(table) &&
         std::ranges::all_of(quantities(table), [&](const Followed& quantity) {
           const std::optional<Limit> limit = limit_of(table, quantity);
           return !limit || limit->asymptotic || quantity.exact;
         });
}

std::string shown(const std::optional<double>& value, std::string_view format) {
  return value ? fmt::format(fmt::runtime(format), *value) : "";
}

}  // namespace

std::string ConvergenceTable::csv() const {
  const std::vector<Measure> all = measures(*this);
  const bool solid = !levels.empty() && levels[0].cells[2] > 1;
  std::string text = solid ? "cells,cells_2,cells_3" : "cells,cells_2";
  for (const Measure& measure : all) text += fmt::format(",error_{0},order_{0}", measure.name);
  text += ",risk,energy,steps,step_size,seconds\n";
  for (std::size_t k = 0; k < levels.size(); ++k) {
    const Level& level = levels[k];
    text += fmt::format("{},{}", level.cells[0],
                        level.cells[1] > 1 ? std::to_string(level.cells[1]) : "");
    if (solid) text += fmt::format(",{}", level.cells[2]);
    for (const Measure& measure : all)
      text += ',' + shown(measure.errors[k], "{}") + ',' + shown(measure.orders[k], "{}");
    text += ',' + (has_risk ? shown(level.risk, "{}") : "");
    text += ',' + (has_risk || has_energy ? shown(level.energy, "{}") : "");
    text += fmt::format(",{},{},{}\n", level.steps, level.step_size, level.seconds);
  }
  return text;
}

std::string ConvergenceTable::text() const {
  std::vector<Measure> all = measures(*this);
  std::erase_if(all, [](const Measure& measure) { return !measure.errors.back(); });
  std::string text = exact_name.empty() ? "Each error is the change from the level before"
                                        : "The density is measured against " + exact_name;
  if (against_characteristics && exact_name.empty()) {
    text =
        "The risk and the energy are measured against the characteristics, and the density "
        "against the level before";
  } else if (against_characteristics) {
    text = "Each error is measured against the characteristics";
  } else if (!exact_name.empty() && ((has_risk && !exact_risk) || has_energy)) {
    text += ", and other errors are changes from the level before";
  }
  text += fmt::format(".\n\n{:>7} {:>7}", "cells", "steps");
  for (const Measure& measure : all) text += fmt::format(" {:>10} order", measure.name);
  text += "  seconds";
  for (std::size_t k = 0; k < levels.size(); ++k) {
    text += fmt::format("\n{:7} {:7}", levels[k].cells[0], levels[k].steps);
    for (const Measure& measure : all) {
      text += fmt::format(" {:>10} {:>5}", shown(measure.errors[k], "{:.3e}"),
                          shown(measure.orders[k], "{:.2f}"));
    }
    text += fmt::format(" {:8.2f}", levels[k].seconds);
  }
  text += '\n';
  for (const Followed& quantity : quantities(*this)) {
    if (const std::optional<Limit> limit = limit_of(*this, quantity)) {
      text += fmt::format("\nextrapolated {} {}", quantity.name,
                          with_error(limit->value, limit->uncertainty));
      if (in_time) text += " on this mesh";
      text += shown(quantity.exact,
                    against_characteristics ? "  (characteristics {:.9g})" : "  (exactly {:.9g})");
    }
  }
  return text;
}

Limit ConvergenceTable::main_limit() const {
  return limit_of(*this, quantities(*this)[has_risk ? 0 : 1]).value();
}

/// An order below the scheme's is common, and the uncertainty allows for it. Even a jump converges
/// at order 1/2 (LeVeque 2002, section 8.7), so a lower one says that the mesh is too coarse.
Diagnostics ConvergenceTable::notices() const {
  if (has_old_levels) return {{Code::levels_without_errors}};
  if (risk.in_doubt || energy.in_doubt)
    return {{Code::finest_level_in_doubt, {{"level", levels.back().folder}}}};
  const Measure density = measures(*this).front();
  const std::optional<double> order = density.orders.back();
  if (density.errors.back().value_or(1) < 1e-12) return {};
  if (!order) return {{Code::no_order}};
  if (*order >= 0.45) return {};
  return {{Code::low_order, {{"design_order", design_order}, {"order", *order}}}};
}

Json ConvergenceTable::details() const {
  Json details{{"study", in_time ? "time" : "mesh"},
               {"order", design_order},
               {"reference", exact_name.empty() ? "successive levels" : exact_name},
               {"asymptotic", asymptotic(*this) && notices().empty()}};
  for (const Followed& quantity : quantities(*this)) {
    if (quantity.exact) details["exact_" + quantity.name] = *quantity.exact;
    if (const std::optional<Limit> limit = limit_of(*this, quantity)) {
      details["extrapolated_" + quantity.name] = limit->value;
      details[quantity.name + "_uncertainty"] = limit->uncertainty;
    }
  }
  return details;
}

}  // namespace mirrorflow
