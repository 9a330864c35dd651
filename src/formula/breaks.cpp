// Ranges of the tree's nodes rule out the times at which nothing happens, and bisection looks at
// the rest. Only a value at some time makes a break, so a range that is too wide costs just the
// search. Each node is judged on its own scale, so a pulse is found whatever it is added to.
#include "formula/breaks.hpp"

#include <algorithm>
#include <queue>

#include "formula/parser.hpp"
#include "formula/range.hpp"

namespace mirrorflow {
namespace {

using namespace formula;

/// A search halves its interval some 60 times, and has a few candidates at each length.
constexpr int most_bisections = 400;
/// The share of its own size by which a node must pass its values at both ends, to be a pulse.
constexpr double least_pulse = 0.1;
/// The share of its size by which a straight node may leave its chord.
constexpr double most_bend = 1e-3;
/// And a resolved one, which then has some ten samples in a period or across a pulse.
constexpr double most_resolved_bend = 0.05;

bool can_halve(double a, double b) {
  const double middle = (a + b) / 2;
  return middle != a && middle != b && middle > 1e-30;  // or else t > 0 would jump at 5e-324
}

double size_of(Range x) { return std::max(std::abs(x.lower), std::abs(x.upper)); }

/// A formula as a function of its own t alone, with its coordinates in a fixed range.
class Search {
 public:
  Search(const Tree& tree, Range space) : graph_(tree.graph), root_(tree.root), space_(space) {}

  Break next_break(double from, double to) const {
    Break found{to};
    std::vector<Range> whole = over(root_, from, to);
    const std::vector<Range> start = over(root_, from, from);
    std::vector<Range> end = over(root_, to, to);
    // An earlier end can show a new pulse in any node, so each one begins the search again.
    for (std::vector<int> nodes = varying(whole); !nodes.empty();) {
      const int n = nodes.back();
      nodes.pop_back();
      const Break next = break_of(n, from, found.time, whole, start[n], end[n]);
      if (next.time == found.time && (found.jump || !next.jump)) continue;
      found = next;
      const double last = found.jump ? std::nextafter(found.time, from) : found.time;
      whole = over(root_, from, last);
      end = over(root_, last, last);
      nodes = varying(whole);
    }
    return found;
  }

  /// Between two breaks. Nodes that are tiny beside their range in `whole` do not count.
  bool straight(double from, double to, const std::vector<Range>& whole) const {
    const double middle = (from + to) / 2;
    const std::array at{over(root_, from, from), over(root_, middle, middle), over(root_, to, to)};
    return std::ranges::none_of(varying(whole), [&](int n) {
      const double size = std::max(size_of(at[0][n]), size_of(at[2][n]));
      const double bend = size_of({(at[0][n].lower + at[2][n].lower) / 2 - at[1][n].lower,
                                   (at[0][n].upper + at[2][n].upper) / 2 - at[1][n].upper});
      return bend > most_bend * size && size > 1e-12 * size_of(whole[n]);
    });
  }

  /// Whether each node is near its chord at a time between the ends. Sums and products are as
  /// smooth as their operands, and are left out since they may touch zero.
  bool near_chord(double from, double time, double to) const {
    const std::array at{over(root_, from, from), over(root_, time, time), over(root_, to, to)};
    const double share = (time - from) / (to - from);
    return std::ranges::none_of(varying(over(from, to)), [&](int n) {
      constexpr std::array polynomial{Op::add, Op::subtract, Op::multiply, Op::negate, Op::square};
      const double size = std::max({size_of(at[0][n]), size_of(at[1][n]), size_of(at[2][n])});
      const double bend =
          size_of({std::lerp(at[0][n].lower, at[2][n].lower, share) - at[1][n].lower,
                   std::lerp(at[0][n].upper, at[2][n].upper, share) - at[1][n].upper});
      return bend > most_resolved_bend * size && std::ranges::count(polynomial, graph_[n].op) == 0;
    });
  }

  std::vector<Range> over(double from, double to) const { return over(root_, from, to); }

 private:
  std::vector<Range> over(int last, double from, double to) const {
    return ranges_of(graph_, last, space_, {std::min(from, to), std::max(from, to)});
  }

  /// The nodes whose change in time reaches the formula's value, from the root down.
  std::vector<int> varying(const std::vector<Range>& ranges) const {
    std::vector<int> nodes;
    std::vector<bool> reaches(root_ + 1);
    reaches[root_] = true;
    for (int n = root_; n >= 0; --n) {
      const bool flat =
          ranges[n].upper - ranges[n].lower < 1e-15 * size_of(ranges[n]) || size_of(ranges[n]) == 0;
      if (!reaches[n] || !graph_[n].in_time || flat) continue;
      nodes.push_back(n);
      const auto [a, b, c] = graph_[n].operands;
      const bool chooses = graph_[n].op == Op::choose;
      reaches[a] = true;
      reaches[b] = reaches[b] || !chooses || ranges[a].upper != 0;
      reaches[c] = reaches[c] || ranges[a].lower == 0;
    }
    return nodes;
  }

