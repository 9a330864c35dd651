// VTK's XML files. Failures throw RunError.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace mirrorflow {

class OutputFolder;

using XmlAttributes = std::vector<std::pair<std::string, std::string>>;

struct VtkArray {
  std::string name;
  std::variant<std::vector<double>, std::vector<float>, std::vector<std::int64_t>> values;
  int components = 1;
  bool active = false;  ///< whether it is the scalars, or the vectors, that a viewer shows first
};

/// The content of one file, whose extension tells its kind.
struct VtkPiece {
  /// The edges along three axes for a .vtr, the points for a .vts or a .vtp, and none for a .vti.
  std::vector<VtkArray> geometry{};
  std::vector<VtkArray> point_data{};
  std::vector<VtkArray> cell_data{};
  XmlAttributes attributes{};  ///< an image's Origin and Spacing
};

/// The first and the last vertex of a grid along each of three axes.
using Extent = std::array<int, 6>;

/// Writes raw appended data that LZ4 has compressed. The file ends with a checksum, and is on the
/// disk when this returns.
void write_data_set(const VtkPiece& data, const Extent& extent, const std::filesystem::path& path);

/// Claims and writes the index `name`, such as frames/density_000001.pvtr, and the pieces that
/// `make` gives. The first ranks have one for each of the `extents`, which end with the grid's far
/// corner. For a cloud there are none, and every rank has a piece. All ranks call it.
void write_in_pieces(OutputFolder& folder, const std::string& name,
                     const std::vector<Extent>& extents, const std::function<VtkPiece()>& make);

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
