#include "study/convergence_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/codes.hpp"
#include "method/error_bounds.hpp"
#include "method/richardson.hpp"
#include "output/columns.hpp"

namespace mirrorflow {
namespace {

constexpr std::array<std::pair<std::string_view, double Norms::*>, 3> norms{
    {{"l1", &Norms::l1}, {"l2", &Norms::l2}, {"linf", &Norms::linf}}};

double value_of(const Level& level, const std::string& column) {
  return value_in(columns_of(level.last), column);
}

double mean_step(const Record& last) {
  return last.time / static_cast<double>(std::max(last.step, 1L));
}

/// One measure of the error at one level. What it lacks is NaN.
struct Measure {
  double error = NAN;
  double order = NAN;
};

/// `error_at` gives each level's true error, or else its change from the level before.
template <class Error>
Measure measure(const ConvergenceTable& table, std::size_t k, bool exact, const Error& error_at) {
  if (k < (exact ? 1U : 2U)) return {exact || k > 0 ? error_at(k) : NAN};
  const std::array errors{error_at(k - 1), error_at(k)};
  const auto h = [&](std::size_t level) { return table.spacing(level); };
  return {errors[1], (exact ? order_of_errors({h(k - 1), h(k)}, errors)
                            : order_of_changes({h(k - 2), h(k - 1), h(k)}, errors))
                         .value_or(NAN)};
}

Measure of_density(const ConvergenceTable& table, std::size_t k, double Norms::*norm = &Norms::l1) {
  return measure(table, k, !table.exact_name.empty(), [&](std::size_t level) {
    const std::optional<Norms>& error = table.levels[level].error;
    return error ? (*error).*norm : NAN;
  });
}

Measure of_quantity(const ConvergenceTable& table, std::size_t k, const Followed& quantity) {
  const auto value = [&](std::size_t level) {
    return value_of(table.levels[level], quantity.name);
  };
  Measure found = measure(table, k, quantity.exact.has_value(), [&](std::size_t level) {
    return std::abs(value(level) - (quantity.exact ? *quantity.exact : value(level - 1)));
  });
  // The stated errors of points scatter far less than their changes do.
  const auto stated = [&](std::size_t level) {
    return value_in(table.levels[level].stated, quantity.name);
  };
  if (table.on_points) found.order = measure(table, k, true, stated).order;
  return found;
}

/// On points: whether the errors that a level and the one before state fail to explain its change.
bool disagrees(const ConvergenceTable& table, std::size_t k, const Followed& quantity) {
  return k > 0 && of_quantity(table, k, quantity).error >
                      value_in(table.levels[k].stated, quantity.name) +
                          value_in(table.levels[k - 1].stated, quantity.name);
}

bool density_converges(const ConvergenceTable& table, std::size_t k) {
  const double order = of_density(table, k).order;
  return order > table.design_order || near_design(order, table.design_order);
}

/// The row of convergence.csv.
Columns row_of(const ConvergenceTable& table, std::size_t k) {
  const Level& level = table.levels[k];
  Columns row = level.size;
  const auto add = [&](std::string_view name, const Measure& found) {
    row.insert(row.end(), {{fmt::format("error_{}", name), found.error},
                           {fmt::format("order_{}", name), found.order}});
  };
  // The mesh's table has the same columns for every case.
  std::vector<std::string> names{"risk", "energy"};
  if (table.on_points) {
    names.clear();
    for (const Followed& quantity : table.followed) names.push_back(quantity.name);
  } else {
    for (const auto& [name, norm] : norms) add(name, of_density(table, k, norm));
  }
  Columns values;
  for (const std::string& name : names) {
    const auto quantity = std::ranges::find(table.followed, name, &Followed::name);
    const bool followed = quantity != table.followed.end();
    add(name, followed ? of_quantity(table, k, *quantity) : Measure());
    // Where the risk is the whole energy, that has a value but no error of its own.
    const bool known = followed || (name == names.back() && !table.followed.empty());
    (table.on_points ? row : values).emplace_back(name, known ? value_of(level, name) : NAN);
    if (table.on_points) row.emplace_back("stated_error_" + name, value_in(level.stated, name));
  }
  row.insert(row.end(), values.begin(), values.end());
  row.insert(row.end(), {{"steps", level.last.step},
                         {"step_size", mean_step(level.last)},
                         {"seconds", level.seconds}});
  return row;
}

std::string shown(double value, std::string_view format) {
  return std::isfinite(value) ? fmt::format(fmt::runtime(format), value) : "";
}

std::string caption(const ConvergenceTable& table) {
  if (table.against_characteristics) {
    return table.exact_name.empty() ? "The risk and the energy are measured against the "
                                      "characteristics, and the density against the level before"
                                    : "Each error is measured against the characteristics";
  }
  if (table.on_points) return "The orders are those of the errors that the levels state";
  if (table.exact_name.empty()) return "Each error is the change from the level before";
  const bool all_exact = std::ranges::all_of(
      table.followed, [](const Followed& quantity) { return quantity.exact.has_value(); });
  return "The density is measured against " + table.exact_name +
         (all_exact ? "" : ", and other errors are changes from the level before");
}

}  // namespace

double ConvergenceTable::spacing(std::size_t level) const {
  return in_time ? mean_step(levels[level].last) : 1 / levels[level].size.front().second;
}

Limit ConvergenceTable::limit(const Followed& quantity, std::size_t count) const {
  const std::size_t finest = count - 1;
  if (on_points) {
    const double uncertainty = disagrees(*this, finest, quantity)
                                   ? of_quantity(*this, finest, quantity).error
                                   : value_in(levels[finest].stated, quantity.name);
    return {value_of(levels[finest], quantity.name), uncertainty, !std::isnan(uncertainty)};
  }
  if (count < 2) return {};
  Richardson sequence;
  for (std::size_t k = 0; k < count; ++k) {
    if (k > 0 && !(spacing(k) < spacing(k - 1))) return {};
    sequence.spacings.push_back(spacing(k));
    sequence.values.push_back(value_of(levels[k], quantity.name));
  }
  const Extrapolation found = sequence.limit(quantity.order, density_converges(*this, finest));
  // Changes that are lost under the floor have no order, and need none.
  return {
      found.value,
      quantity.in_doubt || all_in_doubt || has_old_levels ? NAN
                                                          : found.uncertainty + quantity.floor,
      (found.asymptotic && quantity.order == design_order) || found.uncertainty <= quantity.floor};
}

std::string ConvergenceTable::csv() const {
  std::vector<Columns> rows;
  rows.reserve(levels.size());
  for (std::size_t k = 0; k < levels.size(); ++k) rows.push_back(row_of(*this, k));
  return csv_of(rows);
}

std::string ConvergenceTable::text() const {
  std::vector<std::string> lines(levels.size() + 1);
  const auto add = [&](const std::string& column, std::string_view head, int width,
                       std::string_view format) {
    lines[0] += fmt::format("{:>{}}", head, width);
    for (std::size_t k = 0; k < levels.size(); ++k) {
      lines[k + 1] +=
          fmt::format("{:>{}}", shown(value_in(row_of(*this, k), column), format), width);
    }
  };
  const std::string& size = levels[0].size.front().first;
  add(size, size, on_points ? 10 : 7, "{}");
  add("steps", "steps", 8, "{}");
  for (const auto& [column, error] : row_of(*this, levels.size() - 1)) {
    if (!column.starts_with("error_") || std::isnan(error)) continue;
    const std::string name = column.substr(column.find('_') + 1);
    if (on_points) add(name, name, 17, "{:.9g}");
    add(column, on_points ? "change" : name, 11, "{:.3e}");
    if (on_points) add("stated_" + column, "stated", 10, "{:.1e}");
    add("order_" + name, "order", 6, "{:.2f}");
  }
  add("seconds", "seconds", 9, "{:.2f}");

  std::string text = caption(*this) + ".\n\n";
  for (const std::string& line : lines) text += line + '\n';
  for (const Followed& quantity : followed) {
    const Limit found = limit(quantity);
    if (std::isnan(found.value)) continue;
    text += fmt::format("\n{}{} {}", on_points ? "" : "extrapolated ", quantity.name,
                        with_error(found.value, found.uncertainty));
    if (in_time && !on_points) text += " on this mesh";
    text += shown(quantity.exact.value_or(NAN),
                  against_characteristics ? "  (characteristics {:.9g})" : "  (exactly {:.9g})");
  }
  return text;
}

/// An order below the scheme's is common, and the uncertainty allows for it. Even a jump converges
/// at order 1/2 (LeVeque 2002, section 8.7), so a lower one says that the mesh is too coarse.
Diagnostics ConvergenceTable::notices() const {
  const std::size_t finest = levels.size() - 1;
  if (has_old_levels) return {{Code::levels_without_errors}};
  if (all_in_doubt || std::ranges::any_of(followed, &Followed::in_doubt))
    return {{Code::finest_level_in_doubt, {{"level", levels.back().folder}}}};
  for (const Followed& quantity : followed) {
    if (disagrees(*this, finest, quantity))
      return {{Code::levels_disagree, {{"quantity", quantity.name}}}};
  }
  const Measure density = of_density(*this, finest);
  if (on_points || density.error < 1e-12 || density.order >= 0.45) return {};
  if (std::isnan(density.order)) return {{Code::no_order}};
  return {{Code::low_order, {{"design_order", design_order}, {"order", density.order}}}};
}

Json ConvergenceTable::details() const {
  const bool whole = design_order == std::floor(design_order);
  Json details{{"study", in_time     ? "time"
                         : on_points ? "points"
                                     : "mesh"},
               {"order", whole ? Json(static_cast<int>(design_order)) : Json(design_order)},
               {"reference", exact_name.empty() ? "successive levels" : exact_name}};
  bool asymptotic = notices().empty() && (on_points || density_converges(*this, levels.size() - 1));
  for (const Followed& quantity : followed) {
    if (quantity.exact) details["exact_" + quantity.name] = *quantity.exact;
    const Limit found = limit(quantity);
    if (std::isnan(found.value)) continue;
    details["extrapolated_" + quantity.name] = found.value;
    details[quantity.name + "_uncertainty"] = found.uncertainty;
    asymptotic = asymptotic && (found.asymptotic || quantity.exact);
  }
  details["asymptotic"] = asymptotic;
  return details;
}

}  // namespace mirrorflow
