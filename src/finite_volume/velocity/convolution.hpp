#pragma once

#include <functional>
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
  /// What the masses meet. At order 4 the cells', being averages, meet Φ − δ²Φ/24.
  const CellArray& felt() const { return felt_.empty() ? potential_ : felt_; }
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
  CellArray felt_;
  std::vector<CellArray> velocity_;
};

/// How the ranks share a transform: by slabs across the last direction, and then by a slab's modes.
/// Each rank in turn has the same number of either, until they run out.
struct SlabShape {
  int last = 0;
  Index lengths{1, 1, 1};
  int all_slabs = 0;
  int all_modes = 0;
  Block mine{};  ///< this rank's slabs
  std::ptrdiff_t modes = 0;
  std::ptrdiff_t first_mode = 0;
};

struct CardFourier {
  static constexpr const char* symbol = "mirrorflow_fourier";
  /// Returns a function that multiplies the spectrum of the slabs' values, in place. All ranks call
  /// both.
  std::function<void()> (*filter)(const Communicator& ranks, const SlabShape& shape, double* values,
                                  const std::vector<double>& multiplier);
};

}  // namespace mirrorflow
