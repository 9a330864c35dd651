// VTK's XML files, written through the library and checked. Failures throw RunError.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

class vtkDataSet;

namespace mirrorflow {

/// Binary, with 64-bit sizes, in the XML format that suits the kind of data set.
void write_data_set(vtkDataSet* data, const std::filesystem::path& path);

struct XmlElement {
  std::string name;
  std::vector<std::pair<std::string, std::string>> attributes;
  std::vector<XmlElement> children{};
};

/// A VTKFile of the given element's type, with that element inside.
std::string vtk_document(const XmlElement& content);

/// The .pvd file that lists one data file, relative to it, for each time.
std::string series_document(const std::vector<std::pair<double, std::string>>& frames);

}  // namespace mirrorflow
