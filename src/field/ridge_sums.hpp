// Sums over points and rows of data for the units a f(w·x + b), as blocked matrix products.
#pragma once

#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "field/curvature.hpp"
#include "field/ridge_kernels.hpp"
#include "model/data.hpp"

namespace mirrorflow {

/// The data go through it a block of rows at a time. The activations of one block are kept until
/// its predictions are known, so that each is computed once and no table has all the rows.
class RidgeSums {
 public:
  /// The form is not a bump.
  explicit RidgeSums(const UnitForm& form);

  /// The rows in a block, for about so many points on each rank.
  std::size_t block_rows(std::size_t points) const;

  /// Begins the sums over some points. `masses` may be empty, and `curvature` null.
  void start(const Points& thetas, std::span<const double> masses, Curvature* curvature);
  /// Adds Σ mass · σ(x, θ) to the sum of each row of a block. Without `keep`, that is all.
  void predict(Inputs block, std::span<double> sums, bool keep);
  /// Adds Σ coefficient · σ(x, ·) over the last block to Φ.
  void add_block(std::span<const double> coefficients);
  /// Adds −∇Φ, and the curvature.
  void finish(const Points& thetas, Points& velocities);

 private:
  /// `depth` numbers for each point, tile by tile, so that a tile's are together in memory.
  class Tiles {
   public:
    void resize(std::size_t tiles, std::size_t depth, int width);
    void clear();
    void fill(const Points& points);
    double* operator[](std::size_t tile) { return storage_.data() + tile * depth_ * width_; }

   private:
    Buffer storage_;
    std::size_t tiles_ = 0;
    std::size_t depth_ = 0;
    int width_ = 0;
  };

  RidgeTile tile(std::size_t index);
  std::vector<double> trace_weights(std::span<const double> coefficients) const;
  void finish_curvature(const Points& thetas);

  UnitForm form_;
  int weights_;  // the inputs and the bias
  int planes_;
  int width_ = 0;
  std::size_t tiles_ = 0;
  int rows_ = 0;
  Curvature* curvature_ = nullptr;
  std::vector<double> inputs_;  // of the block, with a 1 for the bias
  std::vector<double> masses_;  // times the amplitudes and the scale
  Tiles thetas_;
  std::vector<Tiles> directions_;  // of a metric that varies
  Tiles table_;
  Tiles scratch_;
  // Sums over the rows, without the amplitude and the scale.
  Tiles gradients_;  // Σ c f′ x, and then Σ c f
  Tiles diagonals_;  // Σ c f″ x²
  Tiles traces_;
};

}  // namespace mirrorflow
