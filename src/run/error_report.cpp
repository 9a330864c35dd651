#include "run/error_report.hpp"

#include <fmt/format.h>

#include <cmath>

#include "output/columns.hpp"

namespace mirrorflow {

Json error_details(const ErrorBounds& bounds) {
  Json details{{"errors", object_of(bounds.at_end())}, {"unresolved_from", nullptr}};
  if (bounds.unresolved_from) details["unresolved_from"] = *bounds.unresolved_from;
  details.update(bounds.details);
  return details;
}

std::vector<std::string> error_lines(const Case& problem, const Record& last,
                                     const ErrorBounds& bounds) {
  constexpr std::size_t most_parameters_shown = 3;
  std::vector<std::string> names;
  for (const char* moment : {"mean", "var"}) {
    for (std::size_t i = 1; i <= last.mean.size() && last.mean.size() <= most_parameters_shown; ++i)
      names.push_back(fmt::format("{}_{}", moment, i));
  }
  names.emplace_back("entropy");
  const Model& model = problem.model();
  const std::vector<std::string> main = objectives(problem);
  names.insert(names.end(), main.begin() + (model.data ? 1 : 0), main.end());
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
