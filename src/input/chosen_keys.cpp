#include "input/chosen_keys.hpp"

#include <algorithm>
#include <array>

#include "input/case_file.hpp"
#include "input/case_sections.hpp"
#include "input/toml_document.hpp"

namespace mirrorflow {
namespace {

bool is_open(const Case& problem, std::string_view key) {
  constexpr std::array of_place{"mesh.lower", "mesh.upper", "mesh.coordinates"};
  constexpr std::array of_spacing{"mesh.grading", "mesh.focus"};
  constexpr std::array always{"field.tolerance", "field.quadrature", "scheme.order",
                              "scheme.drift"};
  constexpr std::array of_size{"mesh.cells", "scheme.method", "scheme.points", "scheme.scramblings",
                               "time.tolerance"};
  const auto among = [&](const auto& keys) { return std::ranges::count(keys, key) > 0; };
  const bool free_box = chooses_box(problem);
  return !problem.refine.gives(key) &&
         (among(always) || (among(of_place) && free_box) ||
          (among(of_spacing) && (free_box || chooses_size(problem))) ||
          (among(of_size) && chooses_size(problem)));
}

}  // namespace

bool chooses_size(const Case& problem) {
  const RefineSettings& refine = problem.refine;
  // The cells of the characteristics are only those of their picture.
  const bool cells_count = !problem.scheme.on_points() || !refine.tolerance;
  return !refine.gives("scheme.points") &&
         !(cells_count && (refine.gives("mesh.cells") || refine.gives("mesh.file")));
}

bool chooses_box(const Case& problem) {
  return !problem.domain().box && !problem.refine.gives("mesh.lower");
}

Case with_size_given(Case problem) {
  problem.refine.given.emplace_back(problem.scheme.on_points() ? "scheme.points" : "mesh.cells");
  problem.refine.tolerance.reset();
  return problem;
}

Case with_box_given(Case problem) {
  problem.refine.given.emplace_back("mesh.lower");
  return problem;
}

Settings chosen_keys(const Case& level) {
  Settings keys = settings_of(level);
  std::erase_if(keys, [&](const auto& entry) { return !is_open(level, entry.first); });
  return keys;
}

Case with_chosen(Case problem, const Settings& keys) {
  std::string text;
  for (const auto& [key, value] : keys) {
    if (is_open(problem, key)) text.append(key).append(" = ").append(value).append("\n");
  }
  Value tree = parse_toml(text, "the stored resolution");
  const Section document(tree, "");

  const Section scheme = document.section("scheme");
  SchemeSettings& how = problem.scheme;
  how.method = read_enum(scheme, "method", words::scheme_method, how.method);
  how.order = static_cast<int>(scheme.number("order", how.order));
  how.drift = read_enum(scheme, "drift", words::drift, how.drift);
  how.points = static_cast<long>(scheme.number("points", how.points));
  how.scramblings = static_cast<int>(scheme.number("scramblings", how.scramblings));

  const Section section = document.section("mesh");
  MeshSettings& mesh = problem.mesh;
  const auto along_axes = [&](const char* key) {
    std::vector<double> numbers = section.numbers(key);
    numbers.resize(mesh.dimension(), numbers.at(0));
    return numbers;
  };
  mesh.coordinates = read_enum(section, "coordinates", words::coordinates, mesh.coordinates);
  if (section.has("cells")) std::ranges::copy(along_axes("cells"), mesh.cells.begin());
  if (section.has("lower")) mesh.box = {section.numbers("lower"), section.numbers("upper")};
  if (section.has("focus")) mesh.focus = Point(along_axes("focus"));
  if (section.has("grading")) mesh.grading = Point(along_axes("grading"));

  const Section field = document.section("field");
  if (field.has("tolerance")) problem.field.tolerance = field.number("tolerance");
  if (field.has("quadrature"))
    problem.field.quadrature = static_cast<int>(field.number("quadrature"));
  if (const Section time = document.section("time"); time.has("tolerance"))
    problem.steps.tolerance = time.number("tolerance");
  return problem;
}

}  // namespace mirrorflow
