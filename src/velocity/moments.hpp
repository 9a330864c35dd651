// What weighted points give when they stand for a density: its moments and its predictions.
#pragma once

#include <span>
#include <vector>

#include "core/communicator.hpp"
#include "core/point.hpp"
#include "mirrorflow/model.hpp"
#include "model/data.hpp"

namespace mirrorflow {

class Backend;

/// With more parameters, only the variances are measured, and not the covariances.
inline constexpr std::size_t most_covariance_parameters = 3;

struct PointMoments {
  std::vector<double> mean;
  /// Row by row. Beyond `most_covariance_parameters`, its diagonal alone.
  std::vector<double> covariance;
};

/// Σ mass · (θ − origin) for each coordinate, then the same of their squares, then of the products
/// of two. An origin near the points keeps a distant cloud from losing its variance to rounding.
std::vector<double> power_sums(const Points& thetas, std::span<const double> masses,
                               ConstVector origin);

/// From the power sums of all the points, whose masses add up to 1.
PointMoments moments_from(std::span<const double> sums, ConstVector origin);

/// h(x) = Σ mass · σ(x, θ) over the points of all the ranks, which all call it. Each input's
/// outputs are together.
std::vector<double> predictions_of(const Unit& unit, Inputs inputs, const Points& thetas,
                                   std::span<const double> masses, const Communicator& ranks,
                                   bool single = false);
/// The same through a back end that the caller keeps, for a unit with so many outputs.
std::vector<double> predictions_of(Backend& backend, std::size_t outputs, Inputs inputs,
                                   const Points& thetas, std::span<const double> masses,
                                   const Communicator& ranks);

/// Σ w ℓ(y, h), given h at some examples from `first` on.
double risk_of(const Loss& loss, const Samples& examples, std::span<const double> predictions,
               std::size_t first = 0);

/// Sets w ∂ℓ/∂h for the same.
void weigh_slopes(const Loss& loss, const Samples& examples, std::span<const double> predictions,
                  std::size_t first, std::span<double> slopes);

}  // namespace mirrorflow
