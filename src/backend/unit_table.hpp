#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "backend/broken_line_sums.hpp"
#include "core/dense.hpp"
#include "core/device_array.hpp"
#include "core/point.hpp"
#include "mirrorflow/model.hpp"

namespace mirrorflow {

/// The matrix of σ(x, θ), or of its gradient, over a list of inputs and a list of θ. As much of it
/// as fits in a budget is stored, and the rest is evaluated block by block when it is needed.
/// Where `BrokenLineSums` serve, the products go through those, and nothing is stored.
class UnitTable {
 public:
  enum Kind { values, slopes };

  /// The unit and the inputs (one after the other) must outlive the table.
  UnitTable(const Unit& unit, std::span<const double> inputs, Points thetas, Kind kind,
            std::size_t budget_bytes = 0);

  /// An input counts once for each of the unit's outputs.
  std::size_t input_count() const { return inputs_.size() / unit_.inputs() * unit_.outputs(); }
  /// The multiply-adds of one product.
  std::size_t entries() const {
    return (lines_ ? 2 : input_count()) * thetas_.size() * components_;
  }

  /// Σ over θ of weight · σ, for each input. Several sets of weights may follow each other.
  std::vector<double> integrate(std::span<const double> weights);

  /// Σ over the inputs of coefficient · σ at each θ; for slopes, one coordinate after the other.
  /// Several sets of coefficients may follow each other.
  std::vector<double> combine(std::span<const double> coefficients, std::size_t sets = 1);

  /// Gives `take` a matrix of features × inputs times the table, for one component and one block
  /// of θ at a time, with the block's size and the place of its first θ in a result of `combine`.
  void mix(std::span<const double> matrix,
           const std::function<void(ConstRows, int, std::size_t)>& take);

  /// Writes the whole matrix, with the columns in the order of a result of `combine`.
  void copy_to(Rows<double> matrix);

 private:
  /// Calls visit(first input, inputs, first θ, θs, rows) for each block of the matrix.
  template <class Visit>
  void for_each_block(Visit visit);

  const Unit& unit_;
  std::span<const double> inputs_;
  Points thetas_;
  Kind kind_;
  int components_;
  std::optional<BrokenLineSums> lines_;
  DeviceArray stored_;
  DeviceArray scratch_;
  bool filled_ = false;
};

}  // namespace mirrorflow
