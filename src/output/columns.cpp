#include "output/columns.hpp"

#include <fmt/format.h>

#include <cmath>

namespace mirrorflow {

std::string csv_of(std::span<const Columns> rows) {
  std::string text;
  for (const auto& column : rows.front()) text += column.first + ',';
  text.back() = '\n';
  for (const Columns& row : rows) {
    for (const auto& column : row)
      text += std::isnan(column.second) ? "," : fmt::format("{},", column.second);
    text.back() = '\n';
  }
  return text;
}

Json object_of(const Columns& row) {
  Json object = Json::object();
  for (const auto& [name, value] : row) object[name] = value;
  return object;
}

Columns columns_in(const Json& object) {
  Columns row;
  for (const auto& [name, value] : object.items())
    row.emplace_back(name, value.is_number() ? value.get<double>() : NAN);
  return row;
}

}  // namespace mirrorflow