  Break break_of(int n, double from, double to, const std::vector<Range>& whole, Range start,
                 Range end) const {
    const Node& node = graph_[n];
    if (node.jumps() && !node.in_space) return first_jump(n, from, to, start.lower);
    // A whole swing between the two ends would pass neither of them.
    if (node.op == Op::sin || node.op == Op::cos || node.op == Op::tan) {
      const Range angle = whole[node.operands[0]];
      const Range first = over(n, from, from)[node.operands[0]];
      const double turned = (angle.upper - first.upper) + (first.lower - angle.lower);
      const double sooner = from + (to - from) * 2 / turned;
      if (turned > 3 && std::isfinite(turned) && sooner != from) return {sooner};
    }
    for (const double side : {1, -1}) {
      const double ends = std::fmax(top(start, side), top(end, side));
      const double least = ends + least_pulse * std::abs(ends);
      if (!(top(whole[n], side) > least)) continue;
      if (const double time = peak(n, side, from, to, least); time != to) return {time};
    }
    return {to};
  }

  static double top(Range x, double side) { return side > 0 ? x.upper : -x.lower; }

  Break first_jump(int n, double from, double to, double value) const {
    std::vector<double> ends{to};
    for (int k = 0; k < most_bisections && !ends.empty(); ++k) {
      const Range range = over(n, from, ends.back())[n];
      const bool differs = range.lower < value || range.upper > value;
      if (differs && can_halve(from, ends.back())) {
        ends.push_back((from + ends.back()) / 2);
        continue;
      }
      from = ends.back();
      ends.pop_back();
      if (differs && over(n, from, from)[n].lower != value) return {from, true};
    }
    return {to};
  }

  /// Branch and bound for the time of the node's highest value on that side, if it exceeds `least`.
  double peak(int n, double side, double from, double to, double least) const {
    double time = to;
    std::priority_queue<std::array<double, 3>> open;  // a bound, and the interval that has it
    open.push({HUGE_VAL, from, to});
    for (int k = 0; k < most_bisections && !open.empty() && open.top()[0] > least; ++k) {
      const auto [bound, a, b] = open.top();
      open.pop();
      if (!can_halve(a, b)) continue;
      const double middle = (a + b) / 2;
      if (const double value = top(over(n, middle, middle)[n], side); value > least) {
        least = value + least_pulse / 4 * std::abs(value);
        time = middle;
      }
      for (const double end : {a, b}) {
        if (const double most = top(over(n, middle, end)[n], side); most > least)
          open.push({most, middle, end});
      }
    }
    return time;
  }

  const Graph& graph_;
  int root_;
  Range space_;
};

/// All of space shows a pulse wherever it acts. One point shows a feature that rushes past.
std::vector<Search> searches_of(const Formula& formula) {
  const Tree& tree = formula.tree();
  std::vector<Search> searches{{tree, {-HUGE_VAL, HUGE_VAL}}};
  if (tree.graph[tree.root].in_space) searches.push_back({tree, {0.618, 0.618}});
  return searches;
}

Break next_own_break(const Formula& formula, double from, double to) {
  Break found{to};
  for (const Search& search : searches_of(formula)) {
    const Break next = search.next_break(from, found.time);
    if (next.jump || next.time != found.time) found = next;
  }
  return found;
}

}  // namespace

Break next_break(std::span<const Formula> formulas, double from, double to) {
  Break found{to};
  for (const Formula& formula : formulas) {
    const Clock* clock = formula.clock();
    const double end = clock != nullptr ? clock->to_own(found.time) : found.time;
    // Breaks at which the clock stands still are passed over.
    for (Break own{clock != nullptr ? clock->to_own(from) : from}; own.time != end;) {
      own = next_own_break(formula, own.time, end);
      if (own.time == end && !own.jump) break;
      const double time = clock != nullptr ? clock->from_own(own.time) : own.time;
      if (to > from ? time <= from : time >= from) continue;
      found = {to > from ? std::min(time, found.time) : std::max(time, found.time), own.jump};
      break;
    }
  }
  return found;
}

bool is_resolved(std::span<const Formula> formulas, double from, double to) {
  const auto near_chord = [&](double time) {
    return std::ranges::all_of(formulas, [&](const Formula& formula) {
      return std::ranges::all_of(searches_of(formula), [&](const Search& search) {
        return search.near_chord(from, time, to);
      });
    });
  };
  if (!near_chord((from + to) / 2)) return false;
  for (Break next = next_break(formulas, from, to); next.time < to;
       next = next_break(formulas, next.time, to)) {
    if (next.jump || !near_chord(next.time)) return false;
  }
  return true;
}

std::vector<double> straight_pieces(std::span<const Formula> formulas, double from, double to) {
  std::vector<double> times{from};
  while (from < to) {
    const Break next = next_break(formulas, from, to);
    const double last = next.jump ? std::nextafter(next.time, from) : next.time;
    for (const Formula& formula : formulas) {
      for (const Search& search : searches_of(formula)) {
        const std::vector<Range> whole = search.over(from, last);
        const std::size_t most = times.size() + 4096;  // sin(1/t) would have no end
        double start = from;
        for (std::vector ends{last}; !ends.empty();) {
          const double shortest = times.size() < most ? 1e-13 * last : (last - from) / 4096;
          if (ends.back() - start > shortest && can_halve(start, ends.back()) &&
              !search.straight(start, ends.back(), whole)) {
            ends.push_back((start + ends.back()) / 2);
          } else {
            start = times.emplace_back(ends.back());
            ends.pop_back();
          }
        }
      }
    }
    from = times.emplace_back(next.time);
  }
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

}  // namespace mirrorflow
