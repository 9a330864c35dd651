#include "run/earlier_run.hpp"

#include <fmt/format.h>

#include "core/failure.hpp"
#include "core/input_file.hpp"
#include "input/case_sections.hpp"
#include "input/input_files.hpp"
#include "input/toml_document.hpp"
#include "mirrorflow/error.hpp"
#include "model/catalogue.hpp"
#include "output/state.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

/// All that a start takes from the disk.
struct Earlier {
  Earlier(const fs::path& given, std::optional<double> time)
      : stored(given, time, "initial.time"), folder(fs::canonical(given)) {}

  StoredState stored;
  fs::path folder;
  fs::path file = folder / stored.file().parent_path().filename() / stored.file().filename();
  std::string hash = hash_of_file(file);
  State state = stored.read();
};

Shared<Potential> earlier_potential(const StoredState& stored, const Case& problem,
                                    const Section& initial) {
  Value table = parse_toml(stored.part("potential"), stored.file().string());
  const Section section(table, "potential");
  // A program's own potential can only be the one of that name that the case has now.
  const std::string type = section.text("type");
  const auto is_type = [&](const auto& entry) { return entry.name == type; };
  if (std::ranges::any_of(potential_types(), is_type))
    return make_potential(section, {}, stored.parameters());
  if (problem.model_settings.at("potential.type") == section.at("type").toml())
    return problem.model().potential;
  initial.fail("folder", fmt::format("holds a mirror mesh under the potential \"{}\", which this "
                                     "case does not have",
                                     excerpt(type)));
}

void require_inside(const WeightedSets& points, const Potential& potential,
                    const Section& initial) {
  std::vector<double> theta(points.thetas.dimension());
  for (std::size_t k = 0; k < points.thetas.size(); ++k) {
    points.thetas.load(k, theta);
    if (potential.contains(theta)) continue;
    initial.fail("folder", "holds points outside the potential's domain (`domain={}`)",
                 potential.domain());
  }
}

}  // namespace

Shared<InitialDensity> read_earlier_run(const Section& initial, InputFiles& files,
                                        CaseDraft& problem) {
  const fs::path folder = named_path(initial, files, problem, "folder");
  const std::optional<double> time =
      initial.has("time") ? std::optional(initial.non_negative("time")) : std::nullopt;
  const auto read = [&] {
    try {
      return std::make_shared<const Earlier>(folder, time);
    } catch (const InputError& error) {
      const Diagnostic cause = cause_of(error);
      initial.fail(cause.code, "folder", {"cannot be used: {}", cause.words()});
    }
  };
  const auto earlier =
      !files.results.empty() && lies_within(folder, files.results)
          ? read()
          : files.own(fmt::format("state {} {}", time.value_or(-1), folder.string()), read);
  const StoredState& stored = earlier->stored;
  if (stored.parameters() != problem.model().parameters) {
    initial.fail("folder", "holds a run with `parameters={}` parameter(s), and this case has {}",
                 stored.parameters(), problem.model().parameters);
  }
  initial.at("folder").kind = Value::Kind::text;
  initial.at("folder").text = earlier->folder.string();
  initial.table().set("time", Value::of(stored.time()));
  problem.files["initial.folder"] = earlier->file;
  problem.file_hashes["initial.folder"] = earlier->hash;
  problem.notes.push_back(fmt::format(
      "The start is the state of {} at t = {:.6g}, and the time counts from 0 again. The stated "
      "errors take that state as exact: those of the earlier run come on top.",
      folder.string(), stored.time()));
  const State& state = earlier->state;
  if (!state.mesh) {
    require_inside(state.points, *problem.model().potential, initial);
    return std::make_shared<StoredPoints>(state.points);
  }
  return std::make_shared<StoredDensity>(
      *state.mesh, state.mesh->mirror ? earlier_potential(stored, problem, initial) : nullptr);
}

}  // namespace mirrorflow
