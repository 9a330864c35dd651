// The card's loops for the passes of core/passes.hpp.
#pragma once

#include "core/cuda/runtime.cuh"
#include "core/passes.hpp"

namespace mirrorflow::cuda {

/// Waits for the totals of what body(at) returns along each axis.
template <class Result, class Body>
void join_axes(passes::Range range, const Body& body, double* totals) {
  using Join = passes::Joining<Result>;
  using Joined = Totals<Join::largest ? 0 : Join::count, Join::largest ? 1 : 0>;
  const auto add = [=] __device__(int d, std::size_t k, Joined& mine) {
    const Result found = body(range.at(k, d));
    for (int i = 0; i < Join::count; ++i) mine.values[i] = Join::join(mine.values[i], found[i]);
  };
  for (const Joined& axis : reduce<Joined>(range.axes, range.count, add))
    totals = std::copy_n(axis.values, Join::count, totals);
}

/// Calls body(at) throughout the range, and does not wait. Axes that need not come in turn have
/// threads of their own.
template <class Body>
void for_range(passes::Range range, const Body& body) {
  const int apart = range.in_turn ? 1 : range.axes;
  for_each(apart * range.count, [=] __device__(std::size_t place) {
    for (auto d = static_cast<int>(place / range.count); d < range.axes; d += apart)
      body(range.at(place % range.count, d));
  });
}

/// A function with all its arguments but the first.
template <auto function, class... Parameters>
struct Bound {
  template <class... Earlier>
  __device__ auto operator()(const Earlier&... earlier) const {
    return function(earlier...);
  }
};
template <auto function, class First, class... Rest>
struct Bound<function, First, Rest...> {
  Bound(First given, Rest... others) : first(given), rest(others...) {}
  template <class... Earlier>
  __device__ auto operator()(const Earlier&... earlier) const {
    return rest(earlier..., first);
  }

  First first;
  Bound<function, Rest...> rest;
};

template <auto function, class... Parameters>
void card_loop(passes::Range range, double* totals, Parameters... arguments) {
  using Result = typename passes::Pass<function>::Result;
  const Bound<function, Parameters...> body(arguments...);
  if constexpr (std::is_void_v<Result>) {
    for_range(range, body);
    wait();
  } else {
    join_axes<Result>(range, body, totals);
  }
}

/// An object of this type gives the card those passes.
template <auto... functions>
struct CardPasses {
  CardPasses() { ((passes::Pass<functions>::card_loop = card_loop<functions>), ...); }
};

}  // namespace mirrorflow::cuda
