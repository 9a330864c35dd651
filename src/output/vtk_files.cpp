#include "output/vtk_files.hpp"

#include <fmt/core.h>
#include <vtkSmartPointer.h>
#include <vtkXMLDataElement.h>

#include <regex>
#include <sstream>

#include "output/files.hpp"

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

void FrameList::add(double time, const std::filesystem::path& folder,
                    const std::filesystem::path& file) {
  std::vector<std::string> parts;
  if (file.extension() == ".pvts" || file.extension() == ".pvtp") {
    const std::string index = stored_text(folder / file);
    static const std::regex source(R"re(Source="([^"]*)")re");
    for (std::sregex_iterator found(index.begin(), index.end(), source), end; found != end; ++found)
      parts.push_back(file.parent_path() / found->str(1));
  }
  if (parts.empty()) parts.push_back(file);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    collection_.children.push_back(
        {"DataSet",
         {{"timestep", fmt::format("{}", time)}, {"part", std::to_string(k)}, {"file", parts[k]}}});
  }
}

}  // namespace mirrorflow
