#include "study/point_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/codes.hpp"
#include "method/error_bounds.hpp"

namespace mirrorflow {
namespace {

double value_of(const PointLevel& level, const std::string& quantity) {
  return value_in(columns_of(level.last), quantity);
}

double step_size(const PointLevel& level) {
  return level.last.time / static_cast<double>(std::max(level.last.step, 1L));
}

/// From the level before. It is NaN for the first.
double change(const PointTable& table, std::size_t k, const std::string& quantity) {
  if (k == 0) return NAN;
  return std::abs(value_of(table.levels[k], quantity) - value_of(table.levels[k - 1], quantity));
}

/// That of the stated errors, which scatter far less than the changes do.
double observed_order(const PointTable& table, std::size_t k, const std::string& quantity) {
  if (k == 0) return NAN;
  const PointLevel& coarse = table.levels[k - 1];
  const PointLevel& fine = table.levels[k];
  const double ratio = table.in_time
                           ? step_size(coarse) / step_size(fine)
                           : static_cast<double>(fine.points) / static_cast<double>(coarse.points);
  return std::log(coarse.errors.at(quantity) / fine.errors.at(quantity)) / std::log(ratio);
}

bool last_two_disagree(const PointTable& table, const std::string& quantity) {
  const std::size_t last = table.levels.size() - 1;
  return table.levels.size() > 1 &&
         change(table, last, quantity) >
             table.levels[last].errors.at(quantity) + table.levels[last - 1].errors.at(quantity);
}

std::string shown(double value, std::string_view format = "{}") {
  return std::isfinite(value) ? fmt::format(fmt::runtime(format), value) : "";
}

}  // namespace

double PointTable::uncertainty(const std::string& quantity) const {
  return last_two_disagree(*this, quantity) ? change(*this, levels.size() - 1, quantity)
                                            : levels.back().errors.at(quantity);
}

Diagnostics PointTable::notices() const {
  for (const std::string& quantity : quantities) {
    if (last_two_disagree(*this, quantity))
      return {{Code::levels_disagree, {{"quantity", quantity}}}};
  }
  return {};
}

std::string PointTable::csv() const {
  std::string text = "points";
  for (const std::string& quantity : quantities)
    text += fmt::format(",error_{0},order_{0},{0},stated_error_{0}", quantity);
  text += ",steps,step_size,seconds\n";
  for (std::size_t k = 0; k < levels.size(); ++k) {
    const PointLevel& level = levels[k];
    text += std::to_string(level.points);
    for (const std::string& quantity : quantities) {
      for (const double value : {change(*this, k, quantity), observed_order(*this, k, quantity),
                                 value_of(level, quantity), level.errors.at(quantity)})
        text += ',' + shown(value);
    }
    text += fmt::format(",{},{},{}\n", level.last.step, step_size(level), level.seconds);
  }
  return text;
}

std::string PointTable::text() const {
  std::string text = fmt::format("{:>10} {:>7}", "points", "steps");
  for (const std::string& quantity : quantities)
    text += fmt::format(" {:>14} {:>9} {:>9} order", quantity, "change", "stated");
  text += "  seconds";
  for (std::size_t k = 0; k < levels.size(); ++k) {
    text += fmt::format("\n{:10} {:7}", levels[k].points, levels[k].last.step);
    for (const std::string& quantity : quantities) {
      text += fmt::format(" {:14.9g} {:>9} {:>9} {:>5}", value_of(levels[k], quantity),
                          shown(change(*this, k, quantity), "{:.1e}"),
                          shown(levels[k].errors.at(quantity), "{:.1e}"),
                          shown(observed_order(*this, k, quantity), "{:.2f}"));
    }
    text += fmt::format(" {:8.2f}", levels[k].seconds);
  }
  text += '\n';
  for (const std::string& quantity : quantities) {
    text += fmt::format("\n{} {}", quantity,
                        with_error(value_of(levels.back(), quantity), uncertainty(quantity)));
  }
  return text;
}

Json PointTable::details() const {
  Json details{{"study", in_time ? "time" : "points"},
               {"order", order},
               {"reference", "successive levels"},
               {"asymptotic", notices().empty() && !std::isnan(uncertainty(quantities.front()))}};
  for (const std::string& quantity : quantities) {
    details["extrapolated_" + quantity] = value_of(levels.back(), quantity);
    details[quantity + "_uncertainty"] = uncertainty(quantity);
  }
  return details;
}

}  // namespace mirrorflow
