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

vtkSmartPointer<vtkDoubleArray> vectors(const char* name, const Points& points) {
  auto array = vtkSmartPointer<vtkDoubleArray>::New();
  array->SetName(name);
  array->SetNumberOfComponents(3);
  array->SetNumberOfTuples(static_cast<vtkIdType>(points.size()));
  for (std::size_t k = 0; k < points.size(); ++k) {
    for (int d = 0; d < 3; ++d) {
      array->SetComponent(static_cast<vtkIdType>(k), d,
                          d < points.dimension() ? points.axis(d)[k] : 0);
    }
  }
  return array;
}

void write_piece(const Ensemble& ensemble, const std::filesystem::path& path) {
  vtkNew<vtkPoints> points;
  points->SetData(vectors("theta", ensemble.thetas()));
  // ParaView draws only the points that belong to a cell.
  vtkNew<vtkCellArray> vertices;
  for (vtkIdType k = 0; k < points->GetNumberOfPoints(); ++k) vertices->InsertNextCell(1, &k);
  vtkNew<vtkPolyData> cloud;
  cloud->SetPoints(points);
  cloud->SetVerts(vertices);
  cloud->GetPointData()->AddArray(vectors("omega", ensemble.omegas()));
  write_data_set(cloud, path);
}

std::string index_document(const std::vector<std::string>& pieces) {
  const auto entry = [](const char* name) {
    return XmlElement{"PDataArray",
                      {{"type", "Float64"}, {"Name", name}, {"NumberOfComponents", "3"}}};
  };
  XmlElement index{"PPolyData",
                   {{"GhostLevel", "0"}},
                   {{"PPointData", {}, {entry("omega")}}, {"PPoints", {}, {entry("theta")}}}};
  for (const std::string& piece : pieces) {
    index.children.push_back({"Piece", {{"Source", std::filesystem::path(piece).filename()}}});
  }
  return vtk_document(index);
}

}  // namespace

std::vector<std::string> ParticleFrames::names(const Case& problem) {
  if (!problem.output.frames) return {};
  if (!InputGrid::suits(problem.model.data.get())) return {"particles.pvd"};
  return {"particles.pvd", "prediction.pvd", "examples.csv"};
}

ParticleFrames::ParticleFrames(const Case& problem, OutputFolder& folder) : folder_(folder) {
  if (!InputGrid::suits(problem.model.data.get())) return;
  grid_.emplace(*problem.model.data);
  folder.write("examples.csv", grid_->examples_text());
}

void ParticleFrames::add(double time, const Ensemble& ensemble,
                         const EnsembleDiagnostics& diagnostics) {
  const Communicator& ranks = folder_.ranks();
  const std::string stem = fmt::format("frames/particles_{:06}", particles_.size());
  std::vector<std::string> pieces(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    pieces[rank] = fmt::format("{}_{}.vtp", stem, rank);
  }
  folder_.claim(pieces);
  ranks.agree([&] { write_piece(ensemble, folder_.path() / pieces[ranks.rank()]); });
  folder_.write(stem + ".pvtp", index_document(pieces));
  particles_.emplace_back(time, stem + ".pvtp");
  folder_.write("particles.pvd", series_document(particles_));
  if (!grid_) return;

  const std::vector<double> predictions = diagnostics.predict(grid_->inputs());
  const std::string name = fmt::format("frames/prediction_{:06}.vti", predictions_.size());
  folder_.claim({name});
  ranks.on_root([&] { grid_->write(predictions, folder_.path() / name); });
  predictions_.emplace_back(time, name);
  folder_.write("prediction.pvd", series_document(predictions_));
}

}  // namespace mirrorflow
