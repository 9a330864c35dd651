#include "backend/lattice_kernels.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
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

/// The points that go through one phase of a kernel before the next. Each phase is then a short
/// loop, many turns of which the processor overlaps.
constexpr std::size_t batch = 32;

/// For some points: the first node of each, and along each axis its weights and their derivatives.
template <int D>
struct Stencils {
  std::size_t count;
  alignas(64) std::int32_t corners[batch];
  alignas(64) double fractions[D][batch];  // of the cell, from its middle
  alignas(64) double weights[D][batch][stencil];
  alignas(64) double slopes[D][batch][stencil];

  HWY_INLINE Stencils(const Lattice& lattice, const Points& points, std::size_t total,
                      std::size_t first)
      : count(std::min(batch, total - first)) {
    const double* from = &points.coordinates[first];
    if (count < batch) {
      for (int d = 0; d < D; ++d) {
        for (std::size_t p = 0; p < batch; ++p)
          fractions[d][p] = from[d * total + std::min(p, count - 1)];
      }
      from = fractions[0];
      total = batch;
    }
    const hn::Rebind<std::int32_t, Tag> whole;
    for (std::size_t p = 0; p < batch; p += lanes) {
      auto corner = hn::Zero(tag);
      HWY_UNROLL(3) for (int d = D - 1; d >= 0; --d) {
        const auto place = hn::LoadU(tag, from + d * total + p) / hn::Set(tag, lattice.spacing[d]);
        const auto cell = hn::Floor(place);
        hn::Store(place - cell - hn::Set(tag, 0.5), tag, fractions[d] + p);
        corner = hn::MulAdd(corner, hn::Set(tag, static_cast<double>(lattice.counts[d])),
                            cell - hn::Set(tag, lattice.first[d] + (stencil - 2) / 2.0));
      }
      hn::StoreU(hn::DemoteTo(whole, corner), whole, corners + p);
    }
  }

  template <bool with_slopes>
  HWY_INLINE void weigh() {
    for (int k = 0; k < stencil; k += lanes) {
      for (int d = 0; d < D; ++d) {
        HWY_UNROLL(4) for (std::size_t p = 0; p < batch; ++p) {
          const auto t = hn::Set(tag, fractions[d][p]);
          auto value = hn::LoadU(tag, &powers[stencil - 1][k]);
          auto slope = value;
          HWY_UNROLL(8) for (int j = stencil - 2; j >= 0; --j) {
            if (j < stencil - 2) slope = hn::MulAdd(slope, t, value);
            value = hn::MulAdd(value, t, hn::LoadU(tag, &powers[j][k]));
          }
          hn::Store(value, tag, weights[d][p] + k);
          if (with_slopes) hn::Store(slope, tag, slopes[d][p] + k);
        }
      }
    }
  }

  static constexpr int height = D > 1 ? stencil : 1;
  static constexpr int depth = D > 2 ? stencil : 1;
  HWY_INLINE auto weight(int d, std::size_t p, int k) const {
    return hn::Set(tag, d < D ? weights[d][p][k] : 1);
  }
  HWY_INLINE auto slope(int d, std::size_t p, int k) const {
    return hn::Set(tag, d < D ? slopes[d][p][k] : 0);
  }
};

HWY_INLINE long row_of(const Lattice& lattice, int j, int k) {
  return (k * lattice.counts[1] + j) * lattice.counts[0];
}

template <int D>
void spread(const Lattice lattice, const Points& points, const double* masses, double* nodes) {
  for (std::size_t first = 0, total = points.size(); first < total; first += batch) {
    Stencils<D> at(lattice, points, total, first);
    at.template weigh<false>();
    for (std::size_t p = 0; p < at.count; ++p) {
      HWY_UNROLL(2) for (int i = 0; i < stencil; i += lanes) {
        const auto line = hn::Set(tag, masses[first + p]) * hn::Load(tag, at.weights[0][p] + i);
        double* corner = nodes + at.corners[p] + i;
        for (int k = 0; k < at.depth; ++k) {
          const auto mass = line * at.weight(2, p, k);
          HWY_UNROLL(8) for (int j = 0; j < Stencils<D>::height; ++j) {
            double* row = corner + row_of(lattice, j, k);
            hn::StoreU(hn::MulAdd(mass, at.weight(1, p, j), hn::LoadU(tag, row)), tag, row);
          }
        }
      }
    }
  }
}

template <int D>
void mark(const Lattice lattice, const Points& points, unsigned char* marks) {
  std::vector<bool> occupied(lattice.size());
  for (std::size_t first = 0, total = points.size(); first < total; first += batch) {
    const Stencils<D> at(lattice, points, total, first);
    for (const std::int32_t corner : at.corners) {
      if (occupied[corner]) continue;
      occupied[corner] = true;
      for (int k = 0; k < at.depth; ++k) {
        for (int j = 0; j < at.height; ++j)
          std::memset(marks + corner + row_of(lattice, j, k), 1, stencil);
      }
    }
  }
}

