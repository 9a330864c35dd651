#include "finite_volume/density_frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "output/vtk_files.hpp"

namespace mirrorflow {
namespace {

/// The gradient that the field leaves out if it is not finite at some vertex.
Points missing_slopes(Upwind& solver) {
  if (!solver.field().lacks_external_slopes()) return {};
  const Mesh& mesh = solver.mesh();
  Points slopes = mesh.chart().theta(tensor_points(mesh.centres(mesh.cells())));
  slopes.coordinates =
      external_slopes(solver.problem().model().energy.at(solver.measure().time), slopes);
  return slopes;
}

std::vector<double> cell_values(Upwind& solver, const std::string& name) {
  const Geometry& geometry = solver.geometry();
  const Block cells = solver.mesh().cells();
  if (name == "velocity") {
    std::vector<double> values(3 * cells.size());
    const Points slopes = missing_slopes(solver);
    solver.right_hand_side().for_each_velocity([&](const Index& cell, const Point& v) {
      const std::size_t place = cells.place(cell);
      const Matrix metric = geometry.inverse_hessian(cell);
      std::array<double, 3> in_theta{};
      for (std::size_t b = 0; b < v.size(); ++b) {
        const double part = slopes.size() > 0 ? v[b] - slopes.axis(b)[place] : v[b];
        for (std::size_t a = 0; a < v.size(); ++a) in_theta[a] += metric[a][b] * part;
      }
      for (int a = 0; a < 3; ++a) values[3 * place + a] = in_theta[a];
    });
    return values;
  }

  std::vector<double> values(cells.size());
  const auto fill = [&](auto value) {
    for_each(cells, [&](const Index& cell) { values[cells.place(cell)] = value(cell); });
  };
  const CellArray& masses = solver.masses();
  if (name == "density") {
    fill([&](const Index& cell) { return masses[cell] / geometry.volume(cell); });
  } else if (name == "mirror_density") {
    fill([&](const Index& cell) { return masses[cell] / geometry.capacity(cell); });
  } else if (name == "riemannian_density") {
    fill([&](const Index& cell) {
      return masses[cell] / std::sqrt(geometry.volume(cell) * geometry.capacity(cell));
    });
  } else {
    const CellArray first_variation = solver.field().first_variation();
    fill([&](const Index& cell) { return first_variation[cell]; });
  }
  return values;
}

/// Whether an array is worth no more than single precision, since the velocity is less accurate
/// than that. The cells' masses can always be had in full: from `density`, and on a mirror mesh,
/// whose cells are boxes in ω alone, also from `mirror_density`.
bool single_will_do(Upwind& solver, const std::string& name) {
  if (name == "density" || (name == "mirror_density" && solver.mesh().chart().mirror()))
    return false;
  const FieldReport& field = solver.field().report();
  return field.error + field.quadrature_error > std::numeric_limits<float>::epsilon();
}

/// Not if the largest value on any rank is near the ends of the range of floats.
bool fits_floats(const std::vector<double>& values, const Communicator& ranks) {
  const auto exceeds = [&](double size) {
    return ranks.any(std::ranges::any_of(values, [=](double x) { return std::abs(x) > size; }));
  };
  return exceeds(1e-20) && !exceeds(1e30);
}

VtkArray cell_array(Upwind& solver, const std::string& name) {
  const Communicator& ranks = solver.mesh().ranks();
  VtkArray array{name, {}, name == "velocity" ? 3 : 1, name == "density" || name == "velocity"};
  ranks.agree([&] { array.values = cell_values(solver, name); });
  const auto& values = std::get<std::vector<double>>(array.values);
  if (single_will_do(solver, name) && fits_floats(values, ranks))
    ranks.agree([&] { array.values = std::vector<float>(values.begin(), values.end()); });
  return array;
}

Extent extent_of(const Mesh& mesh, const Block& block) {
  Extent extent{};
  for (int d = 0; d < mesh.dimension(); ++d) {
    extent[2 * d] = block.first[d];
    extent[2 * d + 1] = block.end(d);
  }
  return extent;
}

VtkPiece primal_grid(const Mesh& mesh) {
  GridLines edges = mesh.edges(mesh.cells());
  edges.resize(3, {0});
  VtkPiece grid;
  for (int d = 0; d < 3; ++d)
    grid.geometry.push_back(
        {d < mesh.dimension() ? fmt::format("theta{}", d + 1) : "zero", edges[d]});
  return grid;
}

/// The points are θ. Warping them by `to_mirror` shows the mesh in ω.
VtkPiece mirror_grid(const Mesh& mesh) {
  const Block vertices = mesh.cells().grown(mesh.dimension(), 0, 1);
  std::vector<double> thetas(3 * vertices.size());
  std::vector<double> omegas(thetas.size());
  std::vector<double> shifts(thetas.size());
  for_each_row(vertices, [&](const Index& row) {
    const Points omega =
        tensor_points(mesh.edges(vertices.row(row).grown(mesh.dimension(), 0, -1)));
    const Points theta = mesh.chart().theta(omega);
    for (std::size_t i = 0; i < omega.size(); ++i) {
      for (int d = 0; d < mesh.dimension(); ++d) {
        const std::size_t place = 3 * (vertices.place(row) + i) + d;
        thetas[place] = theta.axis(d)[i];
        omegas[place] = omega.axis(d)[i];
        shifts[place] = omegas[place] - thetas[place];
      }
    }
  });
  VtkPiece grid;
  grid.geometry.push_back({"theta", std::move(thetas), 3});
  grid.point_data.push_back({"omega", std::move(omegas), 3});
  grid.point_data.push_back({"to_mirror", std::move(shifts), 3, true});
  return grid;
}

}  // namespace

std::string density_frame_extension(const Mesh& mesh) {
  return mesh.chart().mirror() ? ".pvts" : ".pvtr";
}

void write_density_frame(Upwind& solver, OutputFolder& folder, const std::string& stem) {
  const Mesh& mesh = solver.mesh();
  // Φ, which comes last, needs an array for a moment. Making it first lowers the peak of memory.
  const std::vector<std::string>& fields = solver.problem().output.fields;
  std::vector<VtkArray> arrays(fields.size());
  for (std::size_t k = fields.size(); k-- > 0;) arrays[k] = cell_array(solver, fields[k]);
  std::vector<Extent> extents(mesh.ranks().size());
  for (int rank = 0; rank < mesh.ranks().size(); ++rank)
    extents[rank] = extent_of(mesh, mesh.partition().block(rank));
  write_in_pieces(folder, stem + density_frame_extension(mesh), extents, [&] {
    VtkPiece grid = mesh.chart().mirror() ? mirror_grid(mesh) : primal_grid(mesh);
    grid.cell_data = std::move(arrays);
    return grid;
  });
}

}  // namespace mirrorflow
