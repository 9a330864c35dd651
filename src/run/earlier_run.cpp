#include "run/earlier_run.hpp"

#include <fmt/format.h>

#include "case/case_sections.hpp"
#include "case/toml_document.hpp"
#include "formats/state.hpp"
#include "mirrorflow/error.hpp"
#include "model/catalogue.hpp"

namespace mirrorflow {
namespace {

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
    return problem.model.potential;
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
    initial.fail("folder", fmt::format("holds points outside the potential's domain ({})",
                                       potential.domain()));
  }
}

}  // namespace

Shared<InitialDensity> read_earlier_run(const Section& initial, Case& problem) {
  const std::filesystem::path folder = named_path(initial, problem, "folder");
  const std::optional<double> time =
      initial.has("time") ? std::optional(initial.non_negative("time")) : std::nullopt;
  std::optional<StoredState> stored;
  State state;
  try {
    state = stored.emplace(folder, time, "initial.time").read();
  } catch (const InputError& error) {
    initial.fail("folder", std::string("cannot be used: ") + error.what());
  }
  if (stored->parameters() != problem.model.parameters) {
    initial.fail("folder", fmt::format("holds a run with {} parameter(s), and this case has {}",
                                       stored->parameters(), problem.model.parameters));
  }
  initial.at("folder").kind = Value::Kind::text;
  initial.at("folder").text = std::filesystem::canonical(folder).string();
  initial.table().set("time", Value::of(stored->time()));
  problem.files["initial.folder"] = std::filesystem::canonical(stored->file());
  problem.notes.push_back(fmt::format(
      "The start is the state of {} at t = {:.6g}, and the time counts from 0 again. The stated "
      "errors take that state as exact: those of the earlier run come on top.",
      folder.string(), stored->time()));
  if (!state.mesh) {
    require_inside(state.points, *problem.model.potential, initial);
    return std::make_shared<StoredPoints>(std::move(state.points));
  }
  Shared<Potential> potential =
      state.mesh->mirror ? earlier_potential(*stored, problem, initial) : nullptr;
  return std::make_shared<StoredDensity>(std::move(*state.mesh), std::move(potential));
}

}  // namespace mirrorflow
