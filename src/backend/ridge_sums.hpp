// Sums over points and rows of data for the units a f(w·x + b), as blocked matrix products.
#pragma once

#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "backend/ridge_kernels.hpp"
#include "core/buffer.hpp"

namespace mirrorflow {

/// The data go through it a block of rows at a time. The activations of one block are kept until
/// its predictions are known, so that each is computed once and no table has all the rows.
class RidgeSums final : public Backend {
 public:
  /// The form is not a bump. There are about so many points on each rank.
  RidgeSums(const UnitForm& form, std::size_t points);

  std::size_t block_rows(bool keep) const override;
  void start(const Points& thetas, std::span<const double> masses, Curvature* curvature) override;
  void predict(Inputs block, std::span<double> sums, bool keep) override;
  void pull_back(std::span<const double> coefficients, Points& velocities) override;
  void finish(Points& velocities) override;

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
  std::size_t usual_points_;
  const Points* points_ = nullptr;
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
