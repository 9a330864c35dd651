#pragma once

#include <functional>
#include <vector>

#include "core/dense.hpp"
#include "core/point.hpp"
#include "formula/graph.hpp"

namespace mirrorflow::formula {

struct Step {
  Op op;
  int result, a, b, c;  ///< places among the values
  int condition;        ///< the step is needed only if this value is `expected`
  bool expected;
  bool in_space;
};

/// The operations that some nodes of a graph need, as a list, for `double` or `long double`. It
/// keeps its intermediate values, so one thread at a time may run it.
template <class Real>
class Program {
 public:
  Program(const Graph& graph, const std::vector<int>& outputs);

  /// At one point. Of a ?: only the branch that is taken is computed.
  void run(const Real* point, Real time) const;
  Real output(std::size_t k) const { return values_[outputs_[k]]; }

  /// At many points, with the same bits. `take` gets each output of each block of points, in order.
  using Take = std::function<void(std::size_t output, std::size_t first, std::span<const Real>)>;
  void run(const Points& points, Real time, const Take& take) const;

  /// Writes `weight` times the outputs, one after the other, on the points' card. False, with
  /// nothing written, if they are on the CPU or an output is not finite: only `run` mends those.
  bool run_on_card(const Points& points, Real time, double weight, double* results,
                   Write write) const;

 private:
  /// After a run at one point: mends the outputs that an overflow on the way has spoilt.
  void repeat_widely() const;

  std::vector<int> exponentials_;            // the places of the values that may overflow or vanish
  std::vector<std::pair<int, int>> inputs_;  // the place and the index of each variable
  std::vector<Step> steps_;
  std::vector<int> outputs_;
  mutable std::vector<Real> values_{0, 1, 0};  // zero, one, the time, and then the other nodes
  mutable DeviceArray card_steps_;
  mutable std::vector<Real> blocks_;  // the same for a block of points
};

// Only `double` has these two.
template <>
void Program<double>::run(const Points& points, double time, const Take& take) const;
template <>
bool Program<double>::run_on_card(const Points& points, double time, double weight, double* results,
                                  Write write) const;

}  // namespace mirrorflow::formula
