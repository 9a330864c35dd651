#include "formats/vtk_files.hpp"

#include <fmt/core.h>
#include <vtkBase64OutputStream.h>
#include <vtkBase64Utilities.h>
#include <vtkDataSet.h>
#include <vtkErrorCode.h>
#include <vtkNew.h>
#include <vtkSmartPointer.h>
#include <vtkXMLDataElement.h>
#include <vtkXMLDataObjectWriter.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>

#include "formats/files.hpp"

namespace mirrorflow {
namespace {

vtkSmartPointer<vtkXMLDataElement> build(const XmlElement& element) {
  auto built = vtkSmartPointer<vtkXMLDataElement>::New();
  built->SetName(element.name.c_str());
  for (const auto& [name, value] : element.attributes)
    built->SetAttribute(name.c_str(), value.c_str());
  for (const XmlElement& child : element.children) built->AddNestedElement(build(child));
  return built;
}

/// VTK does not look at the stream after it has closed it, which is when the last bytes go out.
bool is_whole(const std::filesystem::path& path) {
  const std::string ending = "</VTKFile>\n";
  std::string found(ending.size(), ' ');
  std::ifstream file(path, std::ios::binary);
  file.seekg(-static_cast<std::streamoff>(ending.size()), std::ios::end);
  file.read(found.data(), static_cast<std::streamsize>(found.size()));
  return found == ending;
}

/// VTK's own encoder hands the file four letters at a time. This one gives it whole blocks.
class Base64Blocks final : public vtkBase64OutputStream {
 public:
  static Base64Blocks* New() {
    auto* stream = new Base64Blocks;
    stream->InitializeObjectBase();
    return stream;
  }

  int Write(const void* data, std::size_t length) override {
    const auto* bytes = static_cast<const unsigned char*>(data);
    // The base class keeps the bytes that do not fill a group of three.
    const std::size_t head = std::min<std::size_t>(length, (3 - BufferLength) % 3);
    const std::size_t groups = (length - head) / 3;
    if (vtkBase64OutputStream::Write(bytes, head) == 0) return 0;
    letters_.resize(4 * groups);
    auto* letters = reinterpret_cast<unsigned char*>(letters_.data());
    vtkBase64Utilities::Encode(bytes + head, 3 * groups, letters);
    if (!Stream->write(letters_.data(), std::ssize(letters_))) return 0;
    return vtkBase64OutputStream::Write(bytes + head + 3 * groups, (length - head) % 3);
  }

 private:
  std::string letters_;
};

/// VTK lets only a writer's subclasses choose its encoder.
struct EncoderChoice : vtkXMLWriter {
  using vtkXMLWriter::SetDataStream;
};

}  // namespace

void write_data_set(vtkDataSet* data, const std::filesystem::path& path) {
  unlink_if_shared(path);
  vtkObject::GlobalWarningDisplayOff();  // the failure is reported once, below
  const auto writer = vtkSmartPointer<vtkXMLWriter>::Take(
      vtkXMLDataObjectWriter::NewWriter(data->GetDataObjectType()));
  writer->SetInputData(data);
  writer->SetFileName(path.c_str());
  writer->SetHeaderTypeToUInt64();
  // Appended data would be smaller, but with Expat 2.6 or later ParaView 5.11 cannot read it.
  writer->SetDataModeToBinary();
  (writer.Get()->*&EncoderChoice::SetDataStream)(vtkNew<Base64Blocks>());
  writer->SetCompressorTypeToNone();
  writer->SetBlockSize(1 << 20);
  errno = 0;
  if (writer->Write() == 1 && writer->GetErrorCode() == vtkErrorCode::NoError && is_whole(path))
    return sync_file(path);
  if (const auto code = writer->GetErrorCode();
      code > 0 && code < vtkErrorCode::FirstVTKErrorCode) {
    errno = static_cast<int>(code);
  }
  fail_to_write(path);
}

std::string vtk_document(const XmlElement& content) {
  std::ostringstream text;
  text << "<?xml version=\"1.0\"?>\n";
  build({"VTKFile",
         {{"type", content.name}, {"version", "1.0"}, {"header_type", "UInt64"}},
         {content}})
      ->PrintXML(text, vtkIndent());
  return text.str();
}

std::string series_document(const std::vector<std::pair<double, std::string>>& frames) {
  XmlElement collection{"Collection", {}};
  for (const auto& [time, file] : frames) {
    collection.children.push_back(
        {"DataSet", {{"timestep", fmt::format("{}", time)}, {"part", "0"}, {"file", file}}});
  }
  return vtk_document(collection);
}

}  // namespace mirrorflow
