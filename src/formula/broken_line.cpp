#include "formula/broken_line.hpp"

#include <algorithm>
#include <cmath>

#include "formula/formula.hpp"
#include "formula/parser.hpp"

namespace mirrorflow {
namespace {

using formula::Op;

constexpr std::size_t most_kinks = 16;
constexpr std::size_t most_pieces = 256;

struct Line {
  double intercept = 0;
  double slope = 0;

  double operator()(double z) const { return intercept + slope * z; }
  Line times(double factor) const { return {intercept * factor, slope * factor}; }
  Line plus(const Line& other) const { return {intercept + other.intercept, slope + other.slope}; }
};

/// For a branch that is not straight, which does no harm where it is not taken.
constexpr Line curved{NAN, NAN};

/// What an operation makes of straight operands, near z.
Line line_of(Op op, const Line& a, const Line& b, const Line& c, double z) {
  if (op == Op::choose) return a.slope != 0 ? curved : a.intercept != 0 ? b : c;
  if (std::isnan(a.slope + b.slope)) return curved;
  const Line constant{formula::apply(op, a(z), b(z), c(z))};
  switch (op) {
    case Op::add:
      return a.plus(b);
    case Op::subtract:
      return a.plus(b.times(-1));
    case Op::negate:
      return a.times(-1);
    case Op::multiply:
      return a.slope == 0 ? b.times(a.intercept) : b.slope == 0 ? a.times(b.intercept) : curved;
    case Op::divide:
      return b.slope == 0 ? a.times(1 / b.intercept) : curved;
    case Op::abs:
      return a.times(a(z) < 0 ? -1 : 1);
    case Op::min:
      return b(z) < a(z) ? b : a;
    case Op::max:
      return a(z) < b(z) ? b : a;
    case Op::less:
    case Op::at_most:
    case Op::sign:
      return constant;
    default:
      return a.slope == 0 && b.slope == 0 ? constant : curved;
  }
}

bool switches(Op op) {
  return std::ranges::count(std::array{Op::less, Op::at_most, Op::sign, Op::abs, Op::min, Op::max},
                            op) > 0;
}

struct Piece {
  double end;
  Line line;
};

/// The piece that begins at `start`. It ends where the first of the formula's switches turns.
Piece piece_from(const formula::Tree& tree, double start) {
  Piece piece{HUGE_VAL, {}};
  std::vector<Line> lines(tree.graph.size());
  for (int index = 0; index <= tree.root; ++index) {
    const formula::Node& node = tree.graph[index];
    const Line a = lines[node.operands[0]];
    const Line b = lines[node.operands[1]];
    if (switches(node.op)) {
      const double turn = (b.intercept - a.intercept) / (a.slope - b.slope);
      if (turn > start && turn < piece.end) piece.end = turn;
    }
    const double inside = std::isinf(start)       ? std::min(piece.end, 0.0) * 2 - 1
                          : std::isinf(piece.end) ? std::abs(start) * 2 + 1
                                                  : (start + piece.end) / 2;
    lines[index] = node.op == Op::number ? Line{node.number}
                   : node.op == Op::variable
                       ? Line{0, 1}
                       : line_of(node.op, a, b, lines[node.operands[2]], inside);
  }
  piece.line = lines[tree.root];
  return piece;
}

bool meet(const Line& left, const Line& right, double z) {
  const double size =
      std::abs(left.intercept) + std::abs(left.slope * z) + std::abs(right.slope * z);
  return std::abs(left(z) - right(z)) <= 1e-13 * size;
}

}  // namespace

std::optional<BrokenLine> broken_line_of(const Formula& formula) {
  BrokenLine found;
  Piece last{-HUGE_VAL, {}};
  for (std::size_t count = 0; last.end < HUGE_VAL; ++count) {
    const Piece piece = piece_from(formula.tree(), last.end);
    if (count == most_pieces || !std::isfinite(piece.line.intercept + piece.line.slope) ||
        (count > 0 && !meet(last.line, piece.line, last.end)))
      return std::nullopt;
    if (count == 0 || piece.line.slope != last.line.slope) {
      if (count > 0) found.kinks.push_back(last.end);
      found.slopes.push_back(piece.line.slope);
    }
    if (last.end <= 0) found.at_zero = piece.line.intercept;
    last = piece;
  }
  if (found.kinks.size() > most_kinks) return std::nullopt;
  return found;
}

}  // namespace mirrorflow
