#include "core/simd.hpp"

#include "backend/array_sums.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/array_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::ScalableTag<double>;
using Single = hn::CappedTag<double, 1>;

// Both go on from entry k as far as whole groups of vectors reach, and return where that is.
template <class Tag, int group>
HWY_INLINE std::size_t combine_from(std::size_t k, std::span<const ScaledArray> terms,
                                    std::span<double> sums) {
  const Tag tag;
  constexpr std::size_t pack = hn::MaxLanes(Tag());
  for (; k + group * pack <= sums.size(); k += group * pack) {
    hn::Vec<Tag> parts[group];
    HWY_UNROLL(4) for (int j = 0; j < group; ++j) parts[j] = hn::Zero(tag);
    for (const ScaledArray& term : terms) {
      const auto factor = hn::Set(tag, term.factor);
      HWY_UNROLL(4) for (int j = 0; j < group; ++j) {
        parts[j] = hn::MulAdd(factor, hn::LoadU(tag, term.entries + k + j * pack), parts[j]);
      }
    }
    HWY_UNROLL(4) for (int j = 0; j < group; ++j) hn::StoreU(parts[j], tag, &sums[k + j * pack]);
  }
  return k;
}

template <class Tag>
HWY_INLINE std::size_t weigh_from(std::size_t k, std::span<const double> masses, const double* x,
                                  const double* y, double factor, WeightedSums& sums) {
  const Tag tag;
  constexpr std::size_t pack = hn::MaxLanes(Tag());
  auto first = hn::Zero(tag);
  auto second = first;
  auto change = first;
  for (; k + pack <= masses.size(); k += pack) {
    const auto mass = hn::LoadU(tag, &masses[k]);
    const auto here = hn::Set(tag, factor) * hn::LoadU(tag, x + k);
    const auto way = hn::Set(tag, factor) * hn::LoadU(tag, y + k) - here;
    first += mass * here;
    second = hn::MulAdd(mass * here, here, second);
    change = hn::MulAdd(mass * way, way, change);
  }
  sums.first += hn::GetLane(hn::SumOfLanes(tag, first));
  sums.second += hn::GetLane(hn::SumOfLanes(tag, second));
  sums.change += hn::GetLane(hn::SumOfLanes(tag, change));
  return k;
}

void combine_kernel(std::span<const ScaledArray> terms, std::span<double> sums) {
  combine_from<Single, 1>(combine_from<Wide, 4>(0, terms, sums), terms, sums);
}

WeightedSums weigh_kernel(std::span<const double> masses, const double* x, const double* y,
                          double factor) {
  WeightedSums sums{};
  weigh_from<Single>(weigh_from<Wide>(0, masses, x, y, factor, sums), masses, x, y, factor, sums);
  return sums;
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(combine_kernel);
HWY_EXPORT(weigh_kernel);

void combine_arrays(std::span<const ScaledArray> terms, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(combine_kernel)(terms, sums);
}

WeightedSums weighted_sums(std::span<const double> masses, const double* x, const double* y,
                           double factor) {
  return HWY_DYNAMIC_DISPATCH(weigh_kernel)(masses, x, y, factor);
}

}  // namespace mirrorflow
#endif
