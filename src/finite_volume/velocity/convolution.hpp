#pragma once

#include <memory>
#include <vector>

#include "mesh/mesh.hpp"
#include "model/energy.hpp"

namespace mirrorflow {

/// W ∗ ρ by a distributed FFT: zero-padded between walls, and circular along a periodic axis, where
/// a pair interacts across its shortest distance.
class Convolution {
 public:
  /// Whether all the cells are the same box in θ.
  static bool suits(const Chart& chart);

  /// The masses are the cells', unless they are `at_points`.
  Convolution(const Mesh& mesh, const Energy& energy, int order, bool at_points = false);
  ~Convolution();

  /// All ranks call it.
  void update(const CellArray& masses);
  /// For the last update.
  void find_velocity();

  /// W ∗ ρ at the cells.
  const CellArray& potential() const { return potential_; }
  /// Minus its gradient at the vertices, one ghost on each side included.
  const CellArray& velocity(int d) const { return velocity_[d]; }

 private:
  struct Transform;
  void lay_out_kernel(const Energy& energy);
  void transform_kernel();
  void differentiate(int d);

  const Mesh& mesh_;
  int order_;
  bool at_points_;
  Point widths_;
  std::unique_ptr<Transform> transform_;
  CellArray potential_;
  std::vector<CellArray> velocity_;
};

}  // namespace mirrorflow
