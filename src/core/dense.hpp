// Vectorised products of small dense blocks, stored by rows.
#pragma once

#include <cstddef>

namespace mirrorflow {

/// A view of a matrix or of part of one: element (row, column) is at row * stride + column.
template <class Value>
struct Rows {
  Value* first = nullptr;
  std::ptrdiff_t stride = 0;

  Value* operator[](std::ptrdiff_t row) const { return first + row * stride; }
  Rows from(std::ptrdiff_t row, std::ptrdiff_t column) const {
    return {(*this)[row] + column, stride};
  }
  operator Rows<const Value>() const { return {first, stride}; }
};

using ConstRows = Rows<const double>;

enum class Write { replace, add };

/// C (m × n) = or += A (m × k) B (k × n). An entry does not depend on its place in C, so ranks
/// that compute the same entry get the same bits.
void multiply(int m, int n, int k, ConstRows a, ConstRows b, Rows<double> c, Write write);

/// y (m) += A (m × n) x (n).
void add_product(int m, int n, ConstRows a, const double* x, double* y);

/// y (n) += Aᵀ x (m). An entry does not depend on its place in y.
void add_transposed_product(int m, int n, ConstRows a, const double* x, double* y);

/// The largest |x| of n entries, and the largest |x − y|. They pass over NaNs.
double largest_size(std::size_t n, const double* x);
double largest_difference(std::size_t n, const double* x, const double* y);

/// The instruction set that the kernels use on this processor.
const char* instruction_set();

}  // namespace mirrorflow
