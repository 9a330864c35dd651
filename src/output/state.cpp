// Each rank's numbers follow those of the rank before: its points' coordinates, one after the
// other, their weights, their log-densities if there are any, and then its rows of the mesh.
#include "output/state.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/text.hpp"
#include "input/case_file.hpp"
#include "output/checkpoint.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view subfolder = "states";

std::string state_name(long number) { return fmt::format("{}/{:012}.bin", subfolder, number); }

/// Short enough for a double to hold.
std::uint64_t hash_of(std::span<const double> numbers) {
  return XXH3_64bits(numbers.data(), numbers.size_bytes()) >> 12;
}

[[noreturn]] void fail_damaged(const fs::path& file) {
  throw Refusal(Code::damaged_file, "{} is damaged (truncated or altered)", cited(file));
}

Json described(const fs::path& file) {
  std::optional<Json> description = read_description(file, Communicator::self());
  if (!description) fail_damaged(file);
  return std::move(*description);
}

Json summary_of(const fs::path& folder) {
  Json summary = parse_summary(stored_text(folder / summary_name));
  if (!summary.contains("command")) {
    throw Refusal(Code::no_results, "{} is not a result folder: it `reason={}`", cited(folder),
                  fs::exists(folder) ? "has no summary.json that can be read" : "does not exist");
  }
  if (summary["command"] == "run" || summary["command"] == "train") return summary;
  throw Refusal(
      Code::no_results,
      "{} holds the results of {}.\nGive the folder of a run or a training, such as one within it",
      cited(folder), summary["command"].dump());
}

