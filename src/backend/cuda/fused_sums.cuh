// The sums of a ridge unit with few weights and one output, in two passes that store no table of
// rows and points. A thread keeps a few items of one side in its registers, and all those of the
// other side stream past it through shared memory. To predict it keeps rows, and to pull back
// points.
#pragma once

#include "model/cuda/activations.cuh"

namespace mirrorflow::cuda {

enum class Work {
  predict,
  pull,    ///< the gradient
  trace,   ///< also the curvature under a constant metric, without its diagonal
  curved,  ///< also any curvature whose metric varies in at most one direction
};

/// The threads of a block, and the items that pass through its shared memory together.
inline constexpr int tile_items = 128;

/// What the kernels need of a unit, some points and a block of rows. ridge_sums.cpp has the
/// formulas.
template <class Real>
struct RidgeTask {
  Activation activation;
  Series series;
  int weights;
  int outputs;
  bool amplitude;
  std::size_t points;
  std::size_t rows;
  /// An axis for each weight, and for each output's amplitude, which is 1 if the unit has none.
  const Real* thetas;
  const Real* masses;     ///< times the amplitudes and the scale, with an axis for each output
  const Real* direction;  ///< of a metric that varies, like `thetas`. It may be null
  Real factor;            ///< of the metric
  // Row by row.
  const Real* inputs;
  const Real* coefficients;
  const Real* bend_weights;
  const Real* slope_weights;
  /// The other side is divided into splits of so many items, each with its own part of the sums.
  std::size_t each;
  /// Those of the predictions are row by row. Otherwise a split has `planes` axes.
  Real* parts;
  int planes;

  /// The axes are the gradient's, then the trace, and then the curvature's diagonal.
  __host__ __device__ int trace_plane() const { return weights + outputs; }
  __host__ __device__ Real* plane(int d, std::size_t split = 0) const {
    return parts + (split * planes + d) * points;
  }
  /// Of a row or of a point, padded with zeros.
  __device__ Real entry(bool of_row, std::size_t item, int d) const {
    return d >= weights ? 0 : of_row ? inputs[item * weights + d] : thetas[d * points + item];
  }
};

/// For at most `size` weights. A thread keeps so many items.
template <class Real, int size, int kept, Work work>
__global__ void __launch_bounds__(tile_items) fused_sums(const RidgeTask<Real> task) {
  constexpr bool predicts = work == Work::predict;
  __shared__ __align__(16) Real items[tile_items][size];
  __shared__ Real factors[3][tile_items];
  const std::size_t owners = predicts ? task.rows : task.points;
  const auto owner = [&](int i) {
    return (std::size_t{blockIdx.x} * kept + i) * tile_items + threadIdx.x;
  };
  const bool directed = work == Work::curved && task.direction != nullptr;

  Real own[kept][size];
  Real along[kept][size + 1];  // the direction, with its amplitude last
#pragma unroll
  for (int i = 0; i < kept; ++i) {
    const std::size_t k = std::min(owner(i), owners - 1);
#pragma unroll
    for (int d = 0; d < size; ++d) {
      own[i][d] = task.entry(predicts, k, d);
      along[i][d] = directed && d < task.weights ? task.direction[d * owners + k] : 0;
    }
    along[i][size] = directed && task.amplitude ? task.direction[task.weights * owners + k] : 0;
  }

  // The gradient, the diagonal and `of_bends` still lack the amplitude.
  Real values[kept]{};
  Real gradient[kept][size]{};
  Real diagonal[kept][size]{};
  Real of_bends[kept]{};
  Real of_slopes[kept]{};
  const std::size_t last =
      std::min((blockIdx.y + 1) * task.each, predicts ? task.points : task.rows);
  for (std::size_t first = blockIdx.y * task.each; first < last; first += tile_items) {
    __syncthreads();
    if (const std::size_t item = first + threadIdx.x; item < last) {
      for (int d = 0; d < size; ++d) items[threadIdx.x][d] = task.entry(!predicts, item, d);
      factors[0][threadIdx.x] = (predicts ? task.masses : task.coefficients)[item];
      factors[1][threadIdx.x] = work >= Work::trace ? task.bend_weights[item] : 0;
      factors[2][threadIdx.x] = work >= Work::trace ? task.slope_weights[item] : 0;
    }
    __syncthreads();
    const int count = last - first < tile_items ? static_cast<int>(last - first) : tile_items;
    for (int j = 0; j < count; ++j) {
      const auto dot = [&](const Real* with) {
        Real sum = 0;
#pragma unroll
        for (int d = 0; d < size; ++d) sum = std::fma(with[d], items[j][d], sum);
        return sum;
      };
      Real z[kept];
      activations::Activated<Real> f[kept];
#pragma unroll
      for (int i = 0; i < kept; ++i) z[i] = dot(own[i]);
      activations::activate_all(task.activation, z, task.series, f);
#pragma unroll
      for (int i = 0; i < kept; ++i) {
        values[i] = std::fma(factors[0][j], f[i].value, values[i]);
        if (predicts) continue;
        const Real pull = factors[0][j] * f[i].slope;
        const Real bend = factors[0][j] * f[i].bend;
#pragma unroll
        for (int d = 0; d < size; ++d) {
          gradient[i][d] = std::fma(pull, items[j][d], gradient[i][d]);
          if (work == Work::curved)
            diagonal[i][d] = std::fma(bend * items[j][d], items[j][d], diagonal[i][d]);
        }
        const Real way = directed ? dot(along[i]) : 0;
        of_bends[i] =
            std::fma(directed ? task.factor * way * way : factors[1][j], bend, of_bends[i]);
        const Real mixed = 2 * task.factor * way * along[i][size] * factors[0][j];
        of_slopes[i] = std::fma(directed ? mixed : factors[2][j], f[i].slope, of_slopes[i]);
      }
    }
  }

#pragma unroll
  for (int i = 0; i < kept; ++i) {
    const std::size_t k = owner(i);
    if (k >= owners) continue;
    if (predicts) {
      task.parts[k * gridDim.y + blockIdx.y] = values[i];
      continue;
    }
    const Real amplitude = task.thetas[task.weights * owners + k];
    task.plane(task.weights, blockIdx.y)[k] = values[i];
    if (work >= Work::trace)
      task.plane(task.trace_plane(), blockIdx.y)[k] = amplitude * of_bends[i] + of_slopes[i];
#pragma unroll
    for (int d = 0; d < size; ++d) {
      if (d < task.weights) task.plane(d, blockIdx.y)[k] = amplitude * gradient[i][d];
      if (d < task.weights && work == Work::curved)
        task.plane(task.trace_plane() + 1 + d, blockIdx.y)[k] = amplitude * diagonal[i][d];
    }
  }
}

/// The most weights whose sums fit in the registers.
constexpr int most_fused_weights(Work work) { return work == Work::curved ? 16 : 32; }

template <class Real>
struct FusedKernel {
  void (*function)(RidgeTask<Real>);
  std::size_t owners;  ///< of a block
};

template <class Real, Work work>
FusedKernel<Real> fused_kernel(int weights) {
  constexpr int kept = work == Work::curved ? 1 : 2;
  if (weights <= 4) return {fused_sums<Real, 4, 2 * kept, work>, 2 * kept * tile_items};
  if (weights <= 16) return {fused_sums<Real, 16, kept, work>, kept * tile_items};
  return {fused_sums<Real, most_fused_weights(work), 1, work>, tile_items};
}

}  // namespace mirrorflow::cuda
