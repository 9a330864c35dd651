// The resolved case, as settings and as a case file.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/input_file.hpp"
#include "input/case_file.hpp"
#include "input/case_sections.hpp"
#include "input/toml_document.hpp"
#include "model/catalogue.hpp"

namespace mirrorflow {
namespace {

std::string number(double value) { return Value::of(value).toml(); }

template <class Enum>
std::string word(const Names& names, Enum value) {
  return Value::of(names.at(static_cast<std::size_t>(value))).toml();
}

void add_mesh(Settings& settings, const MeshSettings& mesh, const Domain& domain) {
  settings["mesh.coordinates"] = word(words::coordinates, mesh.coordinates);
  std::vector<std::string> sides;
  for (const Boundary side : domain.boundary) sides.push_back(word(words::boundary, side));
  settings["mesh.boundary"] = std::ranges::count(sides, sides[0]) == std::ssize(sides)
                                  ? sides[0]
                                  : fmt::format("[{}]", fmt::join(sides, ", "));
  settings["mesh.cells"] = Value::array(mesh.cells).toml();
  // A grading would take the place of a file's edges, and a box the place of the file.
  if (mesh.edges.empty()) settings["mesh.grading"] = Value::array(mesh.grading.list()).toml();
  if (mesh.focus) settings["mesh.focus"] = Value::array(mesh.focus->list()).toml();
  if (mesh.box && !settings.contains("mesh.file")) {
    settings["mesh.lower"] = Value::array(mesh.box->lower).toml();
    settings["mesh.upper"] = Value::array(mesh.box->upper).toml();
  }
}

void add_output(Settings& settings, const OutputSettings& output, const TimeSpan& span) {
  if (span.interval && span.outputs == interval_times(*span.interval, span.end)) {
    settings["output.interval"] = number(*span.interval);
  } else {
    settings["output.times"] = Value::array(times_until(span.outputs, span.end)).toml();
  }
  settings["output.fields"] = Value::array(output.fields).toml();
  settings["output.frames"] = Value::flag(output.frames).toml();
  settings["output.errors"] = Value::flag(output.errors).toml();
}

/// An array of tables, which holds no strings, with each table on a line of its own.
std::string laid_out(const std::string& value) {
  if (!value.starts_with("[{")) return value;
  std::string result = "[\n";
  for (std::size_t open = 1; open != std::string::npos; open = value.find('{', open + 1)) {
    result += fmt::format("  {},\n", value.substr(open, value.find('}', open) + 1 - open));
  }
  return result + "]";
}

}  // namespace

Settings settings_of(const Case& problem) {
  Settings settings = problem.model_settings;
  const auto add_if_set = [&](const char* key, const auto& value) {
    if (value) settings[key] = number(*value);
  };
  add_mesh(settings, problem.mesh, problem.domain());
  // One number stands for all the axes of a picture of the characteristics.
  const std::vector<int>& cells = problem.mesh.cells;
  if ((problem.model().parameters > most_mesh_dimensions ||
       (problem.model().parameters != 2 && problem.scheme.on_points())) &&
      problem.mesh.edges.empty() && std::ranges::count(cells, cells[0]) == std::ssize(cells)) {
    settings["mesh.cells"] = number(problem.mesh.cells[0]);
    settings.erase("mesh.grading");
  }
  settings["scheme.method"] = word(words::scheme_method, problem.scheme.method);
  if (problem.scheme.on_points()) {
    settings["scheme.points"] = std::to_string(problem.scheme.points);
    settings["scheme.scramblings"] = std::to_string(problem.scheme.scramblings);
    settings["scheme.seed"] = std::to_string(problem.scheme.seed);
  }
  settings["scheme.order"] = number(problem.scheme.order);
  settings["scheme.limiter"] = word(names_of(limiter_options()), problem.scheme.limiter);
  settings["scheme.cfl"] = number(problem.scheme.cfl);
  settings["scheme.integrator"] = word(words::integrator, problem.scheme.integrator);
  settings["scheme.drift"] = word(words::drift, problem.scheme.drift);
  settings["scheme.max_peclet"] = number(problem.scheme.max_peclet);
  settings["field.method"] = word(words::field_method, problem.field.method);
  settings["field.precision"] = word(words::precision, problem.field.precision);
  add_if_set("field.tolerance", problem.field.tolerance);
  add_if_set("field.quadrature", problem.field.quadrature);
  add_if_set("refine.tolerance", problem.refine.tolerance);
  if (!problem.refine.columns.empty())
    settings["refine.columns"] = Value::array(problem.refine.columns).toml();
  if (problem.refine.budget != 1) settings["refine.budget"] = number(problem.refine.budget);
  settings["time.end"] = number(problem.times().end);
  settings["time.method"] = word(words::time_method, problem.steps.method);
  add_if_set("time.max_step", problem.steps.max_step);
  add_if_set("time.tolerance", problem.steps.tolerance);
  add_if_set("time.stop_risk", problem.times().stop_risk);
  add_if_set("time.steady_tolerance", problem.times().steady_tolerance);
  settings["time.picard_tolerance"] = number(problem.steps.picard_tolerance);
  settings["time.picard_sweeps"] = number(problem.steps.picard_sweeps);
  add_output(settings, problem.output, problem.times());
  settings["checkpoint.steps"] = number(problem.checkpoint.steps);
  settings["checkpoint.wall_seconds"] = number(problem.checkpoint.wall_seconds);
  return settings;
}

std::string table_text(const Settings& settings, std::string_view table) {
  const std::string prefix = fmt::format("{}.", table);
  std::string text;
  for (const auto& [dotted, value] : settings) {
    if (!dotted.starts_with(prefix)) continue;
    const std::string key = dotted.substr(prefix.size());
    text.insert(key == "type" ? 0 : text.size(), fmt::format("{} = {}\n", key, laid_out(value)));
  }
  return text;
}

std::string to_toml(const Case& problem, const CasePlace& place) {
  namespace fs = std::filesystem;
  Settings settings = settings_of(problem);
  for (auto [key, path] : problem.files) {
    if (key == "initial.folder") path = path.parent_path().parent_path();  // it is a state's
    if (place.home.empty() || !lies_within(path, place.home)) continue;
    const fs::path folder = fs::weakly_canonical(fs::absolute(place.file).parent_path());
    settings[key] = Value::of(path.lexically_relative(folder).string()).toml();
  }
  std::string text = fmt::format("format = {}\n", file_format);
  for (const Names& tables : {model_tables, numerical_tables}) {
    for (const std::string_view table : tables) {
      const std::string body = table_text(settings, table);
      if (!body.empty()) text += fmt::format("\n[{}]\n{}", table, body);
    }
  }
  return text;
}

}  // namespace mirrorflow
