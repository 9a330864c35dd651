// The table [mesh], and the mesh files that it may name.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "input/case_sections.hpp"
#include "input/input_files.hpp"
#include "input/toml_document.hpp"
#include "input/vtk_edges.hpp"
#include "model/catalogue.hpp"
#include "model/periodic_start.hpp"
#include "model/region.hpp"

namespace mirrorflow {
namespace {

void read_boundary(const Section& section, std::size_t size, Domain& domain) {
  const std::vector<std::size_t> sides = section.choices("boundary", words::boundary);
  section.require(sides.size() == 1 || sides.size() == size, "boundary",
                  {"one word, or a list with one for each of the `size={}` axes", size});
  domain.boundary.clear();
  for (const std::size_t side : sides) domain.boundary.push_back(static_cast<Boundary>(side));
}

/// The keys that a case and a mesh file share. What the case already holds is the default.
void read_layout(const Section& section, std::size_t size, CaseDraft& problem) {
  MeshSettings& mesh = problem.mesh;
  if (section.has("coordinates"))
    mesh.coordinates = read_enum(section, "coordinates", words::coordinates, mesh.coordinates);
  if (section.has("boundary")) read_boundary(section, size, problem.domain());
  if (section.has("lower") || section.has("upper")) mesh.box = read_box(section, size);
  if (section.has("cells")) {
    std::vector<double> cells = section.coordinates("cells", size);
    if (size > most_mesh_dimensions) cells = {std::ranges::max(cells)};
    for (std::size_t d = 0; d < cells.size(); ++d) {
      section.require(cells[d] == std::floor(cells[d]) && cells[d] >= limits::fewest_cells &&
                          cells[d] <= limits::cells_a_side,
                      "cells",
                      {"whole numbers from `lowest={}` to `highest={}`", limits::fewest_cells,
                       limits::cells_a_side});
      mesh.cells[d] = static_cast<int>(cells[d]);
    }
  }
  if (section.has("grading") && size <= most_mesh_dimensions) {
    mesh.grading = Point(section.coordinates("grading", size));
    mesh.edges = {};
    for (const double ratio : mesh.grading) {
      section.require(ratio >= 1 && ratio <= limits::grading, "grading",
                      {"from `lowest=1` to `highest={}` (the widest cell over the narrowest)",
                       limits::grading});
    }
  }
}

/// `names` say where each list came from.
void take_edges(GridLines edges, const std::vector<Message>& names, MeshSettings& mesh) {
  Region box;
  for (int d = 0; d < mesh.dimension(); ++d) {
    const std::vector<double>& edge = edges[d];
    if (edge.size() <= limits::fewest_cells || edge.size() > limits::cells_a_side + 1) {
      throw Refusal(Code::bad_mesh,
                    "{} must bound `lowest={}` to `highest={}` cells, but there are {} of them",
                    names[d], limits::fewest_cells, limits::cells_a_side, edge.size());
    }
    for (std::size_t k = 1; k < edge.size(); ++k) {
      if (edge[k] > edge[k - 1] && std::isfinite(edge[k] - edge[0])) continue;
      throw Refusal(
          Code::bad_mesh,
          "{} must be finite and increasing, but entry {} is {} and entry `entry={}` is `value={}` "
          "(counting from 0)",
          names[d], k - 1, edge[k - 1], k, edge[k]);
    }
    box.lower.push_back(edge.front());
    box.upper.push_back(edge.back());
    mesh.cells[d] = static_cast<int>(edge.size() - 1);
  }
  mesh.box = box;
  mesh.edges = std::move(edges);
}

/// Returns the keys that the file settles.
Names read_toml_mesh(const std::filesystem::path& path, InputFiles& files, CaseDraft& problem) {
  MeshSettings& mesh = problem.mesh;
  Value tree = read_document(files.text(path, "mesh file", limits::mesh_file_bytes), path);
  const Section file(tree, "");
  Names edge_keys{"edges_1", "edges_2", "edges_3"};
  edge_keys.resize(mesh.dimension());
  Names keys{"format", "coordinates", "boundary", "lower", "upper", "cells", "grading"};
  keys.insert(keys.end(), edge_keys.begin(), edge_keys.end());
  file.allow(keys);
  file.either(edge_keys, {"lower", "upper", "cells", "grading"});
  const bool listed_edges =
      std::ranges::any_of(edge_keys, [&](std::string_view key) { return file.has(key); });
  Names settled{"coordinates", "grading"};
  if (file.has("boundary")) settled.emplace_back("boundary");
  if (file.has("cells") || listed_edges) settled.emplace_back("cells");
  read_layout(file, mesh.dimension(), problem);
  if (listed_edges) {
    GridLines edges;
    std::vector<Message> names;
    for (const std::string_view key : edge_keys) {
      edges.push_back(file.numbers(key));
      names.push_back(file.place(key));
    }
    take_edges(std::move(edges), names, mesh);
  }
  if (!mesh.box)
    file.fail(Code::missing_key, "",
              {"a mesh file needs lower and upper, or {}", fmt::join(edge_keys, " and ")});
  return settled;
}

void read_mesh_file(const Section& section, InputFiles& files, CaseDraft& problem) {
  if (problem.model().parameters > most_mesh_dimensions)
    section.fail("file", "gives a mesh, which takes at most {} parameters, but there are {}",
                 most_mesh_dimensions, problem.model().parameters);
  const std::filesystem::path path = locate_file(section, files, problem);
  problem.files["mesh.file"] = path;
  problem.model_settings["mesh.file"] = section.at("file").toml();
  const std::string extension = folded(path.extension().string());
  Names settled{"cells", "grading"};
  if (extension == ".vtr" || extension == ".vtk") {
    std::vector<Message> names;
    for (const char axis : {'x', 'y', 'z'})
      names.push_back({"{}: the `axis={}` coordinates", cited(path), axis});
    const int dimension = problem.mesh.dimension();
    take_edges(files.own(fmt::format("edges {} {}", dimension, path.string()),
                         [&] { return read_vtk_edges(path, dimension); }),
               names, problem.mesh);
  } else {
    section.require(extension == ".toml", "file", "`rule=a .toml, .vtr or .vtk file`");
    settled = read_toml_mesh(path, files, problem);
  }
  problem.file_hashes["mesh.file"] = files.hash(path);
  if (!section.overridden("file")) return;
  // The case file's own keys described the mesh that the override replaces.
  for (const std::string_view key : settled) {
    if (!section.overridden(key)) section.table().erase(key);
  }
}

/// Both domains are convex, so the corners stand for the whole box.
void check_corner(const Section& section, std::string_view key, ConstVector corner, bool mirror,
                  const Potential& potential) {
  const Message subject("puts a corner of the box at {} = `at=({})`", mirror ? "omega" : "theta",
                        fmt::join(corner, ", "));
  if (!(mirror ? potential.contains_mirror(corner) : potential.contains(corner))) {
    section.fail(
        Code::outside_domain, key,
        {"{}, outside the potential's {}domain (`domain={}`).\nMove the box strictly inside it, or "
         "use `mesh.coordinates` = {}",
         subject, mirror ? "mirror " : "", mirror ? potential.mirror_domain() : potential.domain(),
         mirror ? "\"primal\"" : "\"mirror\" with a box in omega"});
  }
  std::vector<double> image(corner.size());
  if (mirror) {
    potential.inverse_gradient_many(1, corner, image);
  } else {
    potential.gradient_many(1, corner, image);
  }
  if (std::ranges::all_of(image, [](double x) { return std::isfinite(x); }) &&
      (mirror ? potential.contains(image) : potential.contains_mirror(image))) {
    return;
  }
  section.fail(key,
               "{}, whose image {} = `image=({})` is beyond what double precision resolves.\nMake "
               "the box smaller",
               subject, mirror ? "theta" : "omega", fmt::join(image, ", "));
}

void wrap_start(CaseDraft& problem) {
  const MeshSettings& mesh = problem.mesh;
  Model& model = problem.model();
  Periods periods{
      *mesh.box, {}, mesh.coordinates == Coordinates::mirror ? model.potential : nullptr};
  for (int d = 0; d < model.parameters; ++d) {
    if (problem.domain().periodic(d)) periods.axes.push_back(d);
  }
  model.initial = wrapped_around(model.initial, periods);
}

}  // namespace

int usual_cells(int parameters) { return parameters == 1 ? 1024 : parameters == 3 ? 64 : 256; }

void read_mesh(const Section& section, InputFiles& files, CaseDraft& problem) {
  section.either({"file"}, {"lower", "upper"});
  MeshSettings& mesh = problem.mesh;
  const int parameters = problem.model().parameters;
  mesh.cells.resize(parameters <= most_mesh_dimensions ? parameters : 1, mesh.cells[0]);
  mesh.grading = Point::filled(mesh.dimension(), 1);
  if (section.has("file")) {
    mesh.cells.assign(mesh.dimension(), usual_cells(parameters));
    read_mesh_file(section, files, problem);
  }
  read_layout(section, problem.model().parameters, problem);
  if (section.has("focus") && parameters <= most_mesh_dimensions)
    mesh.focus = Point(section.coordinates("focus", parameters));
  problem.domain().box = mesh.box;
  if (!mesh.box) return;

  const auto [lower, upper] = *mesh.box;
  const auto check = [&](std::string_view key, const std::vector<double>& corner) {
    check_corner(section, section.has("file") ? "file" : key, corner,
                 mesh.coordinates == Coordinates::mirror, *problem.model().potential);
  };
  check("lower", lower);
  check("upper", upper);
  wrap_start(problem);
  if (lower.size() > most_mesh_dimensions) return;
  for (const std::vector<double>& corner : corners_of(*mesh.box)) check("lower", corner);
}

}  // namespace mirrorflow
