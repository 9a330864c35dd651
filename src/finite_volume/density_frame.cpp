#include "finite_volume/density_frame.hpp"

#include <fmt/core.h>
#include <vtkCellData.h>
#include <vtkDoubleArray.h>
#include <vtkFloatArray.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkPoints.h>
#include <vtkRectilinearGrid.h>
#include <vtkSmartPointer.h>
#include <vtkStructuredGrid.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "output/vtk_files.hpp"

namespace mirrorflow {
namespace {

using Array = vtkSmartPointer<vtkDoubleArray>;

void set_vector(const Array& array, std::size_t tuple, const Point& vector) {
  double* values = array->GetPointer(3 * static_cast<vtkIdType>(tuple));
  std::fill(std::ranges::copy(vector, values).out, values + 3, 0.0);
}

/// The gradient that the field leaves out if it is not finite at some vertex.
Points missing_slopes(Upwind& solver) {
  if (!solver.field().lacks_external_slopes()) return {};
  const Mesh& mesh = solver.mesh();
  Points slopes = mesh.chart().theta(tensor_points(mesh.centres(mesh.cells())));
  slopes.coordinates =
      external_slopes(solver.problem().model().energy.at(solver.measure().time), slopes);
  return slopes;
}

Array cell_array(Upwind& solver, const std::string& name) {
  const Geometry& geometry = solver.geometry();
  const Block cells = solver.mesh().cells();
  if (name == "velocity") {
    Array array = vtk_array(name, cells.size(), 3);
    const Points slopes = missing_slopes(solver);
    double* values = array->GetPointer(0);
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
    return array;
  }

  Array array = vtk_array(name, cells.size());
  const auto fill = [&, values = array->GetPointer(0)](auto value) {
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
  return array;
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

/// The array itself if its largest value on any rank is near the ends of the range of floats.
vtkSmartPointer<vtkDataArray> in_single_precision(const Array& array, const Communicator& ranks) {
  const std::span values(array->GetPointer(0), array->GetNumberOfValues());
  vtkNew<vtkFloatArray> singles;
  ranks.agree([&] {
    singles->SetName(array->GetName());
    singles->SetNumberOfComponents(array->GetNumberOfComponents());
    if (!singles->SetNumberOfValues(std::ssize(values))) throw std::bad_alloc();
    std::ranges::transform(values, singles->GetPointer(0),
                           [](double value) { return static_cast<float>(value); });
  });
  const auto exceeds = [&](double size) {
    return ranks.any(std::ranges::any_of(values, [=](double x) { return std::abs(x) > size; }));
  };
  if (exceeds(1e-20) && !exceeds(1e30)) return singles;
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

vtkSmartPointer<vtkDataSet> primal_grid(const Mesh& mesh) {
  GridLines edges = mesh.edges(mesh.cells());
  edges.resize(3, {0});
  const auto coordinates = [&](int d) {
    Array array =
        vtk_array(d < mesh.dimension() ? fmt::format("theta{}", d + 1) : "zero", edges[d].size());
    std::ranges::copy(edges[d], array->GetPointer(0));
    return array;
  };
  auto grid = vtkSmartPointer<vtkRectilinearGrid>::New();
  grid->SetExtent(extent_of(mesh, mesh.block()).data());
  grid->SetXCoordinates(coordinates(0));
  grid->SetYCoordinates(coordinates(1));
  grid->SetZCoordinates(coordinates(2));
  return grid;
}

/// The points are θ. Warping them by `to_mirror` shows the mesh in ω.
vtkSmartPointer<vtkDataSet> mirror_grid(const Mesh& mesh) {
  const Block vertices = mesh.cells().grown(mesh.dimension(), 0, 1);
  const Array thetas = vtk_array("theta", vertices.size(), 3);
  const Array omegas = vtk_array("omega", vertices.size(), 3);
  const Array shifts = vtk_array("to_mirror", vertices.size(), 3);
  for_each_row(vertices, [&](const Index& row) {
    const Points omega =
        tensor_points(mesh.edges(vertices.row(row).grown(mesh.dimension(), 0, -1)));
    const Points theta = mesh.chart().theta(omega);
    for (std::size_t i = 0; i < omega.size(); ++i) {
      const std::size_t tuple = vertices.place(row) + i;
      Point shift = omega[i];
      for (int d = 0; d < mesh.dimension(); ++d) shift[d] -= theta.axis(d)[i];
      set_vector(thetas, tuple, theta[i]);
      set_vector(omegas, tuple, omega[i]);
      set_vector(shifts, tuple, shift);
    }
  });
  auto points = vtkSmartPointer<vtkPoints>::New();
  points->SetData(thetas);
  auto grid = vtkSmartPointer<vtkStructuredGrid>::New();
  grid->SetExtent(extent_of(mesh, mesh.block()).data());
  grid->SetPoints(points);
  grid->GetPointData()->AddArray(omegas);
  grid->GetPointData()->SetVectors(shifts);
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
  std::vector<vtkSmartPointer<vtkDataArray>> arrays(fields.size());
  for (std::size_t k = fields.size(); k-- > 0;) {
    Array array;
    mesh.ranks().agree([&] { array = cell_array(solver, fields[k]); });
    arrays[k] = array;
    if (single_will_do(solver, fields[k])) arrays[k] = in_single_precision(array, mesh.ranks());
  }
  std::vector<Extent> extents(mesh.ranks().size());
  for (int rank = 0; rank < mesh.ranks().size(); ++rank)
    extents[rank] = extent_of(mesh, mesh.partition().block(rank));
  write_in_pieces(folder, stem + density_frame_extension(mesh), extents, [&] {
    vtkSmartPointer<vtkDataSet> grid =
        mesh.chart().mirror() ? mirror_grid(mesh) : primal_grid(mesh);
    for (const auto& array : arrays) grid->GetCellData()->AddArray(array);
    grid->GetCellData()->SetActiveScalars("density");
    grid->GetCellData()->SetActiveVectors("velocity");
    return grid;
  });
}

}  // namespace mirrorflow
