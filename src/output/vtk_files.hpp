// VTK's XML files. Failures throw RunError.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

class vtkDataSet;
class vtkDoubleArray;
template <class Object>
class vtkSmartPointer;

namespace mirrorflow {

class OutputFolder;

/// Its values are not yet set.
vtkSmartPointer<vtkDoubleArray> vtk_array(const std::string& name, std::size_t tuples,
                                          int components = 1);

/// Writes an image, a rectilinear or structured grid, or a cloud of vertices, as raw appended data
/// that LZ4 has compressed. The file ends with a checksum, and is on the disk when this returns.
void write_data_set(vtkDataSet* data, const std::filesystem::path& path);

/// The first and the last vertex of a grid along each of three axes.
using Extent = std::array<int, 6>;

/// Claims and writes the index `name`, such as frames/density_000001.pvtr, and the pieces that
/// `make` gives. The first ranks have one for each of the `extents`, which end with the grid's far
/// corner. For a cloud there are none, and every rank has a piece. All ranks call it.
void write_in_pieces(OutputFolder& folder, const std::string& name,
                     const std::vector<Extent>& extents,
                     const std::function<vtkSmartPointer<vtkDataSet>()>& make);

using XmlAttributes = std::vector<std::pair<std::string, std::string>>;

struct XmlElement {
  std::string name;
  XmlAttributes attributes;
  std::vector<XmlElement> children{};
};

/// A VTKFile of the given element's type, with that element inside.
std::string vtk_document(const XmlElement& content, const XmlAttributes& further = {});

/// The .pvd file of a series of frames.
class FrameList {
 public:
  /// `file` is relative to the folder, and has been written. PyVista has no reader for a .pvts or a
  /// .pvtp, so the pieces that such an index names are listed in its place.
  void add(double time, const std::filesystem::path& folder, const std::filesystem::path& file);
  std::string document() const { return vtk_document(collection_); }

 private:
  XmlElement collection_{"Collection", {}};
};

}  // namespace mirrorflow
