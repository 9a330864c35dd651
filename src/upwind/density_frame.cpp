#include "upwind/density_frame.hpp"

#include <fmt/core.h>
#include <vtkCellData.h>
#include <vtkDoubleArray.h>
#include <vtkPointData.h>
#include <vtkPoints.h>
#include <vtkRectilinearGrid.h>
#include <vtkSmartPointer.h>
#include <vtkStructuredGrid.h>

#include <cmath>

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
  values[0] = vector[0];
  values[1] = vector[1];
  values[2] = 0;
}

/// The gradient that the field leaves out if it is not finite at some vertex.
Points missing_slopes(Upwind& solver) {
  if (!solver.field().lacks_external_slopes()) return {};
  const Mesh& mesh = solver.mesh();
  const Index cells = mesh.block().count;
  Points slopes;
  slopes.coordinates =
      external_slopes(solver.problem().model.energy.at(solver.measure().time),
                      mesh.chart().theta(tensor_points(mesh.centres(0, 0, cells[0]),
                                                       mesh.centres(1, 0, cells[1]))));
  return slopes;
}

Array cell_array(Upwind& solver, const std::string& name) {
  const Geometry& geometry = solver.geometry();
  const Block cells = solver.mesh().cells();
  const auto place = [&](int i, int j) { return static_cast<std::size_t>(j) * cells.count[0] + i; };
  if (name == "velocity") {
    Array array = make_array(name, cells.size(), 3);
    const Points slopes = missing_slopes(solver);
    solver.right_hand_side().for_each_velocity([&](int i, int j, Point v) {
      for (int d = 0; d < mesh_dimensions && slopes.size() > 0; ++d)
        v[d] -= slopes.axis(d)[place(i, j)];
      const Matrix metric = geometry.inverse_hessian(i, j);
      set_vector(array, place(i, j),
                 {metric[0] * v[0] + metric[1] * v[1], metric[2] * v[0] + metric[3] * v[1]});
    });
    return array;
  }

  Array array = make_array(name, cells.size(), 1);
  const auto fill = [&, values = array->GetPointer(0)](auto value) {
    for_each(cells, [&](int i, int j) { values[place(i, j)] = value(i, j); });
  };
  const CellArray& masses = solver.masses();
  if (name == "density") {
    fill([&](int i, int j) { return masses(i, j) / geometry.area(i, j); });
  } else if (name == "mirror_density") {
    fill([&](int i, int j) { return masses(i, j) / geometry.capacity(i, j); });
  } else if (name == "riemannian_density") {
    fill([&](int i, int j) {
      return masses(i, j) / std::sqrt(geometry.area(i, j) * geometry.capacity(i, j));
    });
  } else {
    const CellArray first_variation = solver.field().first_variation();
    fill([&](int i, int j) { return first_variation(i, j); });
  }
  return array;
}

std::array<int, 6> extent_of(const Block& block) {
  return {block.first[0], block.end(0), block.first[1], block.end(1), 0, 0};
}

std::string extent_text(const Block& block) {
  return fmt::format("{} {} {} {} 0 0", block.first[0], block.end(0), block.first[1], block.end(1));
}

vtkSmartPointer<vtkDataSet> primal_grid(const Mesh& mesh) {
  const auto coordinates = [](const char* name, const std::vector<double>& edges) {
    Array array = make_array(name, edges.size(), 1);
    std::copy(edges.begin(), edges.end(), array->GetPointer(0));
    return array;
  };
  auto grid = vtkSmartPointer<vtkRectilinearGrid>::New();
  grid->SetExtent(extent_of(mesh.block()).data());
  grid->SetXCoordinates(coordinates("theta1", mesh.edges(0, 0, mesh.block().count[0] + 1)));
  grid->SetYCoordinates(coordinates("theta2", mesh.edges(1, 0, mesh.block().count[1] + 1)));
  grid->SetZCoordinates(coordinates("zero", {0}));
  return grid;
}

