#pragma once

#include "input/case.hpp"
#include "mesh/mesh.hpp"
#include "velocity/means.hpp"

namespace mirrorflow {

/// The means of the model's observables, as sums over the cells. The velocity's nodes would not do,
/// since they resolve only the units. All ranks call the constructor.
class MeshMeans {
 public:
  /// Throws InputError if a formula is not finite in some cell.
  MeshMeans(const Case& problem, const Mesh& mesh);

  std::size_t sum_count() const { return weights_.size(); }
  void add(const Block& tile, ConstView masses, std::span<double> sums) const;
  /// From the sums over the whole mesh. The record gives the moments, which settle the mean of a
  /// quadratic potential.
  Columns columns(std::vector<double> sums, const Record& record) const;

  /// An observable's largest value on the mesh less its smallest. NaN for any other column.
  double range(std::string_view name) const { return value_in(ranges_, name); }
  /// Whether it is an observable that may have a kink or a jump.
  bool rough(std::string_view name) const;

 private:
  const CellKernels& kernels_;
  const Potential& potential_;
  std::vector<Observable> observables_;
  std::vector<CellArray> weights_;  // of the last observables: a quadratic potential has none
  Columns ranges_;
};

}  // namespace mirrorflow
