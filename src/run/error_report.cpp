#include "run/error_report.hpp"

#include <fmt/format.h>

#include <cmath>

namespace mirrorflow {

std::string errors_table(const ErrorBounds& bounds) {
  std::string text;
  for (const auto& column : bounds.rows.front()) text += column.first + ',';
  text.back() = '\n';
  for (const Columns& row : bounds.rows) {
    for (const auto& column : row)
      text += std::isnan(column.second) ? "," : fmt::format("{},", column.second);
    text.back() = '\n';
  }
  return text;
}

Json error_details(const ErrorBounds& bounds) {
  Json details{{"errors", Json::object()}, {"unresolved_from", nullptr}};
  for (const auto& [name, bound] : bounds.rows.back()) {
    if (name != "time") details["errors"][name] = bound;  // NaN is written as null
  }
  if (bounds.unresolved_from) details["unresolved_from"] = *bounds.unresolved_from;
  details.update(bounds.details);
  return details;
}

std::vector<std::string> error_lines(const Model& model, const Record& last,
                                     const ErrorBounds& bounds) {
  constexpr std::size_t most_parameters_shown = 3;
  std::vector<std::string> names;
  for (const char* moment : {"mean", "var"}) {
    for (std::size_t i = 1; i <= last.mean.size() && last.mean.size() <= most_parameters_shown; ++i)
      names.push_back(fmt::format("{}_{}", moment, i));
  }
  names.emplace_back("entropy");
  const Energy& energy = model.energy;
  if (energy.has_external() || energy.interaction || energy.temperature > 0)
    names.emplace_back(std::isnan(last.energy) ? "potential_energy" : "energy");
  for (const auto& entry : model.observed) names.push_back(entry.first);
  if (model.data) names.insert(names.end(), {"test_risk", "risk"});

  const Columns values = bounded_columns(last);
  std::vector<std::string> lines;
  for (const std::string& name : names) {
    const double value = value_in(values, name);
    if (!std::isnan(value))
      lines.push_back(
          fmt::format("{:9} {}", name, with_error(value, value_in(bounds.rows.back(), name))));
  }
  return lines;
}

}  // namespace mirrorflow
