#include "core/cuda/runtime.cuh"
#include "velocity/feature_table.hpp"

namespace mirrorflow::cuda {
namespace {

/// A block for each row.
__global__ void dot_rows(const double* matrix, std::size_t columns, const double* x, double* y) {
  __shared__ double of_warps[block_threads / warp];
  const double* row = matrix + blockIdx.x * columns;
  double sum = 0;
#pragma unroll 8
  for (std::size_t i = threadIdx.x; i < columns; i += block_threads) sum = fma(row[i], x[i], sum);
  Totals<1> total{{sum}};
  total.join_warp();
  if (threadIdx.x % warp == 0) of_warps[threadIdx.x / warp] = total.sum(0);
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int w = 1; w < block_threads / warp; ++w) total.add(0, of_warps[w]);
  y[blockIdx.x] = total.sum(0);
}

const double* upload(std::span<const double> x, double* to) {
  check(cudaMemcpy(to, x.data(), x.size_bytes(), cudaMemcpyDefault));
  return to;
}

std::vector<double> product(double* matrix, int rows, std::span<const double> x) {
  auto* y = static_cast<double*>(pinned_scratch(rows * sizeof(double)));
  launch(dot_rows, rows, block_threads, 0, matrix, x.size(), upload(x, matrix + rows * x.size()),
         y);
  wait();
  return {y, y + rows};
}

std::vector<double> transposed_product(double* matrix, std::size_t columns,
                                       std::span<const double> x) {
  const std::size_t rows = x.size();
  const double* factors = upload(x, matrix + rows * columns);
  auto* y = static_cast<double*>(pinned_scratch(columns * sizeof(double)));
  for_each(columns, [=] __device__(std::size_t i) {
    double sum = 0;
#pragma unroll 8
    for (std::size_t k = 0; k < rows; ++k) sum = fma(factors[k], matrix[k * columns + i], sum);
    y[i] = sum;
  });
  wait();
  return {y, y + columns};
}

}  // namespace

extern "C" const CardProducts mirrorflow_table_products{product, transposed_product};

}  // namespace mirrorflow::cuda
