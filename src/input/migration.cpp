#include "input/migration.hpp"

#include <algorithm>
#include <regex>

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

void add_if_absent(Json& object, const Json& defaults) {
  for (const auto& [key, value] : defaults.items()) {
    if (!object.contains(key)) object[key] = value;
  }
}

/// The keys that every resolved case has by now, with the TOML value under which it behaves as it
/// did before the key existed. Each new key with a default needs one here.
void add_new_keys(Json& holder) {
  if (holder.contains("identity"))
    add_if_absent(holder["identity"],
                  {{"scheme.method", "\"upwind\""}, {"field.precision", "\"auto\""}});
  if (holder.contains("stepping"))
    add_if_absent(holder["stepping"], {{"scheme.max_peclet", "0.5"}});
}

/// A warning was its words. A checkpoint also had its kind, which most codes are named after.
void add_diagnostics(Json& holder) {
  if (holder.contains("diagnostics")) return;
  Json diagnostics = Json::array();
  for (const Json& warning : holder.value("warnings", Json::array())) {
    std::string code = warning.is_array() ? warning.at(0) : "";
    const std::string text = warning.is_array() ? warning.at(1) : warning;
    std::ranges::replace(code, ' ', '-');
    for (const auto& [phrase, meaning] : {std::pair{"start has no density", "no-density"},
                                          {"mass may gather", "entropy-at-kink"},
                                          {"contracts faster", "entropy-unresolved"}}) {
      if (text.find(phrase) != std::string::npos) code = meaning;
    }
    diagnostics.push_back({{"code", code}, {"message", text}, {"fields", Json::object()}});
  }
  holder["diagnostics"] = diagnostics;
}

/// Only the positions that the case gave were stored, and the names that Python gave to an array's
/// columns had no mark.
void complete_table(Json& table) {
  Json positions = Json::array();
  bool placeholders = true;
  for (std::size_t d = 0; d < table.at("features").size(); ++d) {
    const Json& feature = table.at("features").at(d);
    positions.push_back(feature.is_number() ? feature : Json(d + 1));
    placeholders = placeholders && feature == "x_" + std::to_string(d + 1);
  }
  add_if_absent(table, {{"feature_positions", positions},
                        {"label_position", 0},
                        {"columns", 0},
                        {"placeholders", placeholders}});
}

/// The points were divided into sets that did not feel each other, one for each scrambling. Their
/// start had no rare parts or matched moments, and the entropy was never given up.
void complete_characteristics(Json& checkpoint) {
  if (!checkpoint.contains("sets"))
    checkpoint["sets"] = std::stoi(checkpoint.at("identity").value("scheme.scramblings", "1"));
  add_if_absent(checkpoint, {{"rare_parts", false},
                             {"matched_moments", false},
                             {"met_jump", false},
                             {"entropy_lost", false}});
}

/// With a temperature, order 4 too held the masses of cells. The first release had no monitors,
/// kept no rows for the stated errors, and did not forecast the velocity.
void complete_mesh(Json& checkpoint) {
  add_if_absent(checkpoint, {{"point_masses", false},
                             {"monitored_from_start", false},
                             {"findings", Json::object()},
                             {"sampled_rows", {{"stride", 1}, {"rows", Json::array()}}}});
  add_if_absent(checkpoint["clock"], {{"snapshots", Json::array()}});
  add_if_absent(checkpoint["tally"], {{"first_order_steps", 0}});
}

/// Only the characteristics had several sets, and no sum was in single precision.
void complete_state(Json& state) {
  if (state.at("data").is_object()) complete_table(state["data"]);
  add_if_absent(state, {{"of_limit", state.at("sets") > 1}, {"allows_single", false}});
}

/// Python stored its arrays in a result folder as CSV files, which the case named by absolute
/// paths.
bool is_table_of_arrays(const fs::path& path) {
  static const std::regex name("(data|test)-[0-9a-f]{12}\\.csv");
  return path.parent_path().filename() == "data" &&
         std::regex_match(path.filename().string(), name);
}

}  // namespace

void migrate_summary(Json& summary) {
  add_diagnostics(summary);
  add_new_keys(summary);
  const Json command = summary.value("command", Json());
  if (command == "sweep")
    add_if_absent(summary, {{"overrides", Json::object()}, {"follows", Json::object()}});
  if (command != "compare" || !summary.contains("members")) return;
  // A comparison's members had no scores after their errors.
  for (Json& member : summary["members"]) {
    if (member.size() == 5) member.push_back(Json::object());
  }
}

void migrate_description(Json& description) {
  if (description.contains("shares") && description.contains("data")) complete_state(description);
  if (!description.contains("tally")) return;
  add_new_keys(description);
  add_diagnostics(description["tally"]);
  add_if_absent(description["tally"], {{"solve_seconds", 0.0}});
  add_if_absent(description, {{"stop_sensitivities", Json::object()}, {"dissipation_excess", 0.0}});
  if (description.contains("error_samples")) complete_characteristics(description);
  if (description.contains("cells")) complete_mesh(description);
}

/// In a folder that has moved, those tables are beside the case file or beside its study's.
fs::path migrated_path(const fs::path& named, const fs::path& case_file) {
  std::error_code error;
  if (fs::exists(named, error) || !is_table_of_arrays(named)) return named;
  for (const char* place : {"data", "../data"}) {
    fs::path moved = case_file.parent_path() / place / named.filename();
    if (fs::exists(moved, error)) return moved;
  }
  return named;
}

bool has_placeholder_names(const fs::path& file, const std::string& first_name) {
  return first_name == "x_1" && is_table_of_arrays(file);
}

}  // namespace mirrorflow
