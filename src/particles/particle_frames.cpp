#include "particles/particle_frames.hpp"

#include <fmt/core.h>
#include <vtkCellArray.h>
#include <vtkDoubleArray.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkPoints.h>
#include <vtkPolyData.h>
#include <vtkSmartPointer.h>

#include "formats/files.hpp"
#include "formats/vtk_files.hpp"

namespace mirrorflow {
namespace {

/// Coordinates that the points lack are zero.
vtkSmartPointer<vtkDoubleArray> array_of(const std::string& name, std::size_t count,
                                         std::span<const double> coordinates, int components) {
  auto array = vtkSmartPointer<vtkDoubleArray>::New();
  array->SetName(name.c_str());
  array->SetNumberOfComponents(components);
  if (!array->SetNumberOfValues(static_cast<vtkIdType>(count) * components)) throw std::bad_alloc();
  double* next = array->GetPointer(0);
  for (std::size_t k = 0; k < count; ++k) {
    for (std::size_t e = k; e < components * count; e += count)
      *next++ = e < coordinates.size() ? coordinates[e] : 0;
  }
  return array;
}

void fill(vtkPolyData* cloud, const Points& thetas, const Points& omegas,
          const PointValues& values) {
  const std::size_t count = thetas.size();
  const int size = thetas.dimension();
  vtkNew<vtkPoints> points;
  points->SetData(array_of("theta", count, thetas.coordinates, 3));
  // ParaView draws only the points that belong to a cell.
  vtkNew<vtkCellArray> vertices;
  for (vtkIdType k = 0; k < points->GetNumberOfPoints(); ++k) vertices->InsertNextCell(1, &k);
  cloud->SetPoints(points);
  cloud->SetVerts(vertices);
  vtkPointData* data = cloud->GetPointData();
  data->AddArray(array_of("omega", count, omegas.coordinates, std::max(size, 3)));
  if (size > 3) data->AddArray(array_of("theta", count, thetas.coordinates, size));
  for (const auto& [name, numbers] : values) data->AddArray(array_of(name, count, numbers, 1));
}

std::string index_document(vtkPolyData* cloud, const std::vector<std::string>& pieces) {
  const auto entry = [](vtkDataArray* array) {
    return XmlElement{"PDataArray",
                      {{"type", "Float64"},
                       {"Name", array->GetName()},
                       {"NumberOfComponents", std::to_string(array->GetNumberOfComponents())}}};
  };
  XmlElement arrays{"PPointData", {}};
  for (int k = 0; k < cloud->GetPointData()->GetNumberOfArrays(); ++k)
    arrays.children.push_back(entry(cloud->GetPointData()->GetArray(k)));
  XmlElement index{"PPolyData",
                   {{"GhostLevel", "0"}},
                   {arrays, {"PPoints", {}, {entry(cloud->GetPoints()->GetData())}}}};
  for (const std::string& piece : pieces) {
    index.children.push_back({"Piece", {{"Source", std::filesystem::path(piece).filename()}}});
  }
  return vtk_document(index);
}

}  // namespace

void write_point_frame(OutputFolder& folder, const std::string& stem, const Points& thetas,
                       const Points& omegas, const PointValues& values) {
  const Communicator& ranks = folder.ranks();
  std::vector<std::string> pieces(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    pieces[rank] = fmt::format("{}_{}.vtp", stem, rank);
  }
  folder.claim(pieces);
  vtkNew<vtkPolyData> cloud;
  ranks.agree([&] {
    fill(cloud, thetas, omegas, values);
    write_data_set(cloud, folder.path() / pieces[ranks.rank()]);
  });
  folder.write(stem + ".pvtp", index_document(cloud, pieces));
}

}  // namespace mirrorflow
