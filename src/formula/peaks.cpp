// Branch and bound on the formula's ranges (Moore, Kearfott and Cloud 2009, chapter 11) finds the
// highest point. A box around its peak is then left out, and the search is repeated. Ranges are too
// wide where coordinates are multiplied with each other, so a local search finds the first peak.
#include "formula/peaks.hpp"

#include <algorithm>
#include <limits>
#include <numbers>
#include <queue>
#include <utility>

#include "formula/parser.hpp"
#include "formula/program.hpp"
#include "formula/range.hpp"

namespace mirrorflow {
namespace {

using namespace formula;
using Box = std::vector<Range>;

constexpr int most_searches = 16;
/// The ranges and values of nodes that the search of one formula may compute.
constexpr double most_work = 2e7;

void add_terms(const Graph& graph, int root, std::vector<std::pair<int, double>>& terms) {
  const auto constant = [&](int n) { return Program<double>(graph, {n}).output(0); };
  for (std::vector open{std::pair{root, 1.0}}; !open.empty();) {
    const auto [n, factor] = open.back();
    open.pop_back();
    const Op op = graph[n].op;
    const auto [a, b, c] = graph[n].operands;
    if (op == Op::add || op == Op::max) {
      open.insert(open.end(), {{b, factor}, {a, factor}});
    } else if (op == Op::multiply && !graph[a].in_space) {
      open.emplace_back(b, factor * constant(a));
    } else if ((op == Op::multiply || op == Op::divide) && !graph[b].in_space) {
      open.emplace_back(a, op == Op::multiply ? factor * constant(b) : factor / constant(b));
    } else if (graph[n].in_space && factor > 0) {
      terms.emplace_back(n, factor);
    }
  }
}

/// The parts of the boxes that lie outside the hole.
std::vector<Box> without(std::vector<Box> boxes, const Region& hole) {
  std::vector<Box> parts;
  for (Box& box : boxes) {
    bool meets = true;
    for (std::size_t d = 0; d < box.size(); ++d)
      meets = meets && box[d].lower < hole.upper[d] && hole.lower[d] < box[d].upper;
    if (!meets) parts.push_back(box);
    for (std::size_t d = 0; d < box.size() && meets; ++d) {
      if (box[d].lower < hole.lower[d]) parts.emplace_back(box)[d].upper = hole.lower[d];
      if (box[d].upper > hole.upper[d]) parts.emplace_back(box)[d].lower = hole.upper[d];
      box[d] = {std::max(box[d].lower, hole.lower[d]), std::min(box[d].upper, hole.upper[d])};
    }
  }
  return parts;
}

class TermSearch {
 public:
  TermSearch(const Graph& graph, int term, const Region& box, double work)
      : graph_(graph), term_(term), program_(graph, {term}), box_(box), work_(work) {}

  std::vector<Peak> peaks() {
    Box whole;
    for (std::size_t d = 0; d < box_.lower.size(); ++d)
      whole.push_back({box_.lower[d], box_.upper[d]});
    const std::vector<double> first = ascend();
    if (value(first) > 0) examine(first);
    // A higher peak may be so narrow that it lies within the first one.
    if (const std::vector<double> top = highest({whole}, 1.2 * value(first)); !top.empty())
      examine(top);
    // Ranges are far tighter along a line than over a box.
    std::vector<Box> lines(whole.size());
    for (std::size_t d = 0; d < whole.size(); ++d) {
      for (const double x : first) lines[d].push_back({x, x});
      lines[d][d] = whole[d];
    }
    search(std::move(lines));
    search({whole});
    return found_;
  }

 private:
  void search(std::vector<Box> left) {
    for (const Region& hole : holes_) left = without(std::move(left), hole);
    for (int k = 0; k < most_searches; ++k) {
      const std::vector<double> top = highest(left, least_);
      if (top.empty()) return;
      examine(top);
      left = without(std::move(left), holes_.back());
    }
  }

  /// Finds the peak to which the point belongs, and leaves both out of later searches.
  void examine(const std::vector<double>& top) {
    least_ = std::max(least_, 1e-13 * value(top));
    Peak peak{top, std::vector<double>(top.size())};
    const bool settled = climb(peak);
    const auto is_same = [&](const Peak& known) { return widths_to(known, peak.at) < 1; };
    if (settled && std::ranges::none_of(found_, is_same)) found_.push_back(peak);
    holes_.push_back(peak.within(std::max(Peak::reach, 2 * widths_to(peak, top))));
  }

  /// A compass search on the term's logarithm, which has a slope where the term itself underflows.
  std::vector<double> ascend() {
    Graph graph = graph_;
    const int top =
        graph[term_].op == Op::exp ? graph[term_].operands[0] : graph.add(Op::log, term_);
    const Program<double> logarithm(graph, {top});
    std::vector<double> point(box_.lower.size());
    for (std::size_t d = 0; d < point.size(); ++d)
      point[d] = std::lerp(box_.lower[d], box_.upper[d], 0.50001);
    double best = -HUGE_VAL;
    const auto try_move = [&](std::size_t d, double step) {
      const double from = std::exchange(point[d], point[d] + step);
      work_ -= term_ / 8.0;
      logarithm.run(point.data(), 0);
      const double here = logarithm.output(0);
      const bool inside = box_.lower[d] < point[d] && point[d] < box_.upper[d];
      if (inside && here > best && here < std::log(std::numeric_limits<double>::max())) {
        best = here;
      } else {
        point[d] = from;
      }
    };
    try_move(0, 0);
    const double kept = work_ / 2;
    for (int sweep = 0; sweep < 200 && work_ > kept; ++sweep) {
      const double before = best;
      for (std::size_t d = 0; d < point.size(); ++d) {
        for (int halvings = 2; halvings < 40; ++halvings) {
          for (const double side : {-1, 1})
            try_move(d, side * std::ldexp(box_.upper[d] - box_.lower[d], -halvings));
        }
      }
      if (!(best > before + 1e-4)) break;
    }
    return point;
  }

