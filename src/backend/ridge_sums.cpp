// With Φ = s a Σ c f(w·x), where x has a 1 for the bias and s is the scale:
//   ∂Φ/∂w = s a Σ c f′ x        ∂²Φ/∂w² = s a Σ c f″ x xᵀ
//   ∂Φ/∂a = s Σ c f             ∂²Φ/∂w∂a = s Σ c f′ x
#include "backend/ridge_sums.hpp"

#include <algorithm>
#include <numeric>

#include "core/dense.hpp"

namespace mirrorflow {

void RidgeSums::Tiles::resize(std::size_t tiles, std::size_t depth, int width) {
  tiles_ = tiles;
  depth_ = depth;
  width_ = width;
  if (storage_.size() < tiles * depth * width) storage_ = Buffer(tiles * depth * width);
}

void RidgeSums::Tiles::clear() { std::fill_n(storage_.data(), tiles_ * depth_ * width_, 0.0); }

void RidgeSums::Tiles::fill(const Points& points) {
  for (std::size_t tile = 0; tile < tiles_; ++tile) {
    const std::size_t count = std::min<std::size_t>(width_, points.size() - tile * width_);
    for (std::size_t d = 0; d < depth_; ++d) {
      double* row = (*this)[tile] + d * width_;
      std::fill(std::copy_n(points.axis(static_cast<int>(d)) + tile * width_, count, row),
                row + width_, 0.0);
    }
  }
}

RidgeSums::RidgeSums(const UnitForm& form, std::size_t points)
    : form_(form),
      weights_(static_cast<int>(form.inputs) + (form.bias ? 1 : 0)),
      planes_(!keeps_slopes(form.activation) ? 1
              : form.amplitude               ? 3
                                             : 2),
      usual_points_(points) {}

/// Each block reads all the θ and the gradients, so many weights call for many rows. Otherwise the
/// table should stay in the second-level cache.
std::size_t RidgeSums::block_rows(bool keep) const {
  if (!keep) return 32;
  const std::size_t cached = 32768 / (planes_ * (usual_points_ + 1));
  return std::clamp<std::size_t>(std::max<std::size_t>(cached, weights_), 12, 64) / 4 * 4;
}

void RidgeSums::start(const Points& thetas, std::span<const double> masses, Curvature* curvature) {
  const std::size_t count = thetas.size();
  width_ = padded(static_cast<int>(std::clamp<std::size_t>(count, 1, widest_tile)));
  tiles_ = (count + width_ - 1) / width_;
  points_ = &thetas;
  curvature_ = curvature;
  thetas_.resize(tiles_, weights_, width_);
  thetas_.fill(thetas);
  masses_.assign(tiles_ * width_, 0);
  for (std::size_t k = 0; k < masses.size(); ++k)
    masses_[k] = form_.scale * masses[k] * (form_.amplitude ? thetas.axis(weights_)[k] : 1);
  gradients_.resize(tiles_, weights_ + 1, width_);
  gradients_.clear();
  if (curvature == nullptr) return;
  traces_.resize(tiles_, 1, width_);
  traces_.clear();
  diagonals_.resize(tiles_, curvature->has_diagonal() ? weights_ : 0, width_);
  diagonals_.clear();
  directions_.resize(curvature->constant ? 0 : curvature->metric.directions.size());
  for (std::size_t j = 0; j < directions_.size(); ++j) {
    directions_[j].resize(tiles_, weights_, width_);
    directions_[j].fill(curvature->metric.directions[j]);
  }
}

RidgeTile RidgeSums::tile(std::size_t index) {
  double* first = table_[index];
  const int plane = rows_ * width_;
  return {rows_, width_, first, planes_ > 1 ? first + plane : nullptr,
          planes_ > 2 ? first + 2 * plane : nullptr};
}

void RidgeSums::predict(Inputs block, std::span<double> sums, bool keep) {
  rows_ = static_cast<int>(block.size());
  inputs_.assign(rows_ * weights_, 1);
  for (int row = 0; row < rows_; ++row) std::ranges::copy(block[row], &inputs_[row * weights_]);
  table_.resize(keep ? tiles_ : 1, planes_ * rows_, width_);
  std::vector<double> partial(rows_ * widest_vector);
  for (std::size_t t = 0; t < tiles_; ++t) {
    const RidgeTile kept = tile(keep ? t : 0);
    multiply(rows_, width_, weights_, {inputs_.data(), weights_}, {thetas_[t], width_},
             {kept.first, width_}, Write::replace);
    activate_tile(form_, kept, &masses_[t * width_], partial.data());
  }
  for (int row = 0; row < rows_; ++row) {
    const double* parts = &partial[row * widest_vector];
    sums[row] = std::accumulate(parts, parts + widest_vector, 0.0);
  }
}

/// c xᵀH⁻¹x for each row, under a constant metric.
std::vector<double> RidgeSums::trace_weights(std::span<const double> coefficients) const {
  std::vector<double> weights(rows_);
  if (curvature_ == nullptr || !curvature_->constant) return weights;
  const InverseHessian& metric = curvature_->metric;
  for (int row = 0; row < rows_; ++row) {
    const double* x = &inputs_[row * weights_];
    for (int d = 0; d < weights_ && !curvature_->has_diagonal(); ++d)
      weights[row] += metric.diagonal.coordinates[d] * x[d] * x[d];
    for (const Points& direction : metric.directions) {
      const double along = std::inner_product(x, x + weights_, direction.coordinates.data(), 0.0);
      weights[row] += metric.factor * along * along;
    }
    weights[row] *= coefficients[row];
  }
  return weights;
}

void RidgeSums::pull_back(std::span<const double> coefficients, Points& /*velocities*/) {
  const bool curved = curvature_ != nullptr && is_curved(form_.activation);
  const bool diagonal = curved && curvature_->has_diagonal();
  std::vector<double> firsts(weights_ * rows_);   // c x, transposed
  std::vector<double> seconds(weights_ * rows_);  // c x²
  for (int row = 0; row < rows_; ++row) {
    for (int d = 0; d < weights_; ++d) {
      const double x = inputs_[row * weights_ + d];
      firsts[d * rows_ + row] = coefficients[row] * x;
      seconds[d * rows_ + row] = coefficients[row] * x * x;
    }
  }
  const std::vector<double> by_row = trace_weights(coefficients);
  std::vector<double> by_direction(coefficients.begin(), coefficients.end());
  for (double& entry : by_direction) entry *= curved ? curvature_->metric.factor : 0;
  scratch_.resize(2, rows_, width_);
  double* slopes = scratch_[0];
  double* bends = diagonal ? scratch_[1] : nullptr;
  for (std::size_t t = 0; t < tiles_; ++t) {
    differentiate_tile(form_, tile(t),
                       {coefficients.data(), by_row.data(), slopes, bends,
                        form_.amplitude ? gradients_[t] + weights_ * width_ : nullptr,
                        curved && curvature_->constant ? traces_[t] : nullptr});
    multiply(weights_, width_, rows_, {firsts.data(), rows_}, {slopes, width_},
             {gradients_[t], width_}, Write::add);
    if (!diagonal) continue;
    multiply(weights_, width_, rows_, {seconds.data(), rows_}, {bends, width_},
             {diagonals_[t], width_}, Write::add);
    for (Tiles& direction : directions_) {
      double* along = slopes;
      multiply(rows_, width_, weights_, {inputs_.data(), weights_}, {direction[t], width_},
               {along, width_}, Write::replace);
      add_weighted_squares(rows_, width_, by_direction.data(), bends, along, traces_[t]);
    }
  }
}

void RidgeSums::finish(Points& velocities) {
  const Points& thetas = *points_;
  for (std::size_t t = 0; t < tiles_; ++t) {
    const std::size_t first = t * width_;
    const std::size_t count = std::min<std::size_t>(width_, thetas.size() - first);
    const double* amplitudes = form_.amplitude ? thetas.axis(weights_) + first : nullptr;
    for (int d = 0; d < thetas.dimension(); ++d) {
      const double* sums = gradients_[t] + d * width_;
      double* out = velocities.axis(d) + first;
      const bool amplified = form_.amplitude && d < weights_;
      for (std::size_t k = 0; k < count; ++k)
        out[k] -= form_.scale * (amplified ? amplitudes[k] : 1) * sums[k];
    }
  }
  if (curvature_ != nullptr) finish_curvature(thetas);
}

void RidgeSums::finish_curvature(const Points& thetas) {
  Curvature& curvature = *curvature_;
  const int diagonals = curvature.has_diagonal() ? weights_ : 0;
  for (std::size_t t = 0, k = 0, count = thetas.size(); t < tiles_; ++t) {
    for (int i = 0; i < width_ && k < count; ++i, ++k) {
      const double factor =
          form_.scale * (form_.amplitude ? thetas.coordinates[weights_ * count + k] : 1);
      curvature.rest[k] += factor * traces_[t][i];
      for (int d = 0; d < diagonals; ++d)
        curvature.diagonal.coordinates[d * count + k] += factor * diagonals_[t][d * width_ + i];
      if (!form_.amplitude) continue;
      for (const Points& direction : curvature.metric.directions) {
        double along = 0;
        for (int d = 0; d < weights_; ++d)
          along += curvature.entry(direction, d, k) * gradients_[t][d * width_ + i];
        curvature.rest[k] += 2 * curvature.metric.factor * form_.scale * along *
                             curvature.entry(direction, weights_, k);
      }
    }
  }
}

}  // namespace mirrorflow
