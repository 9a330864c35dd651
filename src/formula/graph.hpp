// The expression tree of a formula, in which equal subexpressions are one node.
#pragma once

#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "core/host_device.hpp"

namespace mirrorflow::formula {

// clang-format off
enum class Op : unsigned char {
  number, variable, time,
  // From `less` to `rint` they jump, and from `abs` to `max` they have kinks.
  less, at_most, equal, unequal, both, either, sign, floor, rint, abs, min, max,
  choose, add, subtract, multiply, divide, power, atan2, negate, square,
  exp, log, log2, log10, sqrt, erf,
  sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
  // Only derivatives have these: a product in which zero outweighs infinity, and a^(b − 1) from
  // c = a^b.
  times, lower_power,
};

/// What each operation means. It ignores the operands that it does not have.
template <class Real>
[[gnu::always_inline]] MIRRORFLOW_HOST_DEVICE inline Real apply(Op op, Real a, Real b, Real c) {
  switch (op) {
    case Op::less: return a < b;
    case Op::at_most: return a <= b;
    case Op::equal: return a == b;
    case Op::unequal: return a != b;
    case Op::both: return a != 0 && b != 0;
    case Op::either: return a != 0 || b != 0;
    case Op::sign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::floor: return std::floor(a);
    case Op::rint: return std::floor(a) + (a - std::floor(a) >= 0.5 ? 1 : 0);
    case Op::abs: return std::abs(a);
    case Op::min: return b < a ? b : a;
    case Op::max: return a < b ? b : a;
    case Op::choose: return a != 0 ? b : c;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::power: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::negate: return -a;
    case Op::square: return a * a;
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::log2: return std::log2(a);
    case Op::log10: return std::log10(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::erf: return std::erf(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::times: return (b == 0 ? 0 : a) * (a == 0 ? 0 : b);
    case Op::lower_power: return a == 0 ? std::pow(a, b - 1) : c / a;
    default: return a;
  }
}
// clang-format on

struct Node {
  Op op;
  std::array<int, 3> operands{};  ///< those that it does not have are `Graph::zero`
  double number = 0;              ///< a number's value, or a variable's index
  bool in_space = false;          ///< whether it depends on a variable other than t
  bool in_time = false;

  bool jumps() const { return op >= Op::less && op <= Op::rint; }
  bool has_kink() const { return op >= Op::abs && op <= Op::max; }
};

/// A node is named by its index, and comes after its operands.
class Graph {
 public:
  static constexpr int zero = 0;
  static constexpr int one = 1;

  Graph() {
    leaf(Op::number, 0);
    leaf(Op::number, 1);
  }

  int leaf(Op op, double number) {
    return find({op, {}, number, op == Op::variable, op == Op::time});
  }
  int add(Op op, int a, int b = zero, int c = zero) {
    Node node{op, {a, b, c}};
    for (const int operand : node.operands) {
      node.in_space |= nodes_[operand].in_space;
      node.in_time |= nodes_[operand].in_time;
    }
    return find(node);
  }

  const Node& operator[](int index) const { return nodes_[index]; }
  int size() const { return static_cast<int>(nodes_.size()); }

 private:
  int find(const Node& node) {
    const auto [entry, is_new] = known_.try_emplace({node.op, node.operands, node.number}, size());
    if (is_new) nodes_.push_back(node);
    return entry->second;
  }

  std::vector<Node> nodes_;
  std::map<std::tuple<Op, std::array<int, 3>, double>, int> known_;
};

}  // namespace mirrorflow::formula
