// Writes a data set in VTK's XML format, with appended data. VTK's own writer leaves no room for
// the blanks without which some builds of ParaView cannot read such data, nor for a checksum.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <vtkCellArray.h>
#include <vtkCellData.h>
#include <vtkDoubleArray.h>
#include <vtkImageData.h>
#include <vtkLZ4DataCompressor.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkRectilinearGrid.h>
#include <vtkSmartPointer.h>
#include <vtkStructuredGrid.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>

#include "output/files.hpp"
#include "output/output_folder.hpp"
#include "output/vtk_files.hpp"

namespace mirrorflow {
namespace {

constexpr std::size_t block_bytes = 1 << 20;

/// The VTK of ParaView 5.11 feeds Expat the file in blocks of 4,096 bytes, until Expat has reported
/// the AppendedData tag. Expat from 2.6 on reports it only when the next block comes, and fails if
/// that one holds raw bytes. Blanks are allowed before the data, and two blocks of them hold a
/// whole one.
constexpr std::size_t blanks_before_data = 8192;

std::string_view bytes_of(vtkDataArray* array) {
  return {static_cast<const char*>(array->GetVoidPointer(0)),
          static_cast<std::size_t>(array->GetNumberOfValues()) * array->GetDataTypeSize()};
}

/// The compressed arrays of a file.
class AppendedData {
 public:
  /// At its fastest LZ4 passes quickly over digits that do not repeat, and still removes the empty
  /// parts of a mesh.
  AppendedData() { compressor_->SetCompressionLevel(1); }

  /// Returns the element that refers to the array.
  XmlElement add(vtkDataArray* array, const std::string& name) {
    const std::size_t offset = size_;
    compress(bytes_of(array));
    const bool real = array->GetDataType() == VTK_FLOAT || array->GetDataType() == VTK_DOUBLE;
    return {"DataArray",
            {{"type", fmt::format("{}{}", real ? "Float" : "Int", 8 * array->GetDataTypeSize())},
             {"Name", name},
             {"NumberOfComponents", std::to_string(array->GetNumberOfComponents())},
             {"format", "appended"},
             {"offset", std::to_string(offset)}}};
  }
  XmlElement add(vtkDataArray* array) { return add(array, array->GetName()); }

  const std::vector<std::string>& parts() const { return parts_; }

 private:
  /// The blocks follow a table of their number, their size, the size of a last one that is not
  /// full, and the size of each once compressed.
  void compress(std::string_view bytes) {
    std::vector<std::uint64_t> table{(bytes.size() + block_bytes - 1) / block_bytes, block_bytes,
                                     bytes.size() % block_bytes};
    const std::size_t first_part = parts_.size();
    parts_.emplace_back();
    std::string room(compressor_->GetMaximumCompressionSpace(std::min(bytes.size(), block_bytes)),
                     '\0');
    for (std::size_t first = 0; first < bytes.size(); first += block_bytes) {
      const std::string_view block = bytes.substr(first, block_bytes);
      const std::size_t size =
          compressor_->Compress(reinterpret_cast<const unsigned char*>(block.data()), block.size(),
                                reinterpret_cast<unsigned char*>(room.data()), room.size());
      if (size == 0) throw std::bad_alloc();
      table.push_back(size);
      parts_.emplace_back(room, 0, size);
    }
    parts_[first_part].assign(reinterpret_cast<const char*>(table.data()),
                              std::span(table).size_bytes());
    for (std::size_t k = first_part; k < parts_.size(); ++k) size_ += parts_[k].size();
  }