std::vector<fs::path> state_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code none;
  for (const auto& entry : fs::directory_iterator(folder / subfolder, none)) {
    const fs::path& file = entry.path();
    if (file.extension() == ".bin" && to_number(file.stem().string())) files.push_back(file);
  }
  if (files.empty()) {
    throw Refusal(
        Code::no_results,
        "{} has no stored state in {}/, which a run writes at its end and with each frame.\nIf an "
        "earlier release made the folder, repeat the run with `--overwrite`",
        cited(folder), subfolder);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

Json table_details(const Case& problem) {
  if (!problem.table) return nullptr;
  const TableDescription& table = *problem.table;
  Json details;
  for (const TableDescription::Column& column : table.features) {
    details["features"].push_back(table.by_name ? Json(column.name) : Json(column.position));
    details["feature_names"].push_back(column.name);
    details["feature_positions"].push_back(column.position);
  }
  details["label"] = table.label.name.empty() ? Json(table.label.position) : Json(table.label.name);
  details.update({{"label_position", table.label.position},
                  {"columns", table.columns},
                  {"placeholders", table.placeholders}});
  if (!table.means.empty())
    details.update({{"means", table.means}, {"deviations", table.deviations}});
  const Outputs& outputs = problem.model().data->outputs();
  if (!outputs.names.empty()) details[outputs.classes ? "classes" : "labels"] = outputs.names;
  if (!outputs.means.empty())
    details.update({{"label_means", outputs.means}, {"label_deviations", outputs.deviations}});
  details.update({{"training_rows", table.training_rows}, {"test_rows", table.test_rows}});
  return details;
}

void write_state(OutputFolder& folder, long number, double time, const Case& problem,
                 const State& state) {
  const Communicator& ranks = folder.ranks();
  const WeightedSets& points = state.points;
  std::vector<double> numbers = points.thetas.coordinates;
  const auto append = [&](const std::vector<double>& more) {
    numbers.insert(numbers.end(), more.begin(), more.end());
  };
  append(points.weights);
  append(points.log_densities);
  if (state.mesh) append(state.mesh->masses);

  const std::array mine{1.0 * points.weights.size(), 1.0 * points.log_densities.size(),
                        state.mesh ? 1.0 * state.mesh->masses.size() : 0, 1.0 * hash_of(numbers)};
  std::vector<double> shares(mine.size() * ranks.size());
  std::ranges::copy(mine, &shares[mine.size() * ranks.rank()]);
  ranks.sum(shares);

  const Model& model = problem.model();
  Json description{{"time", time},
                   {"parameters", model.parameters},
                   {"inputs", model.unit ? model.unit->inputs() : 0},
                   {"unit", table_text(problem.model_settings, "unit")},
                   {"potential", table_text(problem.model_settings, "potential")},
                   {"data", table_details(problem)},
                   {"sets", points.sets},
                   {"of_limit", points.of_limit},
                   {"allows_single", problem.field.precision != Precision::full},
                   {"shares", std::vector<std::uint64_t>(shares.begin(), shares.end())}};
  if (model.data) {
    const Outputs& outputs = model.data->outputs();
    description["outputs"] = {{"names", outputs.names},
                              {"classes", outputs.classes},
                              {"means", outputs.means},
                              {"deviations", outputs.deviations}};
  }
  if (state.mesh)
    description.update({{"mirror", state.mesh->mirror}, {"edges", state.mesh->edges}});

  const fs::path path = folder.path() / state_name(number);
  folder.claim({state_name(number)});
  write_numbers(draft_of(path), numbers, ranks);
  ranks.on_root([&] {
    append_description(draft_of(path), description);
    fs::rename(draft_of(path), path);
  });
}

void remove_states_after(OutputFolder& folder, long number) {
  folder.remove_if([last = state_name(number)](const std::string& name) {
    return fs::path(name).parent_path() == subfolder && name > last;
  });
}

StoredState::StoredState(const fs::path& folder, std::optional<double> time,
                         const char* time_name) {
  const Json summary = summary_of(folder);
  if (summary.value("status", "") != "finished" && !time) {
    throw Refusal(Code::no_results,
                  "the run in {} has not finished, and is `status={}`.\nFinish it, or give `{}` an "
                  "output time that it has passed",
                  cited(folder), summary.value("status", ""), time_name);
  }
  const std::vector<fs::path> files = state_files(folder);
  const auto time_of = [](const fs::path& file) {
    return described(file).at("time").get<double>();
  };
  if (!time) {
    description_ = described(file_ = files.back());
    const double end = summary.at("final").at("time");
    if (this->time() == end) return;
    throw Refusal(
        Code::no_results,
        "{} lacks the state of its end, t = {}: the last one in {}/ is that of t = {}.\nCopy the "
        "whole folder, or repeat the run with `--overwrite`, or give `{}` an earlier output time",
        cited(folder), end, subfolder, this->time(), time_name);
  }
  // A typed time may differ from the stored one by rounding.
  const double slack = 1e-12 * std::abs(*time);
  const auto found = std::ranges::lower_bound(files, *time - slack, {}, time_of);
  if (found != files.end() && time_of(*found) <= *time + slack) {
    description_ = described(file_ = *found);
    return;
  }
  constexpr std::ptrdiff_t around = 4;
  std::vector<double> near;
  std::transform(found - std::min(around, found - files.begin()),
                 found + std::min(around, files.end() - found), std::back_inserter(near), time_of);
  throw Refusal(
      Code::no_results,
      "`{} {}` is not an output time whose state {} holds.\nThe nearest are `nearest={}`. Without "
      "output.frames only the end is kept",
      time_name, *time, cited(folder), fmt::join(near, ", "));
}

TableDescription StoredState::table() const {
  TableDescription table;
  for (std::size_t d = 1; d <= inputs(); ++d) table.features.push_back({fmt::format("x_{}", d), d});
  table.placeholders = true;
  const Json& details = description_.at("data");
  if (details.is_null()) return table;

  table.by_name = details.at("features").front().is_string();
  for (std::size_t d = 0; d < inputs(); ++d)
    table.features[d] = {details.at("feature_names").at(d), details.at("feature_positions").at(d)};
  table.placeholders = details.at("placeholders");
  table.label.position = details.at("label_position");
  table.columns = details.at("columns");
  table.means = details.value("means", table.means);
  table.deviations = details.value("deviations", table.deviations);
  return table;
}

Outputs StoredState::outputs() const {
  if (!description_.contains("outputs")) return {};
  const Json& outputs = description_.at("outputs");
  return {outputs.at("names"), outputs.at("classes"), outputs.at("means"),
          outputs.at("deviations")};
}

State StoredState::read() const {
  const auto shares = description_.at("shares").get<std::vector<std::size_t>>();
  const std::size_t size = parameters();
  std::array<std::size_t, 3> totals{};  // of points, log-densities and cells
  for (std::size_t k = 0; k < shares.size(); ++k) {
    if (k % 4 < totals.size()) totals[k % 4] += shares[k];
  }
  std::vector<double> numbers(totals[0] * (size + 1) + totals[1] + totals[2]);
  if (!read_numbers(file_, numbers, Communicator::self())) fail_damaged(file_);

  State state{{Points(totals[0], static_cast<int>(size)), std::vector<double>(totals[0]),
               std::vector<double>(totals[1]), description_.at("sets")}};
  if (description_.contains("edges"))
    state.mesh = {description_.at("mirror"), description_.at("edges").get<GridLines>(), {}};
  WeightedSets& points = state.points;
  points.of_limit = description_.at("of_limit");
  const double* next = numbers.data();
  for (std::size_t k = 0, before = 0; k < shares.size(); k += 4) {
    const double* first = next;
    const std::size_t each = shares[k] / points.sets;
    const auto take = [&](double* all) {
      for (std::size_t set = 0; set < points.sets; ++set, next += each)
        std::copy_n(next, each, all + set * (totals[0] / points.sets) + before);
    };
    for (std::size_t d = 0; d < size; ++d) take(points.thetas.axis(static_cast<int>(d)));
    take(points.weights.data());
    if (shares[k + 1] > 0) take(points.log_densities.data());
    if (state.mesh) state.mesh->masses.insert(state.mesh->masses.end(), next, next + shares[k + 2]);
    next += shares[k + 2];
    if (hash_of({first, next}) != shares[k + 3]) fail_damaged(file_);
    before += each;
  }
  return state;
}

}  // namespace mirrorflow
