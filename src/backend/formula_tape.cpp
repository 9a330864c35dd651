#include "core/simd.hpp"

#include "backend/formula_tape.hpp"

#include <utility>

#include "model/vector_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/formula_tape.cpp"
#include <hwy/foreach_target.h>

#include "model/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

using formula::Op;
using lanes::all;
using lanes::tag;
namespace hn = hwy::HWY_NAMESPACE;

template <Op op>
void loop(const double* a, const double* b, const double* c, double* HWY_RESTRICT result) {
  constexpr std::size_t count = FormulaTape::block;
  if constexpr (op == Op::variable) {
    const lanes::Pack value = all(*a);
    for (std::size_t k = 0; k < count; k += hn::MaxLanes(tag)) hn::Store(value, tag, result + k);
  } else if constexpr (op == Op::times) {
    for (std::size_t k = 0; k < count; ++k) result[k] = a[k] * b[k];
  } else if constexpr (op == Op::exp) {
    exp_many(count, a, result);
  } else if constexpr (op == Op::log) {
    log_many(count, a, result);
  } else if constexpr (op == Op::tanh || op == Op::sin || op == Op::cos) {
    for (std::size_t k = 0; k < count; k += hn::MaxLanes(tag)) {
      const lanes::Pack x = hn::Load(tag, a + k);
      const lanes::Pack y = op == Op::tanh  ? hn::Tanh(tag, x)
                            : op == Op::sin ? hn::Sin(tag, x)
                                            : hn::Cos(tag, x);
      hn::Store(
          hn::IfThenElse(hn::Abs(x) < all(op == Op::tanh ? HUGE_VAL : 39000), y, hn::NaN(tag)), tag,
          result + k);
    }
  } else {
    for (std::size_t k = 0; k < count; ++k) result[k] = formula::apply(op, a[k], b[k], c[k]);
  }
}

template <std::size_t... ops>
FormulaTape::Loop loop_among(Op op, std::index_sequence<ops...> /*all*/) {
  return std::array{&loop<static_cast<Op>(ops)>...}[static_cast<std::size_t>(op)];
}

FormulaTape::Loop loop_of(Op op) {
  return loop_among(op, std::make_index_sequence<static_cast<std::size_t>(Op::lower_power) + 1>());
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(loop_of);

FormulaTape::FormulaTape(const formula::Graph& graph, std::vector<int> outputs, int parameters)
    : outputs_(std::move(outputs)) {
  std::vector<bool> needed(graph.size());
  for (const int output : outputs_) needed[output] = true;
  for (int n = graph.size() - 1; n >= 0; --n) {
    for (const int operand : graph[n].operands) needed[operand] = needed[operand] || needed[n];
  }
  values_ = DeviceArray(std::ranges::count(needed, true) * block);
  std::vector<int> places(graph.size());
  std::vector<bool> by_row(graph.size());
  const auto at = [&](int n) { return values_.data() + places[n] * block; };
  for (int n = 0, place = 0; n < graph.size(); ++n) {
    if (!needed[n]) continue;
    places[n] = place++;
    const formula::Node& node = graph[n];
    const auto [a, b, c] = node.operands;
    if (node.op == formula::Op::number || node.op == formula::Op::time) {
      std::fill_n(at(n), block, node.number);
      continue;
    }
    const bool variable = node.op == formula::Op::variable;
    by_row[n] = variable ? node.number >= parameters : by_row[a] || by_row[b] || by_row[c];
    (by_row[n] ? of_rows_ : of_points_)
        .push_back({HWY_DYNAMIC_DISPATCH(loop_of)(node.op),
                    variable ? static_cast<int>(node.number) - (by_row[n] ? parameters : 0) : -1,
                    at(n),
                    {at(a), at(b), at(c)}});
  }
  for (int& output : outputs_) output = places[output];
}

void FormulaTape::set_points(const double* first, std::size_t stride, std::size_t count) {
  for (const auto& [loop, variable, result, operands] : of_points_) {
    if (variable < 0) {
      loop(operands[0], operands[1], operands[2], result);
    } else {
      const double* axis = first + variable * stride;
      std::fill(std::copy_n(axis, count, result), result + block, axis[count - 1]);
    }
  }
}

void FormulaTape::set_row(std::span<const double> variables) {
  for (const auto& [loop, variable, result, operands] : of_rows_) {
    loop(variable < 0 ? operands[0] : &variables[variable], operands[1], operands[2], result);
  }
}

}  // namespace mirrorflow
#endif
