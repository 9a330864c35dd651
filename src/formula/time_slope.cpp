#include "formula/time_slope.hpp"

#include <algorithm>

#include "formula/derivative.hpp"
#include "formula/parser.hpp"
#include "formula/program.hpp"

namespace mirrorflow {

TimeSlope time_slope(const Formula& formula) {
  formula::Tree tree = formula.tree();
  const int slope = formula::derivative(tree.graph, tree.root, tree.variables.at("t"));
  return [program = formula::Program<double>(tree.graph, {slope})](
             const Points& points, double time, std::span<double> slopes) {
    program.run(points, time, [&](std::size_t /*output*/, std::size_t first, auto found) {
      std::ranges::copy(found, &slopes[first]);
    });
  };
}

}  // namespace mirrorflow
