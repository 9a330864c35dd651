#include "output/history.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include "core/text.hpp"

namespace mirrorflow {
namespace {

constexpr std::size_t most_parameters_with_covariances = 3;

/// Calls visit(name, value) for the columns ahead of the moments.
template <class AnyRecord, class Visit>
void for_each_leading_column(AnyRecord& record, Visit visit) {
  visit("time", record.time);
  visit("step", record.step);
  visit("risk", record.risk);
  visit("energy", record.energy);
  visit("dissipation", record.dissipation);
  visit("entropy", record.entropy);
  visit("mass", record.mass);
  visit("min_density", record.min_density);
  visit("boundary_mass", record.boundary_mass);
}

template <class AnyRecord, class Visit>
void for_each_trailing_column(AnyRecord& record, Visit visit) {
  visit("step_size", record.step_size);
  visit("linear_iterations", record.linear_iterations);
}

Columns::const_iterator find_column(const Columns& columns, std::string_view name) {
  return std::ranges::find(columns, name, &Columns::value_type::first);
}

}  // namespace

double value_in(const Columns& columns, std::string_view name) {
  const auto found = find_column(columns, name);
  return found != columns.end() ? found->second : NAN;
}

Columns moment_columns(const std::vector<double>& mean, const std::vector<double>& covariance) {
  const std::size_t d = mean.size();
  const bool whole = covariance.size() == d * d;
  Columns columns;
  for (std::size_t i = 0; i < d; ++i) columns.emplace_back(fmt::format("mean_{}", i + 1), mean[i]);
  for (std::size_t i = 0; i < d; ++i)
    columns.emplace_back(fmt::format("var_{}", i + 1), covariance[whole ? i * d + i : i]);
  for (std::size_t i = 0; i < d && whole && d <= most_parameters_with_covariances; ++i) {
    for (std::size_t j = i + 1; j < d; ++j)
      columns.emplace_back(fmt::format("cov_{}{}", i + 1, j + 1), covariance[i * d + j]);
  }
  return columns;
}

Columns columns_of(const Record& record) {
  Columns columns;
  const auto add = [&](const auto& name, auto value) { columns.emplace_back(name, value); };
  for_each_leading_column(record, add);
  for (const auto& [name, value] : moment_columns(record.mean, record.covariance)) add(name, value);
  for_each_trailing_column(record, add);
  for (const auto& [name, value] : record.further_columns) add(name, value);
  return columns;
}

Record record_from(const Columns& columns) {
  Record record;
  const auto take = [&]<class Value>(std::string_view name, Value& value) {
    const double stored = value_in(columns, name);
    if (std::is_floating_point_v<Value> || std::isfinite(stored))
      value = static_cast<Value>(stored);
  };
  for_each_leading_column(record, take);
  for_each_trailing_column(record, take);
  std::size_t d = 0;
  while (find_column(columns, fmt::format("mean_{}", d + 1)) != columns.end()) ++d;
  for (std::size_t i = 1; i <= d; ++i) {
    record.mean.push_back(value_in(columns, fmt::format("mean_{}", i)));
    for (std::size_t j = 1; j <= d; ++j) {
      if (i == j) {
        record.covariance.push_back(value_in(columns, fmt::format("var_{}", i)));
      } else if (d <= most_parameters_with_covariances) {
        record.covariance.push_back(
            value_in(columns, fmt::format("cov_{}{}", std::min(i, j), std::max(i, j))));
      }
    }
  }
  const Columns known = columns_of(record);
  for (const auto& column : columns) {
    if (find_column(known, column.first) == known.end()) record.further_columns.push_back(column);
  }
  return record;
}

History::History(OutputFolder& folder, const Columns& first, long number)
    : ranks_(folder.ranks()), path_(folder.path() / name) {
  long rows = 0;
  // Several output times of a training may fall on one update.
  const std::pair end{value_in(first, "step"), value_in(first, "time")};
  std::pair last{-1.0, 0.0};
  ranks_.on_root([&] {
    std::ifstream stored(path_, std::ios::binary);
    std::size_t kept = 0;
    // A line without its end was cut short by a kill, and a node's crash may leave zeros.
    for (std::string line; std::getline(stored, line) && !stored.eof(); kept += line.size() + 1) {
      if (line.find('\0') != std::string::npos) break;
      if (kept == 0) {
        header_ = split(line, ',');
        continue;
      }
      const std::pair place{std::strtod(line.c_str() + line.find(',') + 1, nullptr),
                            std::strtod(line.c_str(), nullptr)};
      if (!(place > last && place <= end)) break;
      last = place;
      if (place < end) ++rows;
    }
    file_.emplace(path_, FileWriter::append);
    std::filesystem::resize_file(path_, kept);
  });
  complete_ = !ranks_.any(ranks_.is_root() && rows != number);
  has_first_row_ = ranks_.any(last == end);
}

void History::add(const Columns& row) {
  ranks_.on_root([&] { write(row); });
}

void History::write(const Columns& row) {
  if (header_.empty()) {
    for (const auto& column : row) header_.push_back(column.first);
    file_->write(fmt::format("{}\n", fmt::join(header_, ",")));
  }
  std::string line;
  for (std::size_t k = 0; k < header_.size(); ++k) {
    const bool in_place = k < row.size() && row[k].first == header_[k];
    const double value = in_place ? row[k].second : value_in(row, header_[k]);
    line += std::isnan(value) ? "," : fmt::format("{},", value);
  }
  line.back() = '\n';
  file_->write(line);
}

void History::clear_after(double time, std::string_view column) {
  ranks_.on_root([&] {
    const auto place =
        static_cast<std::size_t>(std::ranges::find(header_, column) - header_.begin());
    std::ifstream stored(path_, std::ios::binary);
    std::string text;
    for (std::string line; std::getline(stored, line);) {
      std::vector<std::string> fields = split(line, ',');
      if (place < fields.size() && to_number(fields[0]) > time) fields[place].clear();
      text += fmt::format("{}\n", fmt::join(fields, ","));
    }
    write_atomically(path_, text);
    file_.emplace(path_, FileWriter::append);
  });
}

void History::sync() {
  ranks_.on_root([&] { file_->sync(); });
}

}  // namespace mirrorflow
