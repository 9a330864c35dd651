#pragma once

#include <functional>
#include <vector>

#include "core/communicator.hpp"
#include "core/device_array.hpp"

namespace mirrorflow {

/// Restarted GMRES (Saad and Schultz 1986), for vectors that are spread over the ranks and may be
/// on a card. It keeps the memory of its basis.
class Gmres {
 public:
  /// Sets its second argument to the matrix times the first.
  using Product = std::function<void(const DeviceArray&, DeviceArray&)>;

  explicit Gmres(Communicator ranks) : ranks_(std::move(ranks)) {}

  /// From zero, until the residual is below `tolerance` times the right side. False if that takes
  /// more than `most` products. The solution is NaN if one is not finite. All ranks call it.
  bool solve(const Product& product, const DeviceArray& right, double tolerance, int most,
             DeviceArray& solution);

 private:
  /// Makes it a unit vector, and returns its length.
  double normalise(DeviceArray& vector) const;
  /// Adds the first vectors of the basis, times `sign` and their factors.
  void add_basis(double sign, const std::vector<double>& factors, DeviceArray& sums) const;

  Communicator ranks_;
  std::vector<DeviceArray> basis_;
};

}  // namespace mirrorflow
