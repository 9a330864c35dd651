#include <deque>

#include "core/array_passes.hpp"
#include "core/cuda/passes.cuh"

namespace mirrorflow::cuda {
namespace {

/// Allocating takes longer than most passes, and a step needs the same arrays as the last. So those
/// that were released last are kept. The list outlives the statics that release theirs.
auto& released = *new std::deque<std::span<double>>;

double* allocate(std::size_t count) {
  const auto fits = [&](std::span<double> kept) { return kept.size() == count; };
  const auto found = std::find_if(released.begin(), released.end(), fits);
  if (found == released.end())
    return static_cast<double*>(managed_memory()->allocate(count * sizeof(double)));
  double* first = found->data();
  released.erase(found);
  return first;
}

void release(double* first, std::size_t count) {
  released.emplace_front(first, count);
  if (released.size() <= 128) return;
  managed_memory()->deallocate(released.back().data(), released.back().size_bytes());
  released.pop_back();
}

void copy(std::span<const double> from, double* to) {
  if (!from.empty()) check(cudaMemcpy(to, from.data(), from.size_bytes(), cudaMemcpyDefault));
  wait();
}

void set_to_zero(std::span<double> numbers) {
  if (!numbers.empty()) check(cudaMemsetAsync(numbers.data(), 0, numbers.size_bytes()));
  wait();
}

using namespace passes;

const CardPasses<combine<1>, combine<2>, combine<3>, combine<4>, combine<5>, combine<6>, combine<7>,
                 fill, divide, multiply, take_logarithm, gather, add_axes, add_dots, add_along,
                 add_matrix_product, product, size_of, powers>
    array_passes;

}  // namespace

extern "C" const CardArrays mirrorflow_card_arrays{allocate, release, copy, set_to_zero};

}  // namespace mirrorflow::cuda
