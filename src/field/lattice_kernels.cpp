#include "field/lattice_kernels.hpp"

#include <cmath>

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/lattice_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr int stencil = Lattice::stencil;
using Tag = hn::CappedTag<double, stencil>;
constexpr Tag tag;
constexpr int lanes = hn::MaxLanes(tag);

using Powers = std::array<std::array<double, stencil>, stencil>;

/// Entry [j][k] multiplies tʲ in the polynomial of node k, which lies at t = k − 3.5.
constexpr Powers lagrange_powers() {
  Powers powers{};
  for (int k = 0; k < stencil; ++k) {
    powers[0][k] = 1;
    for (int other = 0; other < stencil; ++other) {
      if (other == k) continue;
      const double root = other - (stencil - 1) / 2.0;
      for (int j = stencil - 1; j >= 0; --j)
        powers[j][k] = ((j > 0 ? powers[j - 1][k] : 0) - root * powers[j][k]) / (k - other);
    }
  }
  return powers;
}
constexpr Powers powers = lagrange_powers();

/// A point's first node, and along each axis its weights and their derivatives.
template <int D>
struct Stencil {
  long corner = 0;
  alignas(64) double weights[D][stencil];
  alignas(64) double slopes[D][stencil];

  HWY_INLINE Stencil(const Lattice& lattice, const double* point, std::size_t count) {
    for (int d = D - 1; d >= 0; --d) {
      const double place = point[d * count] / lattice.spacing[d];
      const double cell = std::floor(place);
      corner = corner * lattice.counts[d] + static_cast<long>(cell - lattice.first[d]) -
               (stencil / 2 - 1);
      const auto t = hn::Set(tag, place - cell - 0.5);
      for (int k = 0; k < stencil; k += lanes) {
        auto value = hn::LoadU(tag, &powers[stencil - 1][k]);
        auto slope = hn::Zero(tag);
        HWY_UNROLL(8)
        for (int j = stencil - 2; j >= 0; --j) {
          slope = hn::MulAdd(slope, t, value);
          value = hn::MulAdd(value, t, hn::LoadU(tag, &powers[j][k]));
        }
        hn::Store(value, tag, weights[d] + k);
        hn::Store(slope, tag, slopes[d] + k);
      }
    }
  }

  static constexpr int extent(int d) { return d < D ? stencil : 1; }
  HWY_INLINE double weight(int d, int k) const { return d < D ? weights[d][k] : 1; }
  HWY_INLINE double slope(int d, int k) const { return d < D ? slopes[d][k] : 0; }
};

template <int D>
void spread(const Lattice lattice, const Points& points, const double* masses, double* nodes) {
  for (std::size_t p = 0, count = points.size(); p < count; ++p) {
    const Stencil<D> at(lattice, &points.coordinates[p], count);
    for (int k = 0; k < at.extent(2); ++k) {
      for (int j = 0; j < at.extent(1); ++j) {
        double* row = nodes + at.corner + (k * lattice.counts[1] + j) * lattice.counts[0];
        const auto mass = hn::Set(tag, masses[p] * at.weight(2, k) * at.weight(1, j));
        for (int i = 0; i < stencil; i += lanes)
          hn::StoreU(hn::MulAdd(mass, hn::Load(tag, at.weights[0] + i), hn::LoadU(tag, row + i)),
                     tag, row + i);
      }
    }
  }
}

template <int D, bool with_slopes>
void interpolate(const Lattice lattice, const double* nodes, const Points& points, double* values,
                 double* slopes) {
  const auto total = [](auto pack) HWY_ATTR { return hn::GetLane(hn::SumOfLanes(tag, pack)); };
  for (std::size_t p = 0, count = points.size(); p < count; ++p) {
    const Stencil<D> at(lattice, &points.coordinates[p], count);
    hn::Vec<Tag> sums[4]{hn::Zero(tag), hn::Zero(tag), hn::Zero(tag), hn::Zero(tag)};
    for (int i = 0; i < stencil; i += lanes) {
      const auto weights = hn::Load(tag, at.weights[0] + i);
      for (int k = 0; k < at.extent(2); ++k) {
        auto plane = hn::Zero(tag);
        auto rise = hn::Zero(tag);
        for (int j = 0; j < at.extent(1); ++j) {
          const auto row = hn::LoadU(
              tag, nodes + at.corner + (k * lattice.counts[1] + j) * lattice.counts[0] + i);
          plane = hn::MulAdd(hn::Set(tag, at.weight(1, j)), row, plane);
          rise = hn::MulAdd(hn::Set(tag, at.slope(1, j)), row, rise);
        }
        const auto depth = hn::Set(tag, at.weight(2, k));
        sums[0] = hn::MulAdd(hn::Mul(depth, weights), plane, sums[0]);
        sums[1] = hn::MulAdd(hn::Mul(depth, hn::Load(tag, at.slopes[0] + i)), plane, sums[1]);
        sums[2] = hn::MulAdd(hn::Mul(depth, weights), rise, sums[2]);
        sums[3] = hn::MulAdd(hn::Mul(hn::Set(tag, at.slope(2, k)), weights), plane, sums[3]);
      }
    }
    values[p] += total(sums[0]);
    for (int d = 0; d < D && with_slopes; ++d)
      slopes[d * count + p] = total(sums[1 + d]) / lattice.spacing[d];
  }
}

void spread_kernel(const Lattice& lattice, const Points& points, const double* masses,
                   double* nodes) {
  constexpr std::array kernels{spread<1>, spread<2>, spread<3>};
  kernels.at(lattice.dimension - 1)(lattice, points, masses, nodes);
}

void interpolate_kernel(const Lattice& lattice, const double* nodes, const Points& points,
                        double* values, double* slopes) {
  constexpr std::array plain{interpolate<1, false>, interpolate<2, false>, interpolate<3, false>};
  constexpr std::array sloped{interpolate<1, true>, interpolate<2, true>, interpolate<3, true>};
  (slopes != nullptr ? sloped : plain)
      .at(lattice.dimension - 1)(lattice, nodes, points, values, slopes);
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(spread_kernel);
HWY_EXPORT(interpolate_kernel);

void spread_to_lattice(const Lattice& lattice, const Points& points, std::span<const double> masses,
                       std::span<double> node_masses) {
  HWY_DYNAMIC_DISPATCH(spread_kernel)(lattice, points, masses.data(), node_masses.data());
}

void interpolate_lattice(const Lattice& lattice, const double* node_values, const Points& points,
                         double* values, Points* slopes) {
  HWY_DYNAMIC_DISPATCH(interpolate_kernel)
  (lattice, node_values, points, values, slopes != nullptr ? slopes->coordinates.data() : nullptr);
}

}  // namespace mirrorflow
#endif