  vtkNew<vtkLZ4DataCompressor> compressor_;
  std::vector<std::string> parts_;
  std::size_t size_ = 0;
};

XmlElement arrays_of(const char* tag, vtkDataSetAttributes* data, AppendedData& appended) {
  XmlElement element{tag, {}};
  if (vtkDataArray* scalars = data->GetScalars())
    element.attributes.emplace_back("Scalars", scalars->GetName());
  if (vtkDataArray* vectors = data->GetVectors())
    element.attributes.emplace_back("Vectors", vectors->GetName());
  for (int k = 0; k < data->GetNumberOfArrays(); ++k)
    element.children.push_back(appended.add(data->GetArray(k)));
  return element;
}

template <class Number>
std::string spaced(const Number* numbers, int count) {
  return fmt::format("{}", fmt::join(numbers, numbers + count, " "));
}

/// The file lists where each vertex's points end, and the library also where the first begins.
void add_vertices(vtkPolyData* cloud, XmlElement& piece, AppendedData& appended) {
  vtkCellArray* vertices = cloud->GetVerts();
  const auto ends = vtk::TakeSmartPointer(vertices->GetOffsetsArray()->NewInstance());
  piece.attributes = {{"NumberOfPoints", std::to_string(cloud->GetNumberOfPoints())},
                      {"NumberOfVerts", std::to_string(vertices->GetNumberOfCells())}};
  if (vertices->GetNumberOfCells() > 0)
    ends->InsertTuples(0, vertices->GetNumberOfCells(), 1, vertices->GetOffsetsArray());
  piece.children.push_back({"Verts",
                            {},
                            {appended.add(vertices->GetConnectivityArray(), "connectivity"),
                             appended.add(ends, "offsets")}});
}

XmlElement describe(vtkDataSet* data, AppendedData& appended) {
  XmlElement whole{std::string(data->GetClassName()).substr(std::strlen("vtk")), {}};
  XmlElement piece{"Piece",
                   {},
                   {arrays_of("PointData", data->GetPointData(), appended),
                    arrays_of("CellData", data->GetCellData(), appended)}};
  const auto set_extent = [&](const int* extent) {
    whole.attributes.emplace_back("WholeExtent", spaced(extent, 6));
    piece.attributes.emplace_back("Extent", spaced(extent, 6));
  };
  if (auto* image = vtkImageData::SafeDownCast(data)) {
    set_extent(image->GetExtent());
    whole.attributes.emplace_back("Origin", spaced(image->GetOrigin(), 3));
    whole.attributes.emplace_back("Spacing", spaced(image->GetSpacing(), 3));
  }
  if (auto* grid = vtkRectilinearGrid::SafeDownCast(data)) {
    set_extent(grid->GetExtent());
    piece.children.push_back(
        {"Coordinates",
         {},
         {appended.add(grid->GetXCoordinates()), appended.add(grid->GetYCoordinates()),
          appended.add(grid->GetZCoordinates())}});
  }
  if (auto* grid = vtkStructuredGrid::SafeDownCast(data)) set_extent(grid->GetExtent());
  if (auto* set = vtkPointSet::SafeDownCast(data))
    piece.children.push_back({"Points", {}, {appended.add(set->GetPoints()->GetData())}});
  if (auto* cloud = vtkPolyData::SafeDownCast(data)) add_vertices(cloud, piece, appended);
  whole.children.push_back(std::move(piece));
  return whole;
}

/// Returns the file's description.
XmlElement write_piece(vtkDataSet* data, const std::filesystem::path& path) {
  AppendedData appended;
  XmlElement description = describe(data, appended);
  std::string head = vtk_document(
      description,
      {{"byte_order", std::endian::native == std::endian::big ? "BigEndian" : "LittleEndian"},
       {"compressor", "vtkLZ4DataCompressor"},
       {"checksum", "CRC-32"}});
  head.erase(head.rfind("</VTKFile>"));
  head += "  <AppendedData encoding=\"raw\">" + std::string(blanks_before_data, ' ') + "\n_";

  FileWriter file(path, FileWriter::replace);
  uLong checksum = 0;
  const auto write = [&](std::string_view bytes) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    file.write(bytes);
  };
  write(head);
  for (const std::string& part : appended.parts()) {
    write(part);
    if (part.size() >= block_bytes / 2) file.start_sync();
  }
  write("\n  </AppendedData>\n");
  file.write(fmt::format("<!-- CRC-32 {:08x} -->\n</VTKFile>\n", checksum));
  file.sync();
  return description;
}

/// An index names the arrays that each piece has, and then the pieces. VTK's own writer of it needs
/// its MPI modules, which many installations lack.
XmlElement index_of(const XmlElement& description, std::span<const std::string> pieces,
                    const std::vector<Extent>& extents) {
  XmlElement index{"P" + description.name, {{"GhostLevel", "0"}}};
  if (!extents.empty()) {
    const Extent whole{0, extents.back()[1], 0, extents.back()[3], 0, extents.back()[5]};
    index.attributes.emplace_back("WholeExtent", spaced(whole.data(), 6));
  }
  for (XmlElement group : description.children.front().children) {
    if (group.name == "Verts") continue;
    group.name.insert(0, "P");
    for (XmlElement& array : group.children) {
      array.name = "PDataArray";
      array.attributes.resize(3);  // its type, name and components
    }
    index.children.push_back(std::move(group));
  }
  for (std::size_t k = 0; k < pieces.size(); ++k) {
    XmlElement piece{"Piece", {{"Source", std::filesystem::path(pieces[k]).filename()}}};
    if (!extents.empty()) piece.attributes.emplace_back("Extent", spaced(extents[k].data(), 6));
    index.children.push_back(std::move(piece));
  }
  return index;
}

}  // namespace

vtkSmartPointer<vtkDoubleArray> vtk_array(const std::string& name, std::size_t tuples,
                                          int components) {
  auto array = vtkSmartPointer<vtkDoubleArray>::New();
  array->SetName(name.c_str());
  array->SetNumberOfComponents(components);
  if (!array->SetNumberOfValues(static_cast<vtkIdType>(tuples) * components))
    throw std::bad_alloc();
  return array;
}

void write_data_set(vtkDataSet* data, const std::filesystem::path& path) {
  write_piece(data, path);
}

void write_in_pieces(OutputFolder& folder, const std::string& name,
                     const std::vector<Extent>& extents,
                     const std::function<vtkSmartPointer<vtkDataSet>()>& make) {
  const Communicator& ranks = folder.ranks();
  const std::size_t count = extents.empty() ? ranks.size() : extents.size();
  const std::size_t dot = name.rfind(".p");
  std::vector<std::string> names(count + 1, name);
  for (std::size_t k = 0; k < count; ++k)
    names[k] = fmt::format("{}_{}.{}", name.substr(0, dot), k, name.substr(dot + 2));
  folder.claim(names);
  ranks.agree([&] {
    if (ranks.rank() >= count) return;
    const XmlElement description = write_piece(make(), folder.path() / names[ranks.rank()]);
    if (!ranks.is_root()) return;
    FileWriter index(folder.path() / name, FileWriter::replace);
    index.write(vtk_document(index_of(description, std::span(names).first(count), extents)));
    index.sync();
  });
}

}  // namespace mirrorflow
