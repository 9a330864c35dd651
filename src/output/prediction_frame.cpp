#include "output/prediction_frame.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "model/distributions.hpp"
#include "output/vtk_files.hpp"

namespace mirrorflow {

std::vector<std::string> csv_header(const Outputs& outputs, const std::string& stem) {
  std::vector<std::string> fields(outputs.size());
  for (std::size_t k = 0; k < fields.size(); ++k) fields[k] = csv_field(outputs.column(stem, k));
  return fields;
}

std::string csv_class(const Outputs& outputs, std::span<const double> entries) {
  return csv_field(outputs.names.at(std::ranges::max_element(entries) - entries.begin()));
}

InputGrid::InputGrid(const DataSource& data) : outputs_(data.outputs()) {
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
  VtkPiece image{.attributes = {{"Origin", fmt::format("{}", fmt::join(origin_, " "))},
                                {"Spacing", fmt::format("{}", fmt::join(spacing_, " "))}}};
  const std::vector<double> rows = outputs_.in_file_units({predictions.begin(), predictions.end()});
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    std::vector<double> values;
    for (std::size_t e = k; e < rows.size(); e += outputs_.size()) values.push_back(rows[e]);
    image.point_data.push_back({outputs_.column("prediction", k), std::move(values), 1, k == 0});
  }
  write_data_set(image, {0, counts_[0] - 1, 0, counts_[1] - 1, 0, counts_[2] - 1}, path);
}

std::string InputGrid::examples_text() const {
  std::string text;
  for (std::size_t d = 1; d <= examples_.inputs; ++d) text += fmt::format("x_{},", d);
  text += fmt::format("{}\n", fmt::join(outputs_.classes ? std::vector<std::string>{"class"}
                                                         : csv_header(outputs_, "label"),
                                        ","));
  for (std::size_t q = 0; q < examples_.size(); ++q) {
    const std::span<const double> y = examples_.y(q);
    text += fmt::format(
        "{},{}\n", fmt::join(examples_.x(q), ","),
        outputs_.classes
            ? csv_class(outputs_, y)
            : fmt::format("{}", fmt::join(outputs_.in_file_units({y.begin(), y.end()}), ",")));
  }
  return text;
}

}  // namespace mirrorflow
