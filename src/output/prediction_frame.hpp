#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "model/data.hpp"

namespace mirrorflow {

/// The fields of a CSV file that name each output's column, and the class of the largest entry.
std::vector<std::string> csv_header(const Outputs& outputs, const std::string& stem);
std::string csv_class(const Outputs& outputs, std::span<const double> entries);

/// An even grid of inputs around the data, on which the ensemble's output is drawn.
class InputGrid {
 public:
  /// Whether there are data, with no more inputs than an image has axes.
  static bool suits(const DataSource* data) { return data != nullptr && data->inputs() <= 3; }

  explicit InputGrid(const DataSource& data);

  /// One after the other.
  const std::vector<double>& inputs() const { return inputs_; }

  /// Writes an image with the point data `prediction`, or `prediction_NAME` for each output.
  void write(std::span<const double> predictions, const std::filesystem::path& path) const;

  /// A fixed sample of the data as CSV, for plots.
  std::string examples_text() const;

 private:
  Outputs outputs_;
  Samples examples_;
  std::array<int, 3> counts_{1, 1, 1};
  std::array<double, 3> origin_{};
  std::array<double, 3> spacing_{1, 1, 1};
  std::vector<double> inputs_;
};

}  // namespace mirrorflow
