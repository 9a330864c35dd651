#include "points/particle_frames.hpp"

#include <vtkCellArray.h>
#include <vtkDoubleArray.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkPoints.h>
#include <vtkPolyData.h>
#include <vtkSmartPointer.h>

#include "output/vtk_files.hpp"

namespace mirrorflow {
namespace {

/// Coordinates that the points lack are zero.
vtkSmartPointer<vtkDoubleArray> array_of(const std::string& name, std::size_t count,
                                         std::span<const double> coordinates, int components) {
  auto array = vtk_array(name, count, components);
  double* next = array->GetPointer(0);
  for (std::size_t k = 0; k < count; ++k) {
    for (std::size_t e = k; e < components * count; e += count)
      *next++ = e < coordinates.size() ? coordinates[e] : 0;
  }
  return array;
}

vtkSmartPointer<vtkDataSet> cloud_of(const Points& thetas, const Points& omegas,
                                     const PointValues& values) {
  const std::size_t count = thetas.size();
  const int size = thetas.dimension();
  vtkNew<vtkPoints> points;
  points->SetData(array_of("theta", count, thetas.coordinates, 3));
  // ParaView draws only the points that belong to a cell.
  vtkNew<vtkCellArray> vertices;
  for (vtkIdType k = 0; k < points->GetNumberOfPoints(); ++k) vertices->InsertNextCell(1, &k);
  vtkNew<vtkPolyData> cloud;
  cloud->SetPoints(points);
  cloud->SetVerts(vertices);
  vtkPointData* data = cloud->GetPointData();
  data->AddArray(array_of("omega", count, omegas.coordinates, std::max(size, 3)));
  if (size > 3) data->AddArray(array_of("theta", count, thetas.coordinates, size));
  for (const auto& [name, numbers] : values) data->AddArray(array_of(name, count, numbers, 1));
  return cloud;
}

}  // namespace

void write_point_frame(OutputFolder& folder, const std::string& stem, const Points& thetas,
                       const Points& omegas, const PointValues& values) {
  write_in_pieces(folder, stem + ".pvtp", {}, [&] { return cloud_of(thetas, omegas, values); });
}

}  // namespace mirrorflow
