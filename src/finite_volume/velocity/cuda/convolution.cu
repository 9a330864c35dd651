// The convolution's transform by cuFFT. As on the CPU, each slab is transformed, and then each of
// its modes along the last direction, on a line that has room for the padding.
#include <cufft.h>

#include <memory>
#include <string>

#include "core/cuda/runtime.cuh"
#include "finite_volume/velocity/convolution.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow::cuda {
namespace {

void check(cufftResult status) {
  if (status == CUFFT_ALLOC_FAILED) throw std::bad_alloc();
  if (status != CUFFT_SUCCESS)
    throw RunError("cuFFT failed with the code " + std::to_string(static_cast<int>(status)));
}

/// Of transforms that follow each other without gaps. A rank may have none.
class Plan {
 public:
  Plan(std::vector<int> lengths, cufftType type, std::ptrdiff_t count) : exists_(count > 0) {
    if (!exists_) return;
    check(cufftPlanMany(&handle_, static_cast<int>(lengths.size()), lengths.data(), nullptr, 1, 0,
                        nullptr, 1, 0, type, static_cast<int>(count)));
  }
  ~Plan() {
    if (exists_) cufftDestroy(handle_);
  }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  template <class Execute, class... Arguments>
  void operator()(Execute execute, Arguments... arguments) const {
    if (exists_) check(execute(handle_, arguments...));
  }

 private:
  bool exists_;
  cufftHandle handle_{};
};

std::vector<int> slab_lengths(const SlabShape& shape) {
  return {shape.lengths.rend() - shape.last, shape.lengths.rend()};
}

/// Brings this rank its `count` rows, from `first` on, of the transpose of a complex matrix. All
/// ranks share the `rows` of that matrix as `SlabShape` says. The strides are those of the two.
Exchange transpose(const Communicator& ranks, int rows, std::size_t from_stride,
                   std::ptrdiff_t first, std::ptrdiff_t count, std::size_t to_stride) {
  const int each = (rows + ranks.size() - 1) / ranks.size();
  std::vector<Exchange::Copy> copies;
  for (std::ptrdiff_t k = 0; k < count; ++k) {
    for (int row = 0; row < rows; ++row) {
      for (int part = 0; part < 2; ++part) {
        copies.push_back({{row / each, 2 * (row % each * from_stride + first + k) + part},
                          2 * (k * to_stride + row) + part});
      }
    }
  }
  return {ranks, copies, Device::cuda};
}

void scale(std::size_t count, const double* factors, double* complex_values) {
  for_each(2 * count, [=] __device__(std::size_t k) { complex_values[k] *= factors[k / 2]; });
}

class Filter {
 public:
  Filter(const Communicator& ranks, const SlabShape& shape, double* values,
         const std::vector<double>& multiplier)
      : values_(values),
        multiplier_(multiplier.begin(), multiplier.end(), managed_memory()),
        slabs_(std::size_t{2} * shape.mine.count[shape.last] * shape.all_modes, Device::cuda),
        lines_(2 * multiplier.size(), Device::cuda),
        there_(slab_lengths(shape), CUFFT_D2Z, shape.mine.count[shape.last]),
        back_(slab_lengths(shape), CUFFT_Z2D, shape.mine.count[shape.last]),
        along_last_({shape.lengths[shape.last]}, CUFFT_Z2Z,
                    shape.lengths[shape.last] > 1 ? shape.modes : 0),
        to_lines_(transpose(ranks, shape.all_slabs, shape.all_modes, shape.first_mode, shape.modes,
                            shape.lengths[shape.last])),
        to_slabs_(transpose(ranks, shape.all_modes, shape.lengths[shape.last],
                            shape.mine.first[shape.last], shape.mine.count[shape.last],
                            shape.all_modes)) {}

  void operator()() {
    auto* slabs = reinterpret_cast<cufftDoubleComplex*>(slabs_.data());
    auto* lines = reinterpret_cast<cufftDoubleComplex*>(lines_.data());
    there_(cufftExecD2Z, values_, slabs);
    cuda::check(cudaMemsetAsync(lines, 0, lines_.size() * sizeof(double)));
    to_lines_(slabs_.data(), lines_.data());
    along_last_(cufftExecZ2Z, lines, lines, CUFFT_FORWARD);
    scale(multiplier_.size(), multiplier_.data(), lines_.data());
    along_last_(cufftExecZ2Z, lines, lines, CUFFT_INVERSE);
    to_slabs_(lines_.data(), slabs_.data());
    back_(cufftExecZ2D, slabs, values_);
  }

 private:
  double* values_;
  std::pmr::vector<double> multiplier_;
  DeviceArray slabs_, lines_;
  Plan there_, back_, along_last_;
  Exchange to_lines_, to_slabs_;
};

std::function<void()> make_filter(const Communicator& ranks, const SlabShape& shape, double* values,
                                  const std::vector<double>& multiplier) {
  return [filter = std::make_shared<Filter>(ranks, shape, values, multiplier)] { (*filter)(); };
}

}  // namespace

extern "C" const CardFourier mirrorflow_fourier{make_filter};

}  // namespace mirrorflow::cuda
