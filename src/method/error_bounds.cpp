#include "method/error_bounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "output/columns.hpp"

namespace mirrorflow {

double rounded_bound(double bound) {
  if (!std::isnormal(bound)) return std::isfinite(bound) ? 0 : NAN;
  const double unit = std::pow(10.0, std::floor(std::log10(bound)) - 1);
  return to_number(fmt::format("{:.2g}", std::ceil(bound / unit * (1 - 1e-9)) * unit))
      .value_or(NAN);
}

std::string with_error(double value, double error) {
  if (!std::isfinite(error)) return fmt::format("{:.6g}, with no error bound", value);
  if (error == 0) return fmt::format("{:.10g} ± 0", value);
  const auto place_of = [](double x) { return static_cast<int>(std::floor(std::log10(x) + 1e-9)); };
  const double first = std::pow(10.0, place_of(error));
  const double shown = std::ceil(error / first * (1 - 1e-9)) * first;
  const int place = place_of(shown);
  const double size = std::max(std::abs(value), shown);
  if (size >= 1e-3 && place >= -9 && place <= 5) {
    const double unit = std::pow(10.0, place);
    const double rounded = place > 0 ? std::nearbyint(value / unit) * unit : value;
    const bool zero = std::abs(value) <= unit / 2;  // and not −0
    return fmt::format("{0:.{2}f} ± {1:.{2}f}", zero ? 0 : rounded, shown, std::max(-place, 0));
  }
  if (!std::isnormal(value)) return fmt::format("{:g} ± {:.0e}", value, shown);
  const int decimals = std::clamp(place_of(std::abs(value)) - place, 0, 15);
  return fmt::format("{:.{}e} ± {:.0e}", value, decimals, shown);
}

ThinnedHistory::ThinnedHistory(const Json& stored) : stride_(stored.at("stride")) {
  for (const Json& row : stored.at("rows")) rows_.emplace_back(row.at(0), columns_in(row.at(1)));
}

Json ThinnedHistory::to_json() const {
  Json rows = Json::array();
  for (const auto& [step, columns] : rows_) rows.push_back(Json::array({step, object_of(columns)}));
  return {{"stride", stride_}, {"rows", rows}};
}

void ThinnedHistory::add(long step, Columns row) {
  constexpr std::size_t most_rows = 64;
  rows_.emplace_back(step, std::move(row));
  if (rows_.size() <= most_rows) return;
  stride_ *= 2;
  std::erase_if(rows_, [&](const auto& kept) { return !wants(kept.first); });
}

std::vector<Columns> ThinnedHistory::ending_with(Columns last) const {
  std::vector<Columns> rows;
  for (const auto& row : rows_) {
    if (value_in(row.second, "time") < value_in(last, "time")) rows.push_back(row.second);
  }
  rows.push_back(std::move(last));
  return rows;
}

}  // namespace mirrorflow
