#pragma once

#include <span>
#include <vector>

#include "core/device_array.hpp"
#include "formula/graph.hpp"

namespace mirrorflow {

/// Some nodes of a formula at a block of points, for one row of data after another. Unlike
/// `formula::Program` it uses vectorised functions, which differ in the last bits, and it mends no
/// overflow. An argument out of such a function's range gives NaN, and so does zero times infinity.
class FormulaTape {
 public:
  static constexpr std::size_t block = 128;

  /// The first `parameters` variables are a point's, and the others are a row's.
  FormulaTape(const formula::Graph& graph, std::vector<int> outputs, int parameters);
  FormulaTape(const FormulaTape&) = delete;  // its steps point into its values
  FormulaTape& operator=(const FormulaTape&) = delete;

  /// From arrays that are `stride` apart. The block is padded with copies of its last point.
  void set_points(const double* first, std::size_t stride, std::size_t count);
  void set_row(std::span<const double> variables);
  const double* output(std::size_t k) const { return values_.data() + outputs_[k] * block; }

  using Loop = void (*)(const double* a, const double* b, const double* c, double* result);

 private:
  struct Step {
    Loop loop;
    int variable;  // among the point's or the row's, or else −1
    double* result;
    std::array<const double*, 3> operands;
  };

  DeviceArray values_;
  std::vector<int> outputs_;
  std::vector<Step> of_points_;  // which depend on no row
  std::vector<Step> of_rows_;
};

}  // namespace mirrorflow
