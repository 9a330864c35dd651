#include "backend/cuda/bump_sums.cuh"

#include "backend/cuda/room.cuh"
#include "core/cuda/passes.cuh"
#include "model/cuda/activations.cuh"

namespace mirrorflow::cuda {
namespace {

using passes::At;
using Term = passes::Terms<1>;

/// scale · a · exp(−‖x − c‖² / (2 width²)), at some points and a block of rows.
struct Bumps {
  Series series;
  double precision;  // 1 / width²
  double scale;
  int inputs;
  int outputs;
  bool amplitude;
  std::size_t points;
  std::size_t rows;
  const double* thetas;
  const double* xs;
  const double* coefficients;

  /// Without its amplitude.
  __device__ double shape(std::size_t row, std::size_t k) const {
    double square = 0;
    for (int d = 0; d < inputs; ++d) square += gap(row, d, k) * gap(row, d, k);
    return scale * activations::decay(precision / 2 * square, series);
  }
  __device__ double gap(std::size_t row, int d, std::size_t k) const {
    return xs[row * inputs + d] - thetas[d * points + k];
  }
  __device__ double height(int c, std::size_t k) const {
    return amplitude ? thetas[(inputs + c) * points + k] : 1;
  }
  /// Σ coefficient · amplitude, over the outputs.
  __device__ double mixed(std::size_t row, std::size_t k) const {
    double sum = 0;
    for (int c = 0; c < outputs; ++c) sum += coefficients[row * outputs + c] * height(c, k);
    return sum;
  }
};

/// Term by term and in double precision, with differences for the curvature, as on the CPU.
struct BumpSums final : Backend {
  BumpSums(const UnitForm& form, double width) {
    bumps.series = series();
    bumps.precision = 1 / (width * width);
    bumps.scale = form.scale;
    bumps.inputs = static_cast<int>(form.inputs);
    bumps.outputs = static_cast<int>(form.outputs);
    bumps.amplitude = form.amplitude;
  }

  void prepare() override {
    bumps.points = thetas_->size();
    bumps.thetas = thetas_->axis(0);
  }

  void predict(Inputs block, std::span<double> sums, bool /*keep*/) override {
    bumps.rows = block.size();
    bumps.xs = rows(block, bumps.inputs);
    join_axes<Term>(
        {Device::cuda, masses_.size(), static_cast<int>(sums.size())},
        [b = bumps, own = masses_.data()] __device__(At at) {
          return Term{own[at.k] * b.height(at.d % b.outputs, at.k) *
                      b.shape(at.d / b.outputs, at.k)};
        },
        sums.data());
  }

  void pull_back(std::span<const double> coefficients, Points& velocities) override {
    bumps.coefficients = coefficients_room.holding(coefficients);
    for_range(axes_of(velocities), [b = bumps, sums = velocities.axis(0)] __device__(At at) {
      double sum = 0;
      for (std::size_t row = 0; row < b.rows; ++row) {
        sum += b.shape(row, at.k) * (at.d < b.inputs
                                         ? b.precision * b.gap(row, at.d, at.k) * b.mixed(row, at.k)
                                         : b.coefficients[row * b.outputs + at.d - b.inputs]);
      }
      sums[at.e] -= sum;
    });
    wait();
    if (curvature_ != nullptr)
      add_curvature_of_values([&](const Points& at) { return first_variation(at); }, *thetas_,
                              *curvature_);
  }

  DeviceArray first_variation(const Points& places) const {
    Bumps b = bumps;
    b.thetas = places.axis(0);
    DeviceArray values(b.points, Device::cuda);
    for_each(b.points, [=, sums = values.data()] __device__(std::size_t k) {
      for (std::size_t row = 0; row < b.rows; ++row) sums[k] += b.mixed(row, k) * b.shape(row, k);
    });
    wait();
    return values;
  }

  Bumps bumps{};
  KeptRows<double> rows;
  Room<double> coefficients_room;
};

}  // namespace

std::unique_ptr<Backend> bump_sums(const UnitForm& form, double width) {
  return std::make_unique<BumpSums>(form, width);
}

}  // namespace mirrorflow::cuda
