// The table [mesh], and the mesh files that it may name.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "case/case_sections.hpp"
#include "case/toml_document.hpp"
#include "case/vtk_edges.hpp"
#include "core/input_file.hpp"
#include "core/limits.hpp"
#include "mirrorflow/error.hpp"
#include "model/catalogue.hpp"

namespace mirrorflow {
namespace {

using Edges = std::array<std::vector<double>, mesh_dimensions>;

void read_boundary(const Section& section, std::size_t size, MeshSettings& mesh) {
  const std::vector<std::string> typed = section.texts("boundary");
  section.require(
      typed.size() == 1 || (typed.size() == size && size == mesh_dimensions), "boundary",
      size == mesh_dimensions ? "one word, or a list with one for each axis" : "one word");
  for (std::size_t d = 0; d < mesh.boundary.size(); ++d) {
    Value one;
    one.set("boundary", Value::of(typed[d % typed.size()])).origin = section.at("boundary").origin;
    mesh.boundary[d] =
        read_enum(Section(one, "mesh"), "boundary", words::boundary, Boundary::closed);
  }
}

/// The keys that a case and a mesh file share. What `mesh` already holds is the default.
void read_layout(const Section& section, std::size_t size, MeshSettings& mesh) {
  mesh.coordinates = read_enum(section, "coordinates", words::coordinates, mesh.coordinates);
  if (section.has("boundary")) read_boundary(section, size, mesh);
  if (section.has("lower") || section.has("upper")) mesh.box = read_box(section, size);
  if (section.has("cells")) {
    std::vector<double> cells = section.coordinates("cells", size);
    // With other numbers of parameters only frames have a mesh, which is alike along each axis.
    if (size != mesh_dimensions) cells.assign(mesh_dimensions, std::ranges::max(cells));
    for (int d = 0; d < mesh_dimensions; ++d) {
      section.require(
          cells[d] == std::floor(cells[d]) && cells[d] >= limits::fewest_cells &&
              cells[d] <= limits::cells_a_side,
          "cells",
          fmt::format("whole numbers from {} to {}", limits::fewest_cells, limits::cells_a_side));
      mesh.cells[d] = static_cast<int>(cells[d]);
    }
  }
  if (section.has("grading") && size == mesh_dimensions) {
    std::ranges::copy(section.coordinates("grading", mesh_dimensions), mesh.grading.begin());
    mesh.edges = {};
    for (const double ratio : mesh.grading) {
      section.require(
          ratio >= 1 && ratio <= limits::grading, "grading",
          fmt::format("from 1 to {} (the widest cell over the narrowest)", limits::grading));
    }
  }
}

/// `names` say where each list came from.
void take_edges(Edges edges, const std::array<std::string, mesh_dimensions>& names,
                MeshSettings& mesh) {
  Region box{{0, 0}, {0, 0}};
  for (int d = 0; d < mesh_dimensions; ++d) {
    const std::vector<double>& edge = edges[d];
    if (edge.size() <= limits::fewest_cells || edge.size() > limits::cells_a_side + 1) {
      throw InputError(fmt::format("{} must bound {} to {} cells, but there are {} of them",
                                   names[d], limits::fewest_cells, limits::cells_a_side,
                                   edge.size()));
    }
    for (std::size_t k = 1; k < edge.size(); ++k) {
      if (edge[k] > edge[k - 1] && std::isfinite(edge[k] - edge[0])) continue;
      throw InputError(
          fmt::format("{} must be finite and increasing, but entry {} is {} and entry {} is {} "
                      "(counting from 0)",
                      names[d], k - 1, edge[k - 1], k, edge[k]));
    }
    box.lower[d] = edge.front();
    box.upper[d] = edge.back();
    mesh.cells[d] = static_cast<int>(edge.size() - 1);
  }
  mesh.box = box;
  mesh.edges = std::move(edges);
}

/// Returns the keys that the file settles.
Names read_toml_mesh(const std::filesystem::path& path, MeshSettings& mesh) {
  Value tree = parse_toml(read_input(path, "mesh file", limits::mesh_file_bytes), path.string());
  const Section file(tree, "");
  check_format(file);
  file.allow({"format", "coordinates", "boundary", "lower", "upper", "cells", "grading", "edges_1",
              "edges_2"});
  file.either({"edges_1", "edges_2"}, {"lower", "upper", "cells", "grading"});
  const bool listed_edges = file.has("edges_1") || file.has("edges_2");
  Names settled{"coordinates", "grading"};
  if (file.has("boundary")) settled.emplace_back("boundary");
  if (file.has("cells") || listed_edges) settled.emplace_back("cells");
  read_layout(file, mesh_dimensions, mesh);
  if (listed_edges) {
    take_edges({file.numbers("edges_1"), file.numbers("edges_2")},
               {file.at("edges_1").origin.describe() + ": edges_1",
                file.at("edges_2").origin.describe() + ": edges_2"},
               mesh);
  }
  if (!mesh.box) file.fail("", "a mesh file needs lower and upper, or edges_1 and edges_2");
  return settled;
}

void read_mesh_file(const Section& section, Case& problem) {
  if (problem.model.parameters != mesh_dimensions)
    section.fail("file", fmt::format("gives a mesh in the plane, but there are {} parameter(s)",
                                     problem.model.parameters));
  const std::filesystem::path path = locate_file(section, problem);
  problem.files["mesh.file"] = path;
  problem.model_settings["mesh.file"] = section.at("file").toml();
  const std::string extension = folded(path.extension().string());
  Names settled{"cells", "grading"};
  if (extension == ".vtr" || extension == ".vtk") {
    take_edges(read_vtk_edges(path),
               {path.string() + ": the x coordinates", path.string() + ": the y coordinates"},
               problem.mesh);
  } else {
    section.require(extension == ".toml", "file", "a .toml, .vtr or .vtk file");
    settled = read_toml_mesh(path, problem.mesh);
  }
  if (!section.overridden("file")) return;
  // The case file's own keys described the mesh that the override replaces.
  for (const std::string_view key : settled) {
    if (!section.overridden(key)) section.table().erase(key);
  }
}

/// Both domains are convex, so the corners stand for the whole box.
void check_corner(const Section& section, std::string_view key, ConstVector corner, bool mirror,
                  const Potential& potential) {
  const std::string subject = fmt::format("puts a corner of the box at {} = ({})",
                                          mirror ? "omega" : "theta", fmt::join(corner, ", "));
  if (mirror && !potential.contains_mirror(corner)) {
    section.fail(key, fmt::format("{}, outside the potential's mirror domain ({}). Move the box "
                                  "strictly inside it, or use coordinates = \"primal\"",
                                  subject, potential.mirror_domain()));
  }
  if (!mirror && !potential.contains(corner)) {
    section.fail(key, fmt::format("{}, outside the potential's domain ({}). Move the box strictly "
                                  "inside it, or use coordinates = \"mirror\" with a box in omega",
                                  subject, potential.domain()));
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
  section.fail(key, fmt::format("{}, whose image {} = ({}) is beyond what double precision "
                                "resolves. Make the box smaller",
                                subject, mirror ? "theta" : "omega", fmt::join(image, ", ")));
}

}  // namespace

void read_mesh(const Section& section, Case& problem) {
  section.allow({"coordinates", "boundary", "lower", "upper", "cells", "grading", "file"});
  section.either({"file"}, {"lower", "upper"});
  if (section.has("file")) read_mesh_file(section, problem);
  MeshSettings& mesh = problem.mesh;
  read_layout(section, problem.model.parameters, mesh);
  if (!mesh.box) return;

  const auto [lower, upper] = *mesh.box;
  const auto check = [&](std::string_view key, const std::vector<double>& corner) {
    check_corner(section, section.has("file") ? "file" : key, corner,
                 mesh.coordinates == Coordinates::mirror, *problem.model.potential);
  };
  check("lower", lower);
  check("upper", upper);
  if (lower.size() != mesh_dimensions) return;
  check("lower", {lower[0], upper[1]});
  check("lower", {upper[0], lower[1]});
}

}  // namespace mirrorflow
