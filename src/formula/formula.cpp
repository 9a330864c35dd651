#include "formula/formula.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "core/failure.hpp"
#include "core/text.hpp"
#include "formula/derivative.hpp"
#include "formula/parser.hpp"
#include "formula/program.hpp"

namespace mirrorflow {
namespace {

using namespace formula;

constexpr std::size_t most_characters = 20'000;

std::shared_ptr<const Tree> tree_of(std::string text, std::vector<std::string> variables) {
  const auto tree = std::make_shared<Tree>(Tree{std::move(text), {}, {}, {}});
  for (const std::string& name : variables) {
    const bool time = name == "t";
    const int node = tree->graph.leaf(time ? Op::time : Op::variable, tree->coordinates.size());
    tree->variables[name] = node;
    if (!time) tree->coordinates.push_back(node);
  }
  try {
    if (tree->text.size() >= most_characters) {
      throw Refusal(Code::over_limit, "it is too long: the limit is `limit={}` characters",
                    most_characters - 1);
    }
    tree->root = parse(tree->text, tree->variables, tree->graph);
  } catch (const Refusal& fault) {
    throw Refusal(fault.cause.code,
                  "in the formula `formula=\"{}\"`: {}. The variables are `variables={}`",
                  excerpt(tree->text), fault.cause.words(), fmt::join(variables, ", "));
  }
  return tree;
}

bool has_node(const Tree& tree, const auto& wanted) {
  for (int n = 0; n < tree.graph.size(); ++n) {
    if (wanted(tree.graph[n])) return true;
  }
  return false;
}

/// Its outputs are the slopes. They are NaN where the value is not finite, or where == singles a
/// point out.
template <class Real>
Program<Real> gradient_of(const Tree& tree) {
  Graph graph = tree.graph;
  const int nan = graph.add(Op::divide, Graph::zero, Graph::zero);
  const int undefined =
      graph.add(Op::unequal, graph.add(Op::subtract, tree.root, tree.root), Graph::zero);
  std::vector<int> outputs;
  for (const int coordinate : tree.coordinates) {
    int doubtful = undefined;
    for (int n = 0; n < tree.graph.size(); ++n) {
      const auto [a, b, c] = tree.graph[n].operands;
      if (graph[n].op != Op::equal && graph[n].op != Op::unequal) continue;
      const int crossing = derivative(graph, graph.add(Op::subtract, a, b), coordinate);
      if (crossing == Graph::zero) continue;
      const int singled_out = graph.add(Op::both, graph.add(Op::equal, a, b), crossing);
      doubtful = graph.add(Op::either, doubtful, singled_out);
    }
    outputs.push_back(
        graph.add(Op::choose, doubtful, nan, derivative(graph, tree.root, coordinate)));
  }
  return {graph, outputs};
}

}  // namespace

/// Those of the gradient are made when they are first needed.
struct Formula::Programs {
  Program<double> value;
  std::optional<Program<double>> gradient{};
  std::optional<Program<long double>> precise_gradient{};

  const Program<double>& slopes(const Tree& tree) {
    return gradient ? *gradient : gradient.emplace(gradient_of<double>(tree));
  }

  /// The distance balances the error of the mean against the rounding of a quotient such as
  /// sin(x)/x.
  double slope_from_sides(const Tree& tree, std::span<const double> point, double time, int d) {
    if (!precise_gradient) precise_gradient = gradient_of<long double>(tree);
    std::vector<long double> beside(point.begin(), point.end());
    long double mean = 0;
    for (const int side : {-1, 1}) {
      beside[d] = point[d] + side * 0x1p-21L * std::max(std::abs(point[d]), 1.0);
      precise_gradient->run(beside.data(), time);
      mean += precise_gradient->output(d) / 2;
    }
    return static_cast<double>(mean);
  }
};

Formula::Formula(std::string text, std::vector<std::string> variables)
    : Formula(tree_of(std::move(text), std::move(variables))) {}

Formula::Formula(std::shared_ptr<const Tree> tree)
    : tree_(std::move(tree)),
      programs_(std::make_shared<Programs>(Programs{{tree_->graph, {tree_->root}}})) {}

double Formula::operator()(std::span<const double> arguments, double time) const {
  if (arguments.size() > tree_->coordinates.size()) time = arguments.back();
  programs_->value.run(arguments.data(), own_time(time));
  return programs_->value.output(0);
}

void Formula::evaluate(const Points& points, double time, std::span<double> values) const {
  if (programs_->value.run_on_card(points, own_time(time), 1, values.data(), Write::replace))
    return;
  programs_->value.run(points, own_time(time), [&](auto, std::size_t first, auto found) {
    std::ranges::copy(found, &values[first]);
  });
}

void Formula::gradient(std::span<const double> point, double time, std::span<double> slopes) const {
  const Program<double>& program = programs_->slopes(*tree_);
  time = own_time(time);
  program.run(point.data(), time);
  for (std::size_t d = 0; d < slopes.size(); ++d) {
    slopes[d] = program.output(d);
    if (std::isnan(slopes[d])) slopes[d] = programs_->slope_from_sides(*tree_, point, time, d);
  }
}

void Formula::add_gradient(const Points& points, double time, double weight, Points& sums) const {
  time = own_time(time);
  if (programs_->slopes(*tree_).run_on_card(points, time, weight, sums.axis(0), Write::add)) return;
  programs_->slopes(*tree_).run(points, time, [&](std::size_t d, std::size_t first, auto slopes) {
    double* sum = sums.axis(d) + first;
    for (std::size_t k = 0; k < slopes.size(); ++k) {
      double slope = slopes[k];
      if (std::isnan(slope)) {
        std::vector<double> point(points.dimension());
        points.load(first + k, point);
        slope = programs_->slope_from_sides(*tree_, point, time, d);
      }
      sum[k] += weight * slope;
    }
  });
}

Formula Formula::time_derivative() const {
  const auto tree = std::make_shared<Tree>(*tree_);
  tree->root = derivative(tree->graph, tree->root, tree->variables.at("t"));
  return Formula(tree);
}

const std::string& Formula::text() const { return tree_->text; }

bool Formula::smooth() const {
  return !has_node(*tree_, [](const Node& node) { return node.jumps() || node.has_kink(); });
}

bool Formula::smooth_in_theta() const {
  return !has_node(
      *tree_, [](const Node& node) { return node.in_space && (node.jumps() || node.has_kink()); });
}

bool Formula::uses(const std::string& variable) const {
  const auto found = tree_->variables.find(variable);
  if (found == tree_->variables.end()) return false;
  return tree_->root == found->second || has_node(*tree_, [&](const Node& node) {
           return std::ranges::count(node.operands, found->second) > 0;
         });
}

Formula Formula::retimed(std::shared_ptr<const Clock> clock) const {
  Formula result = *this;
  if (uses("t")) result.clock_ = std::move(clock);
  return result;
}

}  // namespace mirrorflow
