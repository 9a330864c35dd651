#include "case/identity.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <fstream>

#include "case/case_file.hpp"
#include "core/text.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

std::string hash_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string chunk(1 << 20, '\0');
  XXH64_hash_t hash = 0;
  while (file.read(chunk.data(), static_cast<std::streamsize>(chunk.size())).gcount() > 0) {
    hash = XXH64(chunk.data(), file.gcount(), hash);
  }
  return fmt::format("a file with the hash {:016x}", hash);
}

bool sets_step(std::string_view key) { return key == "scheme.cfl" || key == "time.max_step"; }

bool may_change(std::string_view key) {
  return key.starts_with("output.") || key.starts_with("checkpoint.") ||
         key.starts_with("exact.") || key == "time.end" || sets_step(key) ||
         key == "time.steady_tolerance" || key == "time.picard_sweeps" || key == "format";
}

std::vector<double> to_point(const std::string& array) {
  const std::vector<std::string> parts = split(array.substr(1, array.size() - 2), ',');
  return {to_number(parts.at(0)).value(), to_number(parts.at(1)).value()};
}

}  // namespace

Settings identity_of(const Case& problem, const Communicator& ranks) {
  Settings settings = settings_of(problem);
  std::erase_if(settings, [](const auto& entry) { return may_change(entry.first); });
  for (const auto& [key, path] : problem.files) {
    std::string hash = ranks.is_root() ? hash_of(path) : "";
    ranks.broadcast(hash);
    settings[key] = hash;
  }
  return settings;
}

Settings stepping_of(const Case& problem) {
  Settings settings = settings_of(problem);
  std::erase_if(settings, [](const auto& entry) { return !sets_step(entry.first); });
  return settings;
}

void adopt_choices(Case& problem, const Settings& earlier) {
  if (!problem.mesh.box && earlier.contains("mesh.lower")) {
    problem.mesh.box = {to_point(earlier.at("mesh.lower")), to_point(earlier.at("mesh.upper"))};
  }
  if (!problem.field.tolerance && earlier.contains("field.tolerance")) {
    problem.field.tolerance = to_number(earlier.at("field.tolerance"));
  }
  if (!problem.field.quadrature && earlier.contains("field.quadrature")) {
    problem.field.quadrature = std::stoi(earlier.at("field.quadrature"));
  }
  if (problem.scheme.drift == Drift::automatic && earlier.contains("scheme.drift")) {
    const std::string& drift = earlier.at("scheme.drift");
    if (drift == "\"transport\"") problem.scheme.drift = Drift::with_transport;
    if (drift == "\"diffusion\"") problem.scheme.drift = Drift::with_diffusion;
  }
}

std::string first_change(const Settings& earlier, const Settings& now) {
  const auto value = [](const Settings& settings, const std::string& key) {
    return settings.contains(key) ? settings.at(key) : "not set";
  };
  // Another type of a part brings other keys, so the type is the change to name.
  for (const bool types : {true, false}) {
    for (const Settings* settings : {&now, &earlier}) {
      for (const auto& entry : *settings) {
        const std::string& key = entry.first;
        const std::string from = value(earlier, key);
        const std::string to = value(now, key);
        if (from == to || key.ends_with(".type") != types) continue;
        if (excerpt(from) == excerpt(to)) return key + " has changed";
        return fmt::format("{} has changed from {} to {}", key, excerpt(from), excerpt(to));
      }
    }
  }
  return {};
}

void require_same(const Settings& earlier, const Settings& now, const std::string& where) {
  const std::string change = first_change(earlier, now);
  if (change.empty()) return;
  throw InputError(fmt::format(
      "cannot resume in {}: {}. Restore it, or start afresh with --overwrite or another -o", where,
      change));
}

}  // namespace mirrorflow
