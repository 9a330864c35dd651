// The functions of array_sums.hpp, and others that several parts use.
#pragma once

#include "core/passes.hpp"

namespace mirrorflow::passes {

template <int n>
struct Combination {
  double factors[n];
  const double* entries[n];
};

template <int n>
MIRRORFLOW_POINTWISE void combine(At at, Combination<n> terms, double* sums) {
  double sum = 0;
  for (int j = 0; j < n; ++j) sum = std::fma(terms.factors[j], terms.entries[j][at.e], sum);
  sums[at.e] = sum;
}

MIRRORFLOW_POINTWISE void fill(At at, double value, double* x) { x[at.e] = value; }

MIRRORFLOW_POINTWISE void divide(At at, double divisor, double* x) { x[at.e] /= divisor; }

MIRRORFLOW_POINTWISE void multiply(At at, const double* x, const double* y, double* products) {
  products[at.e] = x[at.e] * y[at.e];
}

MIRRORFLOW_POINTWISE void take_logarithm(At at, double* x) { x[at.e] = std::log(x[at.e]); }

/// The entries of the range, with no gaps between the axes.
MIRRORFLOW_POINTWISE void gather(At at, std::size_t count, const double* x, double* gathered) {
  gathered[at.d * count + at.k] = x[at.e];
}

/// These two add to each point's own sum.
MIRRORFLOW_POINTWISE void add_axes(At at, const double* x, double* sums) { sums[at.k] += x[at.e]; }

MIRRORFLOW_POINTWISE void add_dots(At at, double factor, const double* x, Coefficients y,
                                   double* sums) {
  sums[at.k] += factor * x[at.e] * y[at];
}

/// `along` has a number for each point.
MIRRORFLOW_POINTWISE void add_along(At at, double factor, const double* along, const double* x,
                                    double* sums) {
  sums[at.e] += factor * along[at.k] * x[at.e];
}

/// A product with a square matrix, stored by rows. Its zeros outweigh a NaN.
MIRRORFLOW_POINTWISE void add_matrix_product(At at, double factor, const double* matrix, int size,
                                             const double* x, double* sums) {
  double sum = 0;
  for (int j = 0; j < size; ++j) {
    const double entry = matrix[at.d * size + j];
    sum += entry != 0 ? entry * x[j * at.stride + at.k] : 0;
  }
  sums[at.e] += factor * sum;
}

MIRRORFLOW_POINTWISE Terms<1> product(At at, const double* x, const double* y) {
  return {x[at.e] * y[at.e]};
}

MIRRORFLOW_POINTWISE Largest size_of(At at, const double* x) { return {{std::abs(x[at.e])}}; }

MIRRORFLOW_POINTWISE Terms<2> powers(At at, const double* masses, const double* x, double factor) {
  const double scaled = factor * x[at.e];
  return {masses[at.k] * scaled, masses[at.k] * scaled * scaled};
}

}  // namespace mirrorflow::passes