  static double widths_to(const Peak& peak, const std::vector<double>& point) {
    double most = 0;
    for (std::size_t d = 0; d < point.size(); ++d)
      most = std::max(most, std::abs(point[d] - peak.at[d]) / peak.widths[d]);
    return most;
  }

  /// Zero where the term has none.
  double value(const std::vector<double>& point) {
    work_ -= term_ / 8.0;
    program_.run(point.data(), 0);
    return std::isfinite(program_.output(0)) ? program_.output(0) : 0;
  }

  /// A point of the boxes at which the term is nearly highest. Empty if none is above `least`.
  std::vector<double> highest(const std::vector<Box>& boxes, double least) {
    struct Candidate {
      double bound;
      std::size_t depth;
      Box box;
      bool operator<(const Candidate& other) const {
        return std::pair(bound, depth) < std::pair(other.bound, other.depth);
      }
    };
    std::priority_queue<Candidate> open;
    const auto consider = [&](Box box, std::size_t depth) {
      if ((work_ -= term_) < 0) return;
      const double bound = range_over(graph_, term_, box).upper;
      if (bound > least) open.push({bound, depth, std::move(box)});
    };
    for (const Box& box : boxes) consider(box, 0);
    const std::size_t size = box_.lower.size();
    std::vector<double> best;
    std::vector<double> point(size);
    for (std::size_t k = 0; k < 2000 + 64 * size && !open.empty(); ++k) {
      auto [bound, depth, box] = open.top();
      open.pop();
      if (bound < 1.1 * least) break;
      // Off the centre, where a symmetric formula may be singular.
      for (std::size_t d = 0; d < size; ++d) point[d] = std::lerp(box[d].lower, box[d].upper, 0.47);
      if (const double here = value(point); here > least) {
        least = here;
        best = point;
      }
      if (depth > 48 * size) continue;
      for (std::size_t skipped = 0; skipped < size; ++skipped, ++depth) {
        if (box[depth % size].lower < box[depth % size].upper) break;
      }
      const std::size_t d = depth % size;
      Box other = box;
      box[d].upper = other[d].lower = (box[d].lower + box[d].upper) / 2;
      consider(std::move(box), depth + 1);
      consider(std::move(other), depth + 1);
    }
    return best;
  }

  /// Where the term first falls to `level`, on the way along one axis to `end`.
  double crossing(std::vector<double> point, std::size_t d, double end, double level) {
    const double from = point[d];
    const auto above = [&](double fraction) {
      point[d] = std::lerp(from, end, fraction);
      return value(point) > level;
    };
    double fraction = 0x1p-48;
    while (fraction < 1 && above(2 * fraction)) fraction *= 2;
    double step = fraction;
    for (int k = 0; k < 8 && fraction < 1; ++k) {
      step /= 2;
      if (above(fraction + step)) fraction += step;
    }
    return std::lerp(from, end, fraction);
  }

  /// Moves the point midway between its two crossings, along each axis in turn. False if it does
  /// not come to rest.
  bool climb(Peak& peak) {
    std::vector<double>& at = peak.at;
    for (int sweep = 0; sweep < 24 && (sweep == 0 || work_ > 0); ++sweep) {
      bool moved = false;
      for (std::size_t d = 0; d < at.size(); ++d) {
        const double level = value(at) / std::sqrt(std::numbers::e);
        const double lower = crossing(at, d, box_.lower[d], level);
        const double upper = crossing(at, d, box_.upper[d], level);
        peak.widths[d] = (upper - lower) / 2;
        const double before = std::exchange(at[d], (lower + upper) / 2);
        if (!(value(at) > level)) at[d] = before;
        moved = moved || std::abs(at[d] - before) > 0.02 * peak.widths[d];
      }
      if (moved) continue;
      peak.log_mass = std::log(value(at));
      for (const double width : peak.widths)
        peak.log_mass += std::log(std::sqrt(2 * std::numbers::pi) * width);
      return std::isfinite(peak.log_mass);
    }
    return false;
  }

  const Graph& graph_;
  int term_;
  Program<double> program_;
  const Region& box_;
  double work_;  // that is left
  std::vector<Peak> found_;
  std::vector<Region> holes_;
  double least_ = 0;  // lower values are of no interest
};

}  // namespace

Region Peak::within(double count) const {
  Region box{at, at};
  for (std::size_t d = 0; d < at.size(); ++d) {
    box.lower[d] -= count * widths[d];
    box.upper[d] += count * widths[d];
  }
  return box;
}

std::vector<Peak> peaks_of(const Formula& formula, const Region& box) {
  const Tree& tree = formula.tree();
  std::vector<std::pair<int, double>> terms;
  add_terms(tree.graph, tree.root, terms);
  std::vector<Peak> peaks;
  for (const auto& [term, factor] : terms) {
    const double work = most_work / static_cast<double>(terms.size());
    for (Peak& peak : TermSearch(tree.graph, term, box, work).peaks()) {
      peak.log_mass += std::log(factor);
      peaks.push_back(std::move(peak));
    }
  }
  return peaks;
}

}  // namespace mirrorflow
