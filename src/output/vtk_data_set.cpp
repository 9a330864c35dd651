// Writes a data set in VTK's XML format, with appended data. VTK's own writer leaves no room for
// the blanks without which some builds of ParaView cannot read such data, nor for a checksum.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <vtkLZ4DataCompressor.h>
#include <vtkNew.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <new>
#include <numeric>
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

/// The compressed arrays of a file.
class AppendedData {
 public:
  /// At its fastest LZ4 passes quickly over digits that do not repeat, and still removes the empty
  /// parts of a mesh.
  AppendedData() { compressor_->SetCompressionLevel(1); }

  /// Returns the element that refers to the array.
  XmlElement add(const VtkArray& array) {
    constexpr std::array types{"Float64", "Float32", "Int64"};
    const std::size_t offset = size_;
    std::visit([&](const auto& values) { compress(std::as_bytes(std::span(values))); },
               array.values);
    return {"DataArray",
            {{"type", types.at(array.values.index())},
             {"Name", array.name},
             {"NumberOfComponents", std::to_string(array.components)},
             {"format", "appended"},
             {"offset", std::to_string(offset)}}};
  }

  /// The same for the element around several.
  XmlElement add(const char* tag, const std::vector<VtkArray>& arrays) {
    XmlElement element{tag, {}};
    for (const VtkArray& array : arrays) {
      if (array.active)
        element.attributes.emplace_back(array.components == 1 ? "Scalars" : "Vectors", array.name);
      element.children.push_back(add(array));
    }
    return element;
  }

  const std::vector<std::string>& parts() const { return parts_; }

 private:
  /// The blocks follow a table of their number, their size, the size of a last one that is not
  /// full, and the size of each once compressed.
  void compress(std::span<const std::byte> bytes) {
    std::vector<std::uint64_t> table{(bytes.size() + block_bytes - 1) / block_bytes, block_bytes,
                                     bytes.size() % block_bytes};
    const std::size_t first_part = parts_.size();
    parts_.emplace_back();
    std::string room(compressor_->GetMaximumCompressionSpace(std::min(bytes.size(), block_bytes)),
                     '\0');
    for (std::size_t first = 0; first < bytes.size(); first += block_bytes) {
      const auto block = bytes.subspan(first, std::min(block_bytes, bytes.size() - first));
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

std::string spaced(const Extent& extent) { return fmt::format("{}", fmt::join(extent, " ")); }

/// ParaView draws only the points that belong to a cell, so each is a vertex.
void add_vertices(const VtkArray& points, XmlElement& piece, AppendedData& appended) {
  std::vector<std::int64_t> firsts(std::get<std::vector<double>>(points.values).size() / 3);
  std::vector<std::int64_t> ends(firsts.size());
  std::iota(firsts.begin(), firsts.end(), 0);
  std::iota(ends.begin(), ends.end(), 1);
  const std::string count = std::to_string(firsts.size());
  piece.attributes = {{"NumberOfPoints", count}, {"NumberOfVerts", count}};
  piece.children.push_back(appended.add("Verts", {{"connectivity", firsts}, {"offsets", ends}}));
}

XmlElement describe(const VtkPiece& data, const Extent& extent, const std::string& extension,
                    AppendedData& appended) {
  static const std::map<std::string, std::string> kinds{{".vti", "ImageData"},
                                                        {".vtr", "RectilinearGrid"},
                                                        {".vts", "StructuredGrid"},
                                                        {".vtp", "PolyData"}};
  XmlElement whole{kinds.at(extension), data.attributes};
  XmlElement piece{
      "Piece",
      {{"Extent", spaced(extent)}},
      {appended.add("PointData", data.point_data), appended.add("CellData", data.cell_data)}};
  if (!data.geometry.empty())
    piece.children.push_back(
        appended.add(extension == ".vtr" ? "Coordinates" : "Points", data.geometry));
  if (extension == ".vtp") {
    add_vertices(data.geometry.at(0), piece, appended);
  } else {
    whole.attributes.emplace(whole.attributes.begin(), "WholeExtent", spaced(extent));
  }
  whole.children.push_back(std::move(piece));
  return whole;
}

/// Returns the file's description.
XmlElement write_piece(const VtkPiece& data, const Extent& extent,
                       const std::filesystem::path& path) {
  AppendedData appended;
  XmlElement description = describe(data, extent, path.extension(), appended);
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
    index.attributes.emplace_back("WholeExtent", spaced(whole));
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
    if (!extents.empty()) piece.attributes.emplace_back("Extent", spaced(extents[k]));
    index.children.push_back(std::move(piece));
  }
  return index;
}

}  // namespace

void write_data_set(const VtkPiece& data, const Extent& extent, const std::filesystem::path& path) {
  write_piece(data, extent, path);
}

void write_in_pieces(OutputFolder& folder, const std::string& name,
                     const std::vector<Extent>& extents, const std::function<VtkPiece()>& make) {
  const Communicator& ranks = folder.ranks();
  const std::size_t count = extents.empty() ? ranks.size() : extents.size();
  const std::size_t dot = name.rfind(".p");
  std::vector<std::string> names(count + 1, name);
  for (std::size_t k = 0; k < count; ++k)
    names[k] = fmt::format("{}_{}.{}", name.substr(0, dot), k, name.substr(dot + 2));
  folder.claim(names);
  ranks.agree([&] {
    if (ranks.rank() >= count) return;
    const XmlElement description =
        write_piece(make(), extents.empty() ? Extent() : extents[ranks.rank()],
                    folder.path() / names[ranks.rank()]);
    if (!ranks.is_root()) return;
    FileWriter index(folder.path() / name, FileWriter::replace);
    index.write(vtk_document(index_of(description, std::span(names).first(count), extents)));
    index.sync();
  });
}

}  // namespace mirrorflow
