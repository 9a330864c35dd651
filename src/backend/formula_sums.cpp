#include "backend/formula_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "backend/formula_tape.hpp"
#include "core/array_sums.hpp"
#include "core/dense.hpp"
#include "formula/derivative.hpp"
#include "formula/parser.hpp"
#include "model/formula_unit.hpp"

namespace mirrorflow {
namespace {

using formula::Op;

bool finite(std::span<const double> numbers) {
  return std::isfinite(std::reduce(numbers.begin(), numbers.end()));
}

/// Copies an output's formula into a graph that the outputs share, and returns its node.
int add_output(const FormulaUnit& unit, formula::Graph& graph) {
  const formula::Tree& tree = unit.formula().tree();
  std::vector<int> copies;
  for (int n = 0; n <= tree.root; ++n) {
    const auto& [op, operands, number, in_space, in_time] = tree.graph[n];
    copies.push_back(op <= Op::time ? graph.leaf(op, number)
                                    : graph.add(op, copies[operands[0]], copies[operands[1]],
                                                copies[operands[2]]));
  }
  return unit.scale() == 1
             ? copies.back()
             : graph.add(Op::multiply, graph.leaf(Op::number, unit.scale()), copies.back());
}

/// A row's variables are its inputs, and then the coefficients of Φ = Σ coefficient · σ.
class FormulaSums final : public Backend {
 public:
  FormulaSums(const Unit& unit, std::unique_ptr<Backend> careful)
      : unit_(unit), size_(static_cast<int>(unit.parameters())), careful_(std::move(careful)) {
    for (std::size_t k = 0; k < unit.outputs(); ++k) {
      const auto& output = dynamic_cast<const FormulaUnit&>(unit.output(k));
      cost.a_term += 1.4 * nanoseconds_of(output.formula(), true) + 0.2 * size_;
      outputs_.push_back(add_output(output, graph_));
      const int coefficient =
          graph_.leaf(Op::variable, static_cast<double>(size_ + unit.inputs() + k));
      const int term = graph_.add(Op::multiply, coefficient, outputs_.back());
      phi_ = k == 0 ? term : graph_.add(Op::add, phi_, term);
    }
    values_.emplace(graph_, outputs_, size_);
    cost.a_row = cost.a_term * FormulaTape::block / 2;  // the idle part of the last block
    cost.curved = 1.4;
  }

  void predict(Inputs block, std::span<double> sums, bool keep) override {
    block_ = block;
    std::ranges::fill(sums, 0.0);
    if (masses_.empty()) return;
    for_each(*values_, *thetas_, {}, [&](std::size_t row, std::size_t first, std::size_t count) {
      for (std::size_t k = 0; k < outputs_.size(); ++k)
        add_product(1, static_cast<int>(count), {values_->output(k), 0}, &masses_[first],
                    &sums[row * outputs_.size() + k]);
    });
    if (finite(sums)) return;
    careful_->start(*thetas_, masses_, nullptr);
    careful_->predict(block, sums, keep);
  }

  void pull_back(std::span<const double> coefficients, Points& velocities) override {
    const bool curved = curvature_ != nullptr && unit_.smooth();
    // Exact derivatives share their factors, while differences take two values each.
    const bool exact = curved && curvature_->metric.directions.empty();
    const Points found = sums_of(exact ? 2 : 1, *thetas_, coefficients);
    if (!finite(found.coordinates)) {
      std::vector<double> unused(coefficients.size());
      careful_->start(*thetas_, {}, curvature_);
      careful_->predict(block_, unused, true);
      careful_->pull_back(coefficients, velocities);
      return careful_->finish(velocities);
    }
    combine_arrays({{{1, velocities.coordinates.data()}, {-1, found.coordinates.data()}}},
                   velocities.coordinates);
    for (int d = 0; d < size_ && exact; ++d) curvature_->add_diagonal(d, 1, found.axis(size_ + d));
    if (!curved || exact || thetas_->size() == 0) return;
    add_curvature_of_values(
        [&](const Points& at) { return sums_of(0, at, coefficients).coordinates; }, *thetas_,
        *curvature_);
  }

 private:
  /// Runs a tape for each block of points and each row, and calls visit(row, first point, points).
  template <class Visit>
  void for_each(FormulaTape& tape, const Points& thetas, std::span<const double> coefficients,
                const Visit& visit) const {
    std::vector<double> variables(block_.dimension + outputs_.size());
    for (std::size_t first = 0; first < thetas.size(); first += FormulaTape::block) {
      const std::size_t count = std::min(FormulaTape::block, thetas.size() - first);
      tape.set_points(thetas.axis(0) + first, thetas.size(), count);
      for (std::size_t row = 0; row < block_.size(); ++row) {
        const auto next = std::ranges::copy(block_[row], variables.begin()).out;
        if (!coefficients.empty())
          std::copy_n(&coefficients[row * outputs_.size()], outputs_.size(), next);
        tape.set_row(variables);
        visit(row, first, count);
      }
    }
  }

  /// Over the rows: Φ for the order 0, its gradient for 1, and for 2 also each ∂²Φ/∂θᵢ².
  Points sums_of(int order, const Points& thetas, std::span<const double> coefficients) {
    Points sums(thetas.size(), std::max(order * size_, 1));
    std::optional<FormulaTape>& tape = by_order_.at(order);
    if (!tape) {
      std::vector<int> nodes(sums.dimension(), phi_);
      for (int e = 0; e < order * size_; ++e)
        nodes[e] = derivative(graph_, e < size_ ? phi_ : nodes[e - size_],
                              graph_.leaf(Op::variable, e % size_));
      tape.emplace(graph_, std::move(nodes), size_);
    }
    const std::size_t stride = thetas.size();
    for_each(*tape, thetas, coefficients, [&](std::size_t, std::size_t first, std::size_t count) {
      for (int e = 0; e < sums.dimension(); ++e) {
        double* mine = &sums.coordinates[e * stride + first];
        combine_arrays({{{1, mine}, {1, tape->output(e)}}}, {mine, count}, sums.device());
      }
    });
    return sums;
  }

  const Unit& unit_;
  const int size_;
  const std::unique_ptr<Backend> careful_;
  formula::Graph graph_;
  std::vector<int> outputs_;
  int phi_ = 0;
  std::optional<FormulaTape> values_;
  std::array<std::optional<FormulaTape>, 3> by_order_;  // each made when it is first needed

  Inputs block_{};
};

}  // namespace

std::unique_ptr<Backend> formula_sums(const Unit& unit, std::unique_ptr<Backend> careful) {
  return std::make_unique<FormulaSums>(unit, std::move(careful));
}

}  // namespace mirrorflow
