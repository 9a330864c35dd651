// A pass applies one function to each entry of some arrays, on the device that holds them. The
// function is written once, in the namespace `passes`, and only the loops differ: the CPU's are
// here, and the card's in cuda/passes.cuh. A .cu file lists the functions that the card has.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <stdexcept>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "core/device.hpp"
#include "core/host_device.hpp"
#include "core/point.hpp"

#define MIRRORFLOW_POINTWISE MIRRORFLOW_HOST_DEVICE inline

namespace mirrorflow {
namespace passes {

/// A function's first argument: entry e is coordinate d of point k.
struct At {
  std::size_t e;
  std::size_t k;
  int d;
  std::size_t stride;
};

/// The first `count` entries of each of some axes.
struct Range {
  Device device;
  std::size_t count;
  int axes = 1;
  std::size_t stride = count;  ///< from one axis to the next
  bool in_turn = false;        ///< whether a point's axes must come one after the other

  MIRRORFLOW_POINTWISE At at(std::size_t k, int d) const { return {d * stride + k, k, d, stride}; }
};

/// A function may return terms to be added up, or one number of which the largest is wanted.
template <int n>
using Terms = std::array<double, n>;
struct Largest : Terms<1> {};

/// Those of each point, or one point's that all share.
struct Coefficients {
  const double* entries;
  bool shared;

  MIRRORFLOW_POINTWISE double operator[](At at) const { return entries[shared ? at.d : at.e]; }
};

template <class Result>
struct Joining {
  static constexpr int count = sizeof(Result) / sizeof(double);
  static constexpr bool largest = std::is_same_v<Result, Largest>;
  static constexpr double start = largest ? -HUGE_VAL : 0;
  /// The largest passes over NaNs.
  static MIRRORFLOW_POINTWISE double join(double total, double term) {
    return largest ? (term > total ? term : total) : total + term;
  }
};

template <auto function, class Signature = decltype(function)>
struct Pass;

/// `totals` gets the results of each axis.
template <auto function, class Returned, class... Parameters>
struct Pass<function, Returned (*)(At, Parameters...)> {
  using Result = Returned;
  /// The CUDA library sets it as it is loaded.
  static inline void (*card_loop)(Range range, double* totals, Parameters...) = nullptr;

  static void on_card(Range range, double* totals, Parameters... arguments) {
    if (card_loop == nullptr)
      throw std::logic_error(std::string("the card lacks ") + typeid(Pass).name());
    card_loop(range, totals, arguments...);
  }

#ifndef __CUDACC__
  static void anywhere(Range range, double* totals, Parameters... arguments) {
    if (range.device == Device::cuda) return on_card(range, totals, arguments...);
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl")) return with_avx512(range, totals, arguments...);
    if (__builtin_cpu_supports("avx2")) return with_avx2(range, totals, arguments...);
#endif
    loop(range, totals, arguments...);
  }

 private:
#ifdef __x86_64__
  [[gnu::flatten, gnu::target("avx512f,avx512vl,avx512dq,avx512bw,fma,bmi2")]] static void
  with_avx512(Range range, double* totals, Parameters... arguments) {
    loop(range, totals, arguments...);
  }
  [[gnu::flatten, gnu::target("avx2,fma,bmi2")]] static void with_avx2(Range range, double* totals,
                                                                       Parameters... arguments) {
    loop(range, totals, arguments...);
  }
#endif

  static void loop(Range range, double* totals, Parameters... arguments) {
    for (int d = 0; d < range.axes; ++d) {
      if constexpr (std::is_void_v<Result>) {
#ifndef __clang__
#pragma GCC ivdep
#endif
        for (std::size_t k = 0; k < range.count; ++k) function(range.at(k, d), arguments...);
      } else {
        join_all(range.count, totals + d * Joining<Result>::count,
                 [&](std::size_t k) { return function(range.at(k, d), arguments...); });
      }
    }
  }

  /// In many chains, which fill the vectors of any processor in the same order.
  template <class Term>
  static void join_all(std::size_t count, double* totals, const Term& term) {
    using Join = Joining<Result>;
    constexpr std::size_t chains = 32;
    std::array<std::array<double, chains>, Join::count> parts;
    for (auto& part : parts) part.fill(Join::start);
    const auto join_some = [&](std::size_t first, std::size_t some) {
#pragma GCC unroll 4
      for (std::size_t j = 0; j < some; ++j) {
        const Result found = term(first + j);
        for (int i = 0; i < Join::count; ++i) parts[i][j] = Join::join(parts[i][j], found[i]);
      }
    };
    for (std::size_t first = 0; first + chains <= count; first += chains) join_some(first, chains);
    join_some(count - count % chains, count % chains);
    for (int i = 0; i < Join::count; ++i) {
      for (std::size_t half = chains / 2; half > 0; half /= 2) {
        for (std::size_t j = 0; j < half; ++j)
          parts[i][j] = Join::join(parts[i][j], parts[i][j + half]);
      }
      totals[i] = parts[i][0];
    }
  }
#endif
};

/// An array is passed as the address of its first entry.
template <class Given>
auto argument(Given& given) {
  if constexpr (std::is_same_v<std::remove_const_t<Given>, Points>) {
    return given.coordinates.data();
  } else if constexpr (requires {
                         { given.data() } -> std::convertible_to<const double*>;
                       }) {
    return given.data();
  } else {
    return given;
  }
}

}  // namespace passes

inline passes::Range entries_of(const DeviceArray& array) { return {array.device(), array.size()}; }
inline passes::Range entries_of(const Points& points) { return entries_of(points.coordinates); }
inline passes::Range points_of(const Points& points) { return {points.device(), points.size()}; }
inline passes::Range axes_of(const Points& points) {
  return {points.device(), points.size(), points.dimension()};
}
/// Of a set's first `most` points, those among these, which come after so many `skipped` ones.
inline passes::Range first_points(const Points& points, std::size_t skipped, std::size_t most) {
  return {points.device(), std::min(most - std::min(skipped, most), points.size()),
          points.dimension(), points.size()};
}
/// For a function that adds something up over each point's axes.
inline passes::Range axes_in_turn(const Points& points) {
  return {points.device(), points.size(), points.dimension(), points.size(), true};
}

/// Applies the function, which must not write what it reads for another point. Returns its totals
/// for each axis in turn, if it has results.
template <auto function, class... Arguments>
auto for_all(passes::Range range, Arguments&&... arguments) {
  using Pass = passes::Pass<function>;
  if constexpr (std::is_void_v<typename Pass::Result>) {
    Pass::anywhere(range, nullptr, passes::argument(arguments)...);
  } else {
    std::vector<double> totals(range.axes * passes::Joining<typename Pass::Result>::count);
    Pass::anywhere(range, totals.data(), passes::argument(arguments)...);
    return totals;
  }
}

/// The same for a function that only the card uses, since the CPU has a quicker way. It has one
/// result or none.
template <auto function, class... Arguments>
double for_all_on_card(passes::Range range, Arguments&&... arguments) {
  double total = 0;
  passes::Pass<function>::on_card(range, &total, passes::argument(arguments)...);
  return total;
}

}  // namespace mirrorflow
