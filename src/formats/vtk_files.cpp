#include "formats/vtk_files.hpp"

#include <fmt/core.h>
#include <vtkSmartPointer.h>
#include <vtkXMLDataElement.h>

#include <sstream>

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

}  // namespace

std::string vtk_document(const XmlElement& content, const XmlAttributes& further) {
  XmlElement file{"VTKFile",
                  {{"type", content.name}, {"version", "1.0"}, {"header_type", "UInt64"}},
                  {content}};
  file.attributes.insert(file.attributes.end(), further.begin(), further.end());
  std::ostringstream text;
  text << "<?xml version=\"1.0\"?>\n";
  build(file)->PrintXML(text, vtkIndent());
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
