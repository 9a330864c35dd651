#include "input/vtk_edges.hpp"

#include <vtkDataArray.h>
#include <vtkLogger.h>
#include <vtkNew.h>
#include <vtkOutputWindow.h>
#include <vtkRectilinearGrid.h>
#include <vtkRectilinearGridReader.h>
#include <vtkSmartPointer.h>
#include <vtkXMLRectilinearGridReader.h>

#include "core/failure.hpp"
#include "core/input_file.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace mirrorflow {
namespace {

/// The legacy reader reports some of its errors as generic warnings. A file from a later VTK draws
/// an ordinary one, and is read in full.
struct SilentWindow : vtkOutputWindow {
  void DisplayText(const char* /*text*/) override {
    failed = failed || GetCurrentMessageType() != MESSAGE_TYPE_WARNING;
  }
  bool failed = false;
};

/// VTK's readers print their errors and carry on. For its lifetime, this notes them instead.
class Complaints {
 public:
  Complaints() {
    vtkLogger::SetStderrVerbosity(vtkLogger::VERBOSITY_OFF);
    vtkObject::GlobalWarningDisplayOn();
    vtkOutputWindow::SetInstance(collected_);
  }
  Complaints(const Complaints&) = delete;
  Complaints& operator=(const Complaints&) = delete;
  ~Complaints() {
    vtkOutputWindow::SetInstance(window_);
    vtkObject::SetGlobalWarningDisplay(display_);
    vtkLogger::SetStderrVerbosity(verbosity_);
  }

  bool any() const { return collected_->failed; }

 private:
  vtkSmartPointer<vtkOutputWindow> window_ = vtkOutputWindow::GetInstance();
  vtkLogger::Verbosity verbosity_ = vtkLogger::GetCurrentVerbosityCutoff();
  int display_ = vtkObject::GetGlobalWarningDisplay();
  vtkSmartPointer<SilentWindow> collected_ = vtk::TakeSmartPointer(new SilentWindow);
};

template <class Reader>
vtkSmartPointer<vtkRectilinearGrid> read_with(const std::filesystem::path& path) {
  const Complaints complaints;
  vtkNew<Reader> reader;
  reader->SetFileName(path.c_str());
  reader->Update();
  return complaints.any() ? nullptr : reader->GetOutput();
}

}  // namespace

GridLines read_vtk_edges(const std::filesystem::path& path, int dimension) {
  open_input(path, "mesh file", limits::mesh_file_bytes);
  const auto grid = folded(path.extension().string()) == ".vtr"
                        ? read_with<vtkXMLRectilinearGridReader>(path)
                        : read_with<vtkRectilinearGridReader>(path);
  const auto unreadable = [&] {
    return Refusal(
        Code::damaged_file,
        "{} is damaged, or is not a VTK rectilinear grid. Other kinds of grid cannot be used",
        cited(path));
  };
  if (grid == nullptr || grid->GetNumberOfPoints() == 0) throw unreadable();
  const int* points = grid->GetDimensions();
  for (int d = dimension; d < 3; ++d) {
    if (points[d] <= 2) continue;
    throw Refusal(Code::bad_mesh,
                  "{0} has `points={1}` points along `axis={2}`. The grid must lie {3}, with one "
                  "or two points along {2}",
                  cited(path), points[d], "xyz"[d],
                  dimension == 2 ? "in the x-y plane" : "on the x axis");
  }
  const std::array axes{grid->GetXCoordinates(), grid->GetYCoordinates(), grid->GetZCoordinates()};
  GridLines edges(dimension);
  for (int d = 0; d < dimension; ++d) {
    vtkDataArray* axis = axes[d];
    if (axis == nullptr || axis->GetNumberOfTuples() != points[d]) throw unreadable();
    for (int k = 0; k < points[d]; ++k) edges[d].push_back(axis->GetComponent(k, 0));
  }
  return edges;
}

}  // namespace mirrorflow
