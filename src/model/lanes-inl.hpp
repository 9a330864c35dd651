// Shared by the model's kernels. Highway includes this file once for each instruction set.
#if defined(MIRRORFLOW_MODEL_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_MODEL_LANES
#undef MIRRORFLOW_MODEL_LANES
#else
#define MIRRORFLOW_MODEL_LANES
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE::lanes {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using Pack = hn::Vec<Tag>;
inline constexpr Tag tag;
/// The points that go through one phase of a kernel before the next phase, staying in cache.
inline constexpr std::size_t block = 256;

HWY_INLINE Pack all(double x) { return hn::Set(tag, x); }

/// Calls `kernel(in, out)` on packs of the `Inputs` arrays, and stores the first `Outputs` packs of
/// `out`. The last few points go through the same code, padded with the last of them, since any
/// other number may lie where a function is slow.
template <int Inputs, int Outputs, class Kernel>
HWY_INLINE void for_packs(std::size_t n, const double* const (&from)[Inputs],
                          double* const (&to)[Outputs], const Kernel& kernel) {
  constexpr std::size_t width = hn::MaxLanes(tag);
  Pack in[Inputs];
  Pack out[3];
  std::size_t k = 0;
  for (; k + width <= n; k += width) {
    for (int i = 0; i < Inputs; ++i) in[i] = hn::LoadU(tag, from[i] + k);
    kernel(in, out);
    for (int i = 0; i < Outputs; ++i) hn::StoreU(out[i], tag, to[i] + k);
  }
  if (k == n) return;
  double rest[width];
  for (int i = 0; i < Inputs; ++i) {
    for (std::size_t j = 0; j < width; ++j) rest[j] = from[i][std::min(k + j, n - 1)];
    in[i] = hn::LoadU(tag, rest);
  }
  kernel(in, out);
  for (int i = 0; i < Outputs; ++i) {
    hn::StoreU(out[i], tag, rest);
    std::copy_n(rest, n - k, to[i] + k);
  }
}

}  // namespace mirrorflow::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