/// The value and the slope along each axis at a point, each still to be summed over its lanes.
template <int D, bool with_slopes>
HWY_INLINE void contract(const Lattice& lattice, const Stencils<D>& at, std::size_t p,
                         const double* nodes, hn::Vec<Tag> (&sums)[4]) {
  for (auto& sum : sums) sum = hn::Zero(tag);
  HWY_UNROLL(2) for (int i = 0; i < stencil; i += lanes) {
    const auto weights = hn::Load(tag, at.weights[0][p] + i);
    for (int k = 0; k < at.depth; ++k) {
      auto plane = hn::Zero(tag);
      auto rise = hn::Zero(tag);
      HWY_UNROLL(8) for (int j = 0; j < Stencils<D>::height; ++j) {
        const auto row = hn::LoadU(tag, nodes + at.corners[p] + row_of(lattice, j, k) + i);
        plane = hn::MulAdd(at.weight(1, p, j), row, plane);
        if (with_slopes) rise = hn::MulAdd(at.slope(1, p, j), row, rise);
      }
      const auto depth = at.weight(2, p, k);
      sums[0] = hn::MulAdd(depth * weights, plane, sums[0]);
      if (!with_slopes) continue;
      sums[1] = hn::MulAdd(depth * hn::Load(tag, at.slopes[0][p] + i), plane, sums[1]);
      sums[2] = hn::MulAdd(depth * weights, rise, sums[2]);
      sums[3] = hn::MulAdd(at.slope(2, p, k) * weights, plane, sums[3]);
    }
  }
}

/// Lane k gets the sum of the lanes of the kth of `Count` vectors, if those are as many as the
/// lanes.
template <int Count>
HWY_INLINE hn::Vec<Tag> sums_of_lanes(const double* vectors) {
  if constexpr (Count == 1) {
    return hn::Load(tag, vectors);
  } else {
    const auto low = sums_of_lanes<Count / 2>(vectors);
    const auto high = sums_of_lanes<Count / 2>(vectors + Count / 2 * lanes);
    return ConcatEven(tag, high, low) + ConcatOdd(tag, high, low);
  }
}

template <int D, bool with_slopes>
void interpolate(const Lattice lattice, const double* nodes, const Points& points, Points& values,
                 std::span<Points> slopes) {
  constexpr int parts = with_slopes ? D + 1 : 1;
  alignas(64) double partial[parts][batch * lanes]{};
  for (std::size_t first = 0, total = points.size(); first < total; first += batch) {
    Stencils<D> at(lattice, points, total, first);
    at.template weigh<with_slopes>();
    for (int f = 0; f < values.dimension(); ++f) {
      for (std::size_t p = 0; p < at.count; ++p) {
        hn::Vec<Tag> sums[4];
        contract<D, with_slopes>(lattice, at, p, nodes + f * lattice.size(), sums);
        HWY_UNROLL(4)
        for (int part = 0; part < parts; ++part)
          hn::Store(sums[part], tag, partial[part] + p * lanes);
      }
      for (int part = 0; part < parts; ++part) {
        const auto factor = hn::Set(tag, part == 0 ? 1 : 1 / lattice.spacing[part - 1]);
        double* results = first + (part == 0 ? &values.coordinates[f * total]
                                             : &slopes[f].coordinates[(part - 1) * total]);
        double* to = at.count == batch ? results : partial[part];
        for (std::size_t p = 0; p < batch; p += lanes)
          hn::StoreU(factor * sums_of_lanes<lanes>(partial[part] + p * lanes), tag, to + p);
        if (to != results) std::copy_n(to, at.count, results);
      }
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
        products[k % count * all.rows.size() + top + k / count] =
            hn::GetLane(hn::SumOfLanes(wide, sums[k]));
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
                        Points& values, std::span<Points> slopes) {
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

double Lattice::cover(int d, double lowest, double highest, double step) {
  if (!(std::max(-lowest, highest) / step < farthest_node - stencil)) return NAN;
  spacing[d] = step;
  first[d] = std::floor(lowest / step) + 1 - stencil / 2.0;
  counts[d] = std::lround(std::floor(highest / step) - std::floor(lowest / step)) + stencil;
  return static_cast<double>(counts[d]);
}

void spread_to_lattice(const Lattice& lattice, const Points& points, std::span<const double> masses,
                       std::span<double> node_masses) {
  HWY_DYNAMIC_DISPATCH(spread_kernel)(lattice, points, masses.data(), node_masses.data());
}

void interpolate_lattice(const Lattice& lattice, const double* node_values, const Points& points,
                         Points& values, std::span<Points> slopes) {
  HWY_DYNAMIC_DISPATCH(interpolate_kernel)
  (lattice, node_values, points, values, slopes);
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