/// The points are θ. Warping them by `to_mirror` shows the mesh in ω.
vtkSmartPointer<vtkDataSet> mirror_grid(const Mesh& mesh) {
  const std::vector<double> columns = mesh.edges(0, 0, mesh.block().count[0] + 1);
  const std::size_t count = columns.size() * (mesh.block().count[1] + 1);
  const Array thetas = make_array("theta", count, 3);
  const Array omegas = make_array("omega", count, 3);
  const Array shifts = make_array("to_mirror", count, 3);
  for (int j = 0; j <= mesh.block().count[1]; ++j) {
    const Points omega = tensor_points(columns, {mesh.edge(1, j)});
    const Points theta = mesh.chart().theta(omega);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::size_t tuple = j * columns.size() + i;
      set_vector(thetas, tuple, theta[i]);
      set_vector(omegas, tuple, omega[i]);
      set_vector(shifts, tuple, {omega[i][0] - theta[i][0], omega[i][1] - theta[i][1]});
    }
  }
  auto points = vtkSmartPointer<vtkPoints>::New();
  points->SetData(thetas);
  auto grid = vtkSmartPointer<vtkStructuredGrid>::New();
  grid->SetExtent(extent_of(mesh.block()).data());
  grid->SetPoints(points);
  grid->GetPointData()->AddArray(omegas);
  grid->GetPointData()->SetVectors(shifts);
  return grid;
}

XmlElement array_entry(const std::string& name, int components) {
  return {
      "PDataArray",
      {{"type", "Float64"}, {"Name", name}, {"NumberOfComponents", std::to_string(components)}}};
}

XmlElement array_entries(const char* tag, vtkDataSetAttributes* data) {
  XmlElement element{tag, {}};
  if (vtkDataArray* scalars = data->GetScalars())
    element.attributes.emplace_back("Scalars", scalars->GetName());
  if (vtkDataArray* vectors = data->GetVectors())
    element.attributes.emplace_back("Vectors", vectors->GetName());
  for (int k = 0; k < data->GetNumberOfArrays(); ++k) {
    element.children.push_back(
        array_entry(data->GetArrayName(k), data->GetArray(k)->GetNumberOfComponents()));
  }
  return element;
}

/// VTK's own writer of this index needs its MPI modules, which many installations lack.
std::string index_document(const Mesh& mesh, vtkDataSet* grid,
                           const std::vector<std::string>& pieces) {
  const bool mirror = mesh.chart().mirror();
  XmlElement index{
      mirror ? "PStructuredGrid" : "PRectilinearGrid",
      {{"WholeExtent", extent_text({{0, 0}, mesh.partition().cells()})}, {"GhostLevel", "0"}},
      {array_entries("PPointData", grid->GetPointData()),
       array_entries("PCellData", grid->GetCellData())}};
  index.children.push_back(mirror ? XmlElement{"PPoints", {}, {array_entry("theta", 3)}}
                                  : XmlElement{"PCoordinates",
                                               {},
                                               {array_entry("theta1", 1), array_entry("theta2", 1),
                                                array_entry("zero", 1)}});
  for (int rank = 0; rank < mesh.ranks().size(); ++rank) {
    index.children.push_back({"Piece",
                              {{"Extent", extent_text(mesh.partition().block(rank))},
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

  mesh.ranks().agree([&] {
    const vtkSmartPointer<vtkDataSet> grid = mirror ? mirror_grid(mesh) : primal_grid(mesh);
    // Φ, which comes last, needs a plane for a moment. Making it first lowers the peak of memory.
    const std::vector<std::string>& fields = solver.problem().output.fields;
    std::vector<Array> arrays(fields.size());
    for (std::size_t k = fields.size(); k-- > 0;) arrays[k] = cell_array(solver, fields[k]);
    for (const Array& array : arrays) grid->GetCellData()->AddArray(array);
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
