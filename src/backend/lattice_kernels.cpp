#include "backend/lattice_kernels.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/lattice_kernels.cpp"
#include <hwy/cache_control.h>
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

/// A point's first node, and how far along its cell it lies.
template <int D>
HWY_INLINE long corner_of(const Lattice& lattice, const double* point, std::size_t count,
                          double (&fractions)[D]) {
  long corner = 0;
  for (int d = D - 1; d >= 0; --d) {
    const double place = point[d * count] / lattice.spacing[d];
    const double cell = std::floor(place);
    fractions[d] = place - cell;
    corner =
        corner * lattice.counts[d] + static_cast<long>(cell - lattice.first[d]) - (stencil / 2 - 1);
  }
  return corner;
}

/// A point's first node, and along each axis its weights and their derivatives.
template <int D>
struct Stencil {
  long corner = 0;
  alignas(64) double weights[D][stencil];
  alignas(64) double slopes[D][stencil];

  HWY_INLINE Stencil(const Lattice& lattice, const double* point, std::size_t count) {
    double fractions[D];
    corner = corner_of(lattice, point, count, fractions);
    HWY_UNROLL(3)
    for (int d = 0; d < D; ++d) {
      const auto t = hn::Set(tag, fractions[d] - 0.5);
      HWY_UNROLL(8)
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

template <int D>
void mark(const Lattice lattice, const Points& points, unsigned char* marks) {
  std::vector<bool> occupied(lattice.size());
  for (std::size_t p = 0, count = points.size(); p < count; ++p) {
    double fractions[D];
    const long corner = corner_of(lattice, &points.coordinates[p], count, fractions);
    if (occupied[corner]) continue;
    occupied[corner] = true;
    for (int k = 0; k < Stencil<D>::extent(2); ++k) {
      for (int j = 0; j < Stencil<D>::extent(1); ++j)
        std::memset(marks + corner + (k * lattice.counts[1] + j) * lattice.counts[0], 1, stencil);
    }
  }
}

/// The value and the slope along each axis, each still to be summed over its lanes.
template <int D>
HWY_INLINE void contract(const Lattice& lattice, const Stencil<D>& at, const double* nodes,
                         hn::Vec<Tag> (&sums)[4]) {
  for (auto& sum : sums) sum = hn::Zero(tag);
  HWY_UNROLL(2)
  for (int i = 0; i < stencil; i += lanes) {
    const auto weights = hn::Load(tag, at.weights[0] + i);
    for (int k = 0; k < at.extent(2); ++k) {
      auto plane = hn::Zero(tag);
      auto rise = hn::Zero(tag);
      constexpr int height = Stencil<D>::extent(1);
      HWY_UNROLL(8)
      for (int j = 0; j < height; ++j) {
        const auto row =
            hn::LoadU(tag, nodes + at.corner + (k * lattice.counts[1] + j) * lattice.counts[0] + i);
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
}

template <class D>
HWY_INLINE double total(D d, hn::Vec<D> pack) {
  return hn::GetLane(hn::SumOfLanes(d, pack));
}

template <int D, bool with_slopes>
void interpolate(const Lattice lattice, const double* nodes, const Points& points, double* values,
                 std::span<Points> slopes) {
  double densities[D];
  for (int d = 0; d < D; ++d) densities[d] = 1 / lattice.spacing[d];
  const int functions = points.dimension();
  for (std::size_t p = 0, count = points.size(); p < count; ++p) {
    const Stencil<D> at(lattice, &points.coordinates[p], count);
    for (int f = 0; f < functions; ++f) {
      hn::Vec<Tag> sums[4];
      contract(lattice, at, nodes + f * lattice.size(), sums);
      values[f * count + p] = total(tag, sums[0]);
      HWY_UNROLL(3)
      for (int d = 0; d < (with_slopes ? D : 0); ++d)
        slopes[f].coordinates[d * count + p] = total(tag, sums[1 + d]) * densities[d];
    }
  }
}

using Wide = hn::ScalableTag<double>;
constexpr Wide wide;
constexpr int wide_lanes = hn::MaxLanes(wide);
constexpr std::size_t group = 4;

/// Some rows at a time. The last row stands in for any that are missing.
template <class Entry>
struct RowGroup {
  const Entry* rows[group];

  HWY_INLINE RowGroup(const NodeRows& all, std::size_t top) {
    for (std::size_t r = 0; r < group; ++r)
      rows[r] = reinterpret_cast<const Entry*>(all.rows[std::min(top + r, all.rows.size() - 1)]) +
                all.first;
  }
  HWY_INLINE hn::Vec<Wide> load(std::size_t r, int i) const {
    if constexpr (std::is_same_v<Entry, float>) {
      return hn::PromoteTo(wide, hn::LoadU(hn::Rebind<float, Wide>(), rows[r] + i));
    } else {
      return hn::LoadU(wide, rows[r] + i);
    }
  }
  /// The rows lie apart, so the processor cannot foresee them.
  HWY_INLINE void prefetch(int i) const {
    if (i * sizeof(Entry) % 64 != 0) return;
    HWY_UNROLL(4) for (const Entry* row : rows) hwy::Prefetch(row + i);
  }
};

template <class Entry>
void add_rows(const NodeRows all, const double* weights, double* sums) {
  for (std::size_t top = 0; top < all.rows.size(); top += group) {
    const RowGroup<Entry> rows(all, top);
    const RowGroup<Entry> next(all, top + group);
    hn::Vec<Wide> factors[group];
    for (std::size_t r = 0; r < group; ++r)
      factors[r] = hn::Set(wide, top + r < all.rows.size() ? weights[top + r] : 0);
    for (int i = 0; i < all.width; i += wide_lanes) {
      next.prefetch(i);
      auto sum = hn::LoadU(wide, sums + i);
      HWY_UNROLL(4)
      for (std::size_t r = 0; r < group; ++r) sum = hn::MulAdd(factors[r], rows.load(r, i), sum);
      hn::StoreU(sum, wide, sums + i);
    }
  }
}

template <class Entry, int count>
void dot_rows(const NodeRows all, const double* vectors, double* products) {
  for (std::size_t top = 0; top < all.rows.size(); top += group) {
    const RowGroup<Entry> rows(all, top);
    const RowGroup<Entry> next(all, top + group);
    hn::Vec<Wide> sums[group * count];
    HWY_UNROLL(12) for (auto& sum : sums) sum = hn::Zero(wide);
    for (int i = 0; i < all.width; i += wide_lanes) {
      next.prefetch(i);
      HWY_UNROLL(4) for (std::size_t r = 0; r < group; ++r) {
        const auto entries = rows.load(r, i);
        HWY_UNROLL(3) for (int v = 0; v < count; ++v) {
          sums[r * count + v] = hn::MulAdd(entries, hn::LoadU(wide, vectors + v * all.width + i),
                                           sums[r * count + v]);
        }
      }
    }
    HWY_UNROLL(12) for (std::size_t k = 0; k < group * count; ++k) {
      if (top + k / count < all.rows.size())
        products[k % count * all.rows.size() + top + k / count] = total(wide, sums[k]);
    }
  }
}

void add_rows_kernel(const NodeRows& rows, const double* weights, double* sums) {
  (rows.single ? add_rows<float> : add_rows<double>)(rows, weights, sums);
}

void dot_rows_kernel(const NodeRows& rows, int count, const double* vectors, double* products) {
  constexpr std::array singles{dot_rows<float, 1>, dot_rows<float, 2>, dot_rows<float, 3>};
  constexpr std::array doubles{dot_rows<double, 1>, dot_rows<double, 2>, dot_rows<double, 3>};
  (rows.single ? singles : doubles).at(count - 1)(rows, vectors, products);
}

void mark_kernel(const Lattice& lattice, const Points& points, unsigned char* marks) {
  constexpr std::array kernels{mark<1>, mark<2>, mark<3>};
  kernels.at(lattice.dimension - 1)(lattice, points, marks);
}

void spread_kernel(const Lattice& lattice, const Points& points, const double* masses,
                   double* nodes) {
  constexpr std::array kernels{spread<1>, spread<2>, spread<3>};
  kernels.at(lattice.dimension - 1)(lattice, points, masses, nodes);
}

void interpolate_kernel(const Lattice& lattice, const double* nodes, const Points& points,
                        double* values, std::span<Points> slopes) {
  constexpr std::array plain{interpolate<1, false>, interpolate<2, false>, interpolate<3, false>};
  constexpr std::array sloped{interpolate<1, true>, interpolate<2, true>, interpolate<3, true>};
  (slopes.empty() ? plain : sloped)
      .at(lattice.dimension - 1)(lattice, nodes, points, values, slopes);
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(spread_kernel);
HWY_EXPORT(interpolate_kernel);
HWY_EXPORT(mark_kernel);
HWY_EXPORT(add_rows_kernel);
HWY_EXPORT(dot_rows_kernel);

void spread_to_lattice(const Lattice& lattice, const Points& points, std::span<const double> masses,
                       std::span<double> node_masses) {
  HWY_DYNAMIC_DISPATCH(spread_kernel)(lattice, points, masses.data(), node_masses.data());
}

void interpolate_lattice(const Lattice& lattice, const double* node_values, const Points& points,
                         Points& values, std::span<Points> slopes) {
  HWY_DYNAMIC_DISPATCH(interpolate_kernel)
  (lattice, node_values, points, values.coordinates.data(), slopes);
}

void mark_stencils(const Lattice& lattice, const Points& points, std::span<unsigned char> marks) {
  HWY_DYNAMIC_DISPATCH(mark_kernel)(lattice, points, marks.data());
}

void add_node_rows(const NodeRows& rows, const double* weights, double* sums) {
  HWY_DYNAMIC_DISPATCH(add_rows_kernel)(rows, weights, sums);
}

void dot_node_rows(const NodeRows& rows, int count, const double* vectors, double* products) {
  HWY_DYNAMIC_DISPATCH(dot_rows_kernel)(rows, count, vectors, products);
}

}  // namespace mirrorflow
#endif
