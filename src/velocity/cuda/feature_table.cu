#include "core/cuda/runtime.cuh"
#include "velocity/feature_table.hpp"

namespace mirrorflow::cuda {
namespace {

const double* upload(std::span<const double> x, double* to) {
  check(cudaMemcpy(to, x.data(), x.size_bytes(), cudaMemcpyDefault));
  return to;
}

std::vector<double> product(double* matrix, int rows, std::span<const double> x) {
  const std::size_t columns = x.size();
  const double* factors = upload(x, matrix + rows * columns);
  const auto add = [=] __device__(int row, std::size_t i, Totals<1>& totals) {
    totals.add(0, matrix[row * columns + i] * factors[i]);
  };
  std::vector<double> y;
  for (const Totals<1>& row : reduce<Totals<1>>(rows, columns, add)) y.push_back(row.sum(0));
  return y;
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
