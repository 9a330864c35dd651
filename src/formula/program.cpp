#include "formula/program.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "core/array_sums.hpp"
#include "formula/program_passes.hpp"
#include "formula/wide.hpp"

namespace mirrorflow::formula {
namespace {

constexpr int time_place = 2;
constexpr std::size_t block = 64;

template <Op op>
void apply_to_block(std::size_t count, const double* a, const double* b, const double* c,
                    double* __restrict result) {
  for (std::size_t k = 0; k < count; ++k) result[k] = apply(op, a[k], b[k], c[k]);
}

constexpr auto loops = []<std::size_t... op>(std::index_sequence<op...>) {
  return std::array{&apply_to_block<static_cast<Op>(op)>...};
}
(std::make_index_sequence<static_cast<std::size_t>(Op::lower_power) + 1>());

/// A condition's node, and whether it holds.
using Branch = std::pair<int, bool>;
constexpr Branch always{Graph::one, true};

/// For each node that the outputs need, the branch of a ?: in which all its uses lie.
std::vector<std::optional<Branch>> branches_of(const Graph& graph,
                                               const std::vector<int>& outputs) {
  std::vector<std::optional<Branch>> branches(graph.size());
  for (const int output : outputs) branches[output] = always;
  for (int n = graph.size(); n-- > 0;) {
    const std::optional<Branch> own = branches[n];
    const std::array<int, 3>& operands = graph[n].operands;
    for (int k = 0; k < 3 && own; ++k) {
      Branch use = graph[n].op == Op::choose && k > 0 ? Branch(operands[0], k == 1) : *own;
      if (use.first >= operands[k]) use = always;  // the condition is not known so early
      branches[operands[k]] = branches[operands[k]].value_or(use) == use ? use : always;
    }
  }
  return branches;
}

}  // namespace

template <class Real>
Program<Real>::Program(const Graph& graph, const std::vector<int>& outputs) {
  const std::vector<std::optional<Branch>> branches = branches_of(graph, outputs);
  std::vector<int> places{Graph::zero, Graph::one};
  places.resize(graph.size(), time_place);
  for (int n = Graph::one + 1; n < graph.size(); ++n) {
    const Node& node = graph[n];
    const std::optional<Branch> branch = branches[n];
    if (!branch || node.op == Op::time) continue;
    const int a = places[node.operands[0]];
    int b = places[node.operands[1]];
    const int c = places[node.operands[2]];
    Op op = node.op;
    // A quotient by a power of 2 has the bits of a product, which is several times quicker.
    if (int power = 0; op == Op::divide && graph[node.operands[1]].op == Op::number &&
                       std::frexp(values_[b], &power) == 0.5 && std::abs(power) < 1000) {
      op = Op::multiply;
      values_.push_back(1 / values_[std::exchange(b, static_cast<int>(values_.size()))]);
    }
    places[n] = static_cast<int>(values_.size());
    // For a constant this is its value for good.
    values_.push_back(node.op == Op::number ? node.number
                                            : apply(op, values_[a], values_[b], values_[c]));
    if (node.op == Op::variable) {
      inputs_.emplace_back(places[n], static_cast<int>(node.number));
    } else if (node.in_space || node.in_time) {
      steps_.push_back(
          {op, places[n], a, b, c, places[branch->first], branch->second, node.in_space});
      if (node.op == Op::exp || node.op == Op::sinh || node.op == Op::cosh || node.op == Op::power)
        exponentials_.push_back(places[n]);
    }
  }
  for (const int output : outputs) outputs_.push_back(places[output]);
}

template <class Real>
void Program<Real>::run(const Real* point, Real time) const {
  Real* values = values_.data();
  values[time_place] = time;
  for (const auto& [place, index] : inputs_) values[place] = point[index];
  for (const Step& step : steps_) {
    if (step.condition != Graph::one && (values[step.condition] != 0) != step.expected) continue;
    values[step.result] = apply(step.op, values[step.a], values[step.b], values[step.c]);
  }
  if (exponentials_.empty()) return;
  const auto finite = [&](int place) { return std::isfinite(values[place]); };
  const auto normal = [&](int place) { return std::isnormal(values[place]); };
  if (!std::ranges::all_of(outputs_, finite) && !std::ranges::all_of(exponentials_, normal))
    repeat_widely();
}

template <class Real>
void Program<Real>::repeat_widely() const {
  std::vector<Wide> wide(values_.begin(), values_.end());
  for (const Step& step : steps_) {
    if ((wide[step.condition].fraction != 0) != step.expected) continue;
    wide[step.result] = apply_widely(step.op, wide[step.a], wide[step.b], wide[step.c]);
  }
  for (const int place : outputs_) {
    if (!std::isfinite(values_[place])) values_[place] = static_cast<Real>(wide[place].rounded());
  }
}

template <>
void Program<double>::run(const Points& points, double time, const Take& take) const {
  const auto at = [&](std::size_t place) { return &blocks_[place * block]; };
  const std::size_t size = points.size();
  if (blocks_.empty()) {
    for (const double value : values_) blocks_.insert(blocks_.end(), block, value);
  }
  std::fill_n(at(time_place), block, time);
  for (const Step& step : steps_) {
    if (step.in_space) continue;
    std::fill_n(at(step.result), block, apply(step.op, *at(step.a), *at(step.b), *at(step.c)));
  }
  for (std::size_t first = 0; first < size; first += block) {
    const std::size_t count = std::min(block, size - first);
    for (const auto& [place, index] : inputs_)
      std::copy_n(&points.coordinates[index * size + first], count, at(place));
    for (const Step& step : steps_) {
      if (!step.in_space) continue;
      loops[static_cast<int>(step.op)](count, at(step.a), at(step.b), at(step.c), at(step.result));
    }
    for (std::size_t o = 0; o < outputs_.size() && !exponentials_.empty(); ++o) {
      for (std::size_t k = 0; k < count; ++k) {
        if (std::isfinite(at(outputs_[o])[k])) continue;
        std::vector<double> point(points.dimension());
        points.load(first + k, point);
        run(point.data(), time);
        for (const int place : outputs_) at(place)[k] = values_[place];
      }
    }
    for (std::size_t k = 0; k < outputs_.size(); ++k) take(k, first, {at(outputs_[k]), count});
  }
}

template <>
bool Program<double>::run_on_card(const Points& points, double time, double weight, double* results,
                                  Write write) const {
  if (points.device() != Device::cuda) return false;
  const int places = static_cast<int>(values_.size());
  const int outputs = static_cast<int>(outputs_.size());
  if (card_steps_.empty()) {
    std::vector<Step> steps;
    const auto add = [&](Op op, int to, int from) {
      steps.push_back({op, to, from, 0, 0, 0, true, true});
    };
    for (const auto& [place, index] : inputs_) add(Op::variable, place, index);
    steps.insert(steps.end(), steps_.begin(), steps_.end());
    for (int k = 0; k < outputs; ++k) add(Op::number, places + k, outputs_[k]);  // which copies
    std::vector<double> bits(steps.size() * sizeof(Step) / sizeof(double) + 1);
    std::memcpy(bits.data(), steps.data(), steps.size() * sizeof(Step));
    card_steps_ = {bits, Device::cuda};
  }
  values_[time_place] = time;
  Points all(DeviceArray::blank((places + outputs) * points.size(), Device::cuda),
             places + outputs);
  for_all_on_card<passes::run_steps>(points_of(points),
                                     reinterpret_cast<const Step*>(card_steps_.data()),
                                     inputs_.size() + steps_.size() + outputs,
                                     DeviceArray(values_, Device::cuda), places, points, all);
  const DeviceArray found = std::move(all.axes(places, outputs).coordinates);
  if (!all_finite(found)) return false;
  const std::array<ScaledArray, 2> terms{{{weight, found.data()}, {1, results}}};
  combine_arrays(std::span(terms).first(write == Write::add ? 2 : 1), {results, found.size()},
                 Device::cuda);
  return true;
}

template class Program<double>;
template Program<long double>::Program(const Graph&, const std::vector<int>&);
template void Program<long double>::run(const long double*, long double) const;

}  // namespace mirrorflow::formula
