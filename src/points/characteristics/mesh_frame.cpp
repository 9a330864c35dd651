#include "points/characteristics/mesh_frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/mirror_map.hpp"
#include "output/vtk_files.hpp"

namespace mirrorflow {
namespace {

/// Each density is ρ times this power of det H⁻¹.
const std::pair<const char*, double> kinds[]{
    {"density", 0}, {"mirror_density", 1}, {"riemannian_density", 0.5}};

VtkArray edges_of(const MeshDensity& mesh, std::size_t d) {
  std::vector<double> edges(d < mesh.cells.size() ? mesh.cells[d] + 1 : 1);
  for (std::size_t k = 0; k < edges.size() && d < mesh.cells.size(); ++k)
    edges[k] = std::lerp(mesh.box.lower[d], mesh.box.upper[d], 1.0 * k / mesh.cells[d]);
  return {fmt::format("theta{}", d + 1), edges};
}

/// Zero for a centre outside the domain.
std::vector<double> determinants(const Potential& potential, const MeshDensity& mesh) {
  std::vector<double> values;
  values.reserve(mesh.size());
  for (std::size_t first = 0; first < mesh.size(); first += cells_at_once) {
    const Points thetas = mesh.centres(first, std::min(cells_at_once, mesh.size() - first));
    const Points omegas = omegas_at(potential, thetas);
    for (const double logarithm : inverse_hessian(potential, thetas, omegas).log_determinants())
      values.push_back(std::isfinite(std::exp(logarithm)) ? std::exp(logarithm) : 0);
  }
  return values;
}

}  // namespace

void write_mesh_frame(const Case& problem, const MeshDensity& mesh, const FrameFields& fields,
                      OutputFolder& folder, const std::string& stem) {
  Extent extent{};
  for (std::size_t d = 0; d < mesh.cells.size(); ++d) extent[2 * d + 1] = mesh.cells[d];
  write_in_pieces(folder, stem + ".pvtr", {extent}, [&] {
    VtkPiece grid{{edges_of(mesh, 0), edges_of(mesh, 1), edges_of(mesh, 2)}};
    std::vector<double> volumes;
    for (const auto& [name, power] : kinds) {
      if (power != 0 && std::ranges::count(problem.output.fields, name) == 0) continue;
      if (power != 0 && volumes.empty()) volumes = determinants(*problem.model().potential, mesh);
      std::vector<double> values = mesh.densities;
      for (std::size_t k = 0; k < volumes.size(); ++k)
        values[k] *= power == 1 ? volumes[k] : std::sqrt(volumes[k]);
      grid.cell_data.push_back({name, std::move(values), 1, power == 0});
    }
    if (!fields.velocity.empty()) grid.cell_data.push_back({"velocity", fields.velocity, 3, true});
    if (!fields.first_variation.empty())
      grid.cell_data.push_back({"first_variation", fields.first_variation});
    return grid;
  });
}

}  // namespace mirrorflow
