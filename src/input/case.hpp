#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostic.hpp"
#include "model/problem.hpp"
#include "model/resolution.hpp"

namespace mirrorflow {

struct TableDescription;

struct OutputSettings {
  std::vector<std::string> fields{"density", "mirror_density", "riemannian_density", "velocity",
                                  "first_variation"};
  bool frames = true;
  bool errors = true;
};

/// Zero turns a trigger off.
struct CheckpointSettings {
  long steps = 0;
  double wall_seconds = 600;
};

/// How accurate a run is to be, and which of the numerics it may choose to that end.
struct RefineSettings {
  std::optional<double> tolerance;   ///< a share of each number's scale
  std::vector<std::string> columns;  ///< that must meet it, if the case lists them
  double budget = 1;
  /// The numerical keys that the case gives, such as "mesh.cells". They are obeyed.
  std::vector<std::string> given;

  bool gives(std::string_view key) const { return std::ranges::count(given, key) > 0; }
};

/// TOML values by dotted key, such as "potential.p" → "1.5".
using Settings = std::map<std::string, std::string>;

/// A problem at a resolution, with what to write and what it was read from. Its copies share the
/// problem, which none of them can change.
struct Case : Resolution {
  const Model& model() const { return posed->model; }
  const Domain& domain() const { return posed->domain; }
  const TimeSpan& times() const { return posed->times; }

  std::shared_ptr<const Problem> posed;
  RefineSettings refine;
  OutputSettings output;
  CheckpointSettings checkpoint;

  std::filesystem::path path;
  /// The keys from which the model was built, defaults included, and the keys that name files.
  Settings model_settings;
  /// The data and mesh files that were read, as absolute paths, by the key that names each.
  std::map<std::string, std::filesystem::path> files;
  Settings file_hashes;  ///< of those files, as they were when they were read
  /// How the data were made from a table, if they were.
  std::shared_ptr<const TableDescription> table;
  /// What the user should know about how the input was read, such as a mapping of labels.
  std::vector<Message> notes;
  Diagnostics warnings;  ///< about the input, which will not give what was meant
};

}  // namespace mirrorflow
