// VTK's XML files. Failures throw RunError.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

class vtkDataArray;
class vtkDataSet;

namespace mirrorflow {

/// Writes an image, a rectilinear or structured grid, or a cloud of vertices, as raw appended data
/// that LZ4 has compressed. The file ends with a checksum, and is on the disk when this returns.
void write_data_set(vtkDataSet* data, const std::filesystem::path& path);

/// Such as "Float64", for an array of reals or of signed integers.
std::string vtk_type_name(vtkDataArray* array);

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
