#include "output/prediction_frame.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <vtkDoubleArray.h>
#include <vtkImageData.h>
#include <vtkNew.h>
#include <vtkPointData.h>

#include <algorithm>
#include <cmath>

#include "model/distributions.hpp"
#include "output/vtk_files.hpp"

namespace mirrorflow {

InputGrid::InputGrid(const DataSource& data) {
  constexpr std::size_t count = 1200;
  const std::size_t size = data.inputs();
  examples_ = even_sample(data, count);

  for (std::size_t d = 0; d < size; ++d) {
    double lower = examples_.x(0)[d];
    double upper = lower;
    for (std::size_t q = 0; q < count; ++q) {
      lower = std::min(lower, examples_.x(q)[d]);
      upper = std::max(upper, examples_.x(q)[d]);
    }
    const double margin = upper > lower ? (upper - lower) / 8 : 1;
    counts_.at(d) = size == 1 ? 401 : size == 2 ? 81 : 25;
    origin_[d] = lower - margin;
    spacing_[d] = (upper - lower + 2 * margin) / (counts_[d] - 1);
  }
  for (int k = 0; k < counts_[0] * counts_[1] * counts_[2]; ++k) {
    const std::array place{k % counts_[0], k / counts_[0] % counts_[1],
                           k / counts_[0] / counts_[1]};
    for (std::size_t d = 0; d < size; ++d) inputs_.push_back(origin_[d] + place[d] * spacing_[d]);
  }
}

void InputGrid::write(std::span<const double> predictions,
                      const std::filesystem::path& path) const {
  vtkNew<vtkDoubleArray> values;
  values->SetName("prediction");
  for (const double prediction : predictions) values->InsertNextValue(prediction);
  vtkNew<vtkImageData> image;
  image->SetDimensions(counts_.data());
  image->SetOrigin(origin_.data());
  image->SetSpacing(spacing_.data());
  image->GetPointData()->SetScalars(values);
  write_data_set(image, path);
}

std::string InputGrid::examples_text() const {
  std::string text;
  for (std::size_t d = 1; d <= examples_.inputs; ++d) text += fmt::format("x_{},", d);
  text += "label\n";
  for (std::size_t q = 0; q < examples_.size(); ++q) {
    text += fmt::format("{},{}\n", fmt::join(examples_.x(q), ","), examples_.labels[q]);
  }
  return text;
}

}  // namespace mirrorflow
