#include "method/quantity.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "input/case.hpp"

namespace mirrorflow {
namespace {

double variance_in(const Columns& row, int axis) {
  return value_in(row, "var_" + std::to_string(axis + 1));
}

}  // namespace

Quantity::Quantity(std::string column, int count) : name(std::move(column)), parameters(count) {
  for (const auto& [known, its_kind] : {std::pair{"risk", Kind::risk},
                                        {"test_risk", Kind::test_risk},
                                        {"potential", Kind::potential},
                                        {"energy", Kind::energy},
                                        {"entropy", Kind::entropy},
                                        {"margin", Kind::margin}}) {
    if (name == known) kind = its_kind;
  }
  const std::size_t digits = name.find('_') + 1;
  const double number = to_number(name.substr(digits)).value_or(0);
  if (number < 1 || number > parameters) return;
  axis = static_cast<int>(number) - 1;
  if (name == "mean_" + std::to_string(axis + 1)) kind = Kind::mean;
  if (name == "var_" + std::to_string(axis + 1)) kind = Kind::variance;
}

double Quantity::scale(const Columns& first, const Columns& last) const {
  const auto root_mean_square = [&](const Columns& row) {
    const double mean = value_in(row, "mean_" + std::to_string(axis + 1));
    return std::sqrt(mean * mean + std::max(variance_in(row, axis), 0.0));
  };
  const double of_mean = std::max(root_mean_square(last), root_mean_square(first) / 10);
  const double end = value_in(last, name);
  const double own = std::fmax(std::abs(end), std::abs(value_in(first, name)) / 10);
  switch (kind) {
    case Kind::mean:
      return of_mean;
    case Kind::variance:
      return std::max(end, of_mean * of_mean / 100);
    case Kind::entropy:
      return parameters;
    case Kind::margin:
      return std::max(own, 1.0);
    default:
      return own;
  }
}

double Quantity::size(const Columns& first, const Columns& last) const {
  const double start = value_in(first, name);
  const double end = value_in(last, name);
  const double larger = std::max(std::abs(start), std::abs(end));
  switch (kind) {
    case Kind::entropy:
      return 1 + std::abs(end - start);
    case Kind::mean:
      return std::abs(end - start) + 1e-3 * std::abs(end) +
             std::sqrt(std::max({variance_in(first, axis), variance_in(last, axis), 0.0}));
    case Kind::margin:  // it may be near zero, and h is on the scale of the labels
      return std::max(larger, 1.0);
    default:
      return larger;
  }
}

double Quantity::unit(const Columns& row) const {
  return kind == Kind::mean ? std::sqrt(variance_in(row, axis)) : 2 * variance_in(row, axis);
}

std::vector<std::string> objectives(const Case& problem) {
  const Energy& energy = problem.model().energy;
  const bool noisy = energy.temperature > 0;
  const bool on_points = problem.scheme.on_points();
  std::vector<std::string> names;
  if (problem.model().data) names.emplace_back("risk");
  if (energy.has_external() || energy.interaction || (noisy && !on_points))
    names.emplace_back(noisy && on_points ? "potential_energy" : "energy");
  return names;
}

Columns bounded_columns(const Record& record) {
  Columns columns = columns_of(record);
  columns.resize(columns.size() - record.further_columns.size());
  std::erase_if(columns, [&](const auto& column) {
    return Quantity(column.first, static_cast<int>(record.mean.size())).kind ==
           Quantity::Kind::other;
  });
  std::ranges::copy_if(record.further_columns, std::back_inserter(columns), [](const auto& column) {
    return column.first != "accuracy" && column.first != "test_accuracy";
  });
  return columns;
}

}  // namespace mirrorflow
