#include "core/buffer.hpp"
#include "core/cuda/runtime.cuh"

namespace mirrorflow::cuda {
namespace {

void clear(void* memory, std::size_t bytes) {
  check(cudaMemsetAsync(memory, 0, bytes));
  wait();
}

}  // namespace

extern "C" const CardBuffers mirrorflow_buffers{clear, pinned_memory};

}  // namespace mirrorflow::cuda
