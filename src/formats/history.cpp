#include "formats/history.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>

namespace mirrorflow {
namespace {

/// Calls visit(name, field) for each column, in the file's order.
template <class AnyRecord, class Visit>
void for_each_column(AnyRecord& record, Visit visit) {
  visit("time", record.time);
  visit("step", record.step);
  visit("risk", record.risk);
  visit("energy", record.energy);
  visit("dissipation", record.dissipation);
  visit("entropy", record.entropy);
  visit("mass", record.mass);
  visit("min_density", record.min_density);
  visit("boundary_mass", record.boundary_mass);
  visit("mean_1", record.mean[0]);
  visit("mean_2", record.mean[1]);
  visit("var_1", record.covariance[0]);
  visit("var_2", record.covariance[3]);
  visit("cov_12", record.covariance[1]);
  visit("step_size", record.step_size);
  visit("linear_iterations", record.linear_iterations);
}

Record blank_record() {
  Record record;
  record.mean.resize(2);
  record.covariance.resize(4);
  return record;
}

std::string header() {
  std::string line;
  for (const auto& column : columns_of(blank_record())) line += fmt::format("{},", column.first);
  line.back() = '\n';
  return line;
}

}  // namespace

std::vector<std::pair<std::string_view, double>> columns_of(const Record& record) {
  std::vector<std::pair<std::string_view, double>> columns;
  for_each_column(record,
                  [&](std::string_view name, auto value) { columns.emplace_back(name, value); });
  return columns;
}

Record record_from(const std::function<double(std::string_view)>& column) {
  Record record = blank_record();
  for_each_column(record, [&]<class Value>(std::string_view name, Value& value) {
    value = static_cast<Value>(column(name));
  });
  record.covariance[2] = record.covariance[1];
  return record;
}

History::History(OutputFolder& folder, long first_step) : ranks_(folder.ranks()) {
  const std::filesystem::path path = folder.path() / name;
  long rows = 0;
  ranks_.on_root([&] {
    std::ifstream earlier(path, std::ios::binary);
    std::size_t kept = 0;
    // A line without its end was cut short by a kill, and a node's crash may leave zeros.
    for (std::string line; std::getline(earlier, line) && !earlier.eof(); kept += line.size() + 1) {
      if (kept == 0) continue;
      const long step = std::strtol(line.c_str() + line.find(',') + 1, nullptr, 10);
      if (step <= last_step_ || step > first_step || line.find('\0') != std::string::npos) break;
      last_step_ = step;
      if (step < first_step) ++rows;
    }
    file_.emplace(path, FileWriter::append);
    std::filesystem::resize_file(path, kept);
    if (kept == 0) file_->write(header());
  });
  complete_ = !ranks_.any(ranks_.is_root() && rows != first_step);
}

void History::add(const Record& record) {
  ranks_.on_root([&] {
    if (record.step <= last_step_) return;
    last_step_ = record.step;
    std::string line;
    for_each_column(record,
                    [&](std::string_view, auto value) { line += fmt::format("{},", value); });
    line.back() = '\n';
    file_->write(line);
  });
}

void History::sync() {
  ranks_.on_root([&] { file_->sync(); });
}

}  // namespace mirrorflow
