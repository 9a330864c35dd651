#include "upwind/density_frame.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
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

#include "formats/files.hpp"
#include "formats/vtk_files.hpp"

namespace mirrorflow {
namespace {

using Array = vtkSmartPointer<vtkDoubleArray>;

Array make_array(const std::string& name, std::size_t tuples, int components) {
  Array array = Array::New();
  array->SetName(name.c_str());
  array->SetNumberOfComponents(components);
  if (!array->SetNumberOfValues(static_cast<vtkIdType>(tuples) * components))
    throw std::bad_alloc();
  return array;
}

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
      external_slopes(solver.problem().model.energy.at(solver.measure().time), slopes);
  return slopes;
}

Array cell_array(Upwind& solver, const std::string& name) {
  const Geometry& geometry = solver.geometry();
  const Block cells = solver.mesh().cells();
  if (name == "velocity") {
    Array array = make_array(name, cells.size(), 3);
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

  Array array = make_array(name, cells.size(), 1);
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

std::array<int, 6> extent_of(const Mesh& mesh, const Block& block) {
  std::array<int, 6> extent{};
  for (int d = 0; d < mesh.dimension(); ++d) {
    extent[2 * d] = block.first[d];
    extent[2 * d + 1] = block.end(d);
  }
  return extent;
}

std::string extent_text(const Mesh& mesh, const Block& block) {
  return fmt::format("{}", fmt::join(extent_of(mesh, block), " "));
}

std::string axis_name(const Mesh& mesh, int d) {
  return d < mesh.dimension() ? fmt::format("theta{}", d + 1) : "zero";
}

vtkSmartPointer<vtkDataSet> primal_grid(const Mesh& mesh) {
  GridLines edges = mesh.edges(mesh.cells());
  edges.resize(3, {0});
  const auto coordinates = [&](int d) {
    Array array = make_array(axis_name(mesh, d), edges[d].size(), 1);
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
  const Array thetas = make_array("theta", vertices.size(), 3);
  const Array omegas = make_array("omega", vertices.size(), 3);
  const Array shifts = make_array("to_mirror", vertices.size(), 3);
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

XmlElement array_entry(const std::string& name, int components,
                       const std::string& type = "Float64") {
  return {"PDataArray",
          {{"type", type}, {"Name", name}, {"NumberOfComponents", std::to_string(components)}}};
}

XmlElement array_entries(const char* tag, vtkDataSetAttributes* data) {
  XmlElement element{tag, {}};
  if (vtkDataArray* scalars = data->GetScalars())
    element.attributes.emplace_back("Scalars", scalars->GetName());
  if (vtkDataArray* vectors = data->GetVectors())
    element.attributes.emplace_back("Vectors", vectors->GetName());
  for (int k = 0; k < data->GetNumberOfArrays(); ++k) {
    element.children.push_back(array_entry(data->GetArrayName(k),
                                           data->GetArray(k)->GetNumberOfComponents(),
                                           vtk_type_name(data->GetArray(k))));
  }
  return element;
}

/// VTK's own writer of this index needs its MPI modules, which many installations lack.
std::string index_document(const Mesh& mesh, vtkDataSet* grid,
                           const std::vector<std::string>& pieces) {
  const bool mirror = mesh.chart().mirror();
  XmlElement index{
      mirror ? "PStructuredGrid" : "PRectilinearGrid",
      {{"WholeExtent", extent_text(mesh, {{}, mesh.partition().cells()})}, {"GhostLevel", "0"}},
      {array_entries("PPointData", grid->GetPointData()),
       array_entries("PCellData", grid->GetCellData())}};
  index.children.push_back(
      mirror ? XmlElement{"PPoints", {}, {array_entry("theta", 3)}}
             : XmlElement{"PCoordinates",
                          {},
                          {array_entry(axis_name(mesh, 0), 1), array_entry(axis_name(mesh, 1), 1),
                           array_entry(axis_name(mesh, 2), 1)}});
  for (int rank = 0; rank < mesh.ranks().size(); ++rank) {
    index.children.push_back({"Piece",
                              {{"Extent", extent_text(mesh, mesh.partition().block(rank))},
                               {"Source", std::filesystem::path(pieces[rank]).filename()}}});
  }
  return vtk_document(index);
}

}  // namespace

std::string density_frame_extension(const Mesh& mesh) {
  return mesh.chart().mirror() ? ".pvts" : ".pvtr";
}

void write_density_frame(Upwind& solver, OutputFolder& folder, const std::string& stem) {
  const Mesh& mesh = solver.mesh();
  const bool mirror = mesh.chart().mirror();
  std::vector<std::string> names;
  names.reserve(mesh.ranks().size() + 1);
  for (int rank = 0; rank < mesh.ranks().size(); ++rank) {
    names.push_back(fmt::format("{}_{}.{}", stem, rank, mirror ? "vts" : "vtr"));
  }
  names.push_back(stem + density_frame_extension(mesh));
  folder.claim(names);

  // Φ, which comes last, needs an array for a moment. Making it first lowers the peak of memory.
  const std::vector<std::string>& fields = solver.problem().output.fields;
  std::vector<vtkSmartPointer<vtkDataArray>> arrays(fields.size());
  for (std::size_t k = fields.size(); k-- > 0;) {
    Array array;
    mesh.ranks().agree([&] { array = cell_array(solver, fields[k]); });
    arrays[k] = array;
    if (single_will_do(solver, fields[k])) arrays[k] = in_single_precision(array, mesh.ranks());
  }
  mesh.ranks().agree([&] {
    const vtkSmartPointer<vtkDataSet> grid = mirror ? mirror_grid(mesh) : primal_grid(mesh);
    for (const auto& array : arrays) grid->GetCellData()->AddArray(array);
    grid->GetCellData()->SetActiveScalars("density");
    grid->GetCellData()->SetActiveVectors("velocity");
    write_data_set(grid, folder.path() / names[mesh.ranks().rank()]);
    if (mesh.ranks().is_root()) {
      FileWriter index(folder.path() / names.back(), FileWriter::replace);
      index.write(index_document(mesh, grid, names));
      index.sync();
    }
  });
}

}  // namespace mirrorflow
