#include "formula/range.hpp"

#include <algorithm>
#include <numbers>

namespace mirrorflow::formula {
namespace {

/// Calls `visit` with the range's ends, and with the places within it where an operation may turn,
/// jump or end. Between those, all but the periodic functions are monotone in each operand.
void for_each_corner(Range x, const auto& visit) {
  visit(x.lower);
  if (!(x.lower < x.upper)) return;
  visit(x.upper);
  for (const double place : {-1.0, -0.0, 0.0, 1.0}) {
    if (std::signbit(place) ? x.lower < place && place <= x.upper
                            : x.lower <= place && place < x.upper)
      visit(place);
  }
}

Range range_of(Op op, Range a, Range b, Range c) {
  using std::numbers::pi;
  Range found{NAN, NAN};
  const auto include = [&](double value) {
    if (value < found.lower || std::isnan(found.lower)) found.lower = value;
    if (value > found.upper || std::isnan(found.upper)) found.upper = value;
  };
  // Whether a holds phase + kπ, for a whole k that is a multiple of `every`.
  const auto passes = [&](double phase, int every) {
    return std::ceil((a.lower - phase) / (every * pi)) <= (a.upper - phase) / (every * pi);
  };
  if (op == Op::choose) {
    if (a.lower == a.upper) return a.lower != 0 ? b : c;
    return {std::fmin(b.lower, c.lower), std::fmax(b.upper, c.upper)};
  }
  if (op == Op::tan && passes(pi / 2, 1)) return {-HUGE_VAL, HUGE_VAL};
  if (op == Op::sin || op == Op::cos) {
    const double crest = op == Op::sin ? pi / 2 : 0;
    if (passes(crest, 2)) include(1);
    if (passes(crest + pi, 2)) include(-1);
  }
  if ((op == Op::equal || op == Op::unequal) && a.lower <= b.upper && b.lower <= a.upper)
    include(op == Op::equal ? 1 : 0);
  for_each_corner(a, [&](double x) {
    for_each_corner(b, [&](double y) {
      const double value = apply(op, x, y, 0.0);
      // What rounding leaves of a difference that cancels would look like many small pulses.
      const bool noise =
          (op == Op::add || op == Op::subtract) && std::abs(value) < 1e-14 * std::abs(x);
      include(noise ? 0 : value);
    });
  });
  return found;
}

std::vector<Range> all_ranges(const Graph& graph, int last, const auto& coordinate, Range time) {
  std::vector<Range> ranges(last + 1);
  for (int n = 0; n <= last; ++n) {
    const Node& node = graph[n];
    const auto [a, b, c] = node.operands;
    ranges[n] = node.op == Op::number     ? Range{node.number, node.number}
                : node.op == Op::variable ? coordinate(static_cast<std::size_t>(node.number))
                : node.op == Op::time     ? time
                                          : range_of(node.op, ranges[a], ranges[b], ranges[c]);
  }
  return ranges;
}

}  // namespace

std::vector<Range> ranges_of(const Graph& graph, int last, Range space, Range time) {
  return all_ranges(
      graph, last, [&](std::size_t) { return space; }, time);
}

Range range_over(const Graph& graph, int node, std::span<const Range> box) {
  return all_ranges(graph, node, [&](std::size_t d) { return box[d]; }, {}).back();
}

}  // namespace mirrorflow::formula
