#include "output/migration.hpp"

#include <algorithm>

namespace mirrorflow {
namespace {

void add_if_absent(Json& object, const Json& defaults) {
  for (const auto& [key, value] : defaults.items()) {
    if (!object.contains(key)) object[key] = value;
  }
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

}  // namespace

void migrate_summary(Json& summary) { add_diagnostics(summary); }

void migrate_description(Json& description) {
  if (description.contains("data") && description["data"].is_object())
    complete_table(description["data"]);
  // The characteristics did not look for a start's rare parts, nor give up an entropy.
  if (description.contains("error_samples"))
    add_if_absent(description, {{"rare_parts", false}, {"entropy_lost", false}});
  // With a temperature, order 4 too held the masses of cells.
  if (description.contains("checksum")) add_if_absent(description, {{"point_masses", false}});
  if (!description.contains("tally")) return;
  add_diagnostics(description["tally"]);
  // The first release had no monitors, and kept no rows for the stated errors.
  add_if_absent(description, {{"monitored_from_start", false},
                              {"findings", Json::object()},
                              {"sampled_rows", {{"stride", 1}, {"rows", Json::array()}}}});
}

}  // namespace mirrorflow
