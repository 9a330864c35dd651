#include "formula/jet.hpp"

#include "formula/derivative.hpp"
#include "formula/parser.hpp"
#include "formula/program.hpp"

namespace mirrorflow {

using formula::Program;

struct FormulaJet::Programs {
  std::tuple<Program<double>, Program<long double>> of_type;
  bool has_other;
};

FormulaJet::FormulaJet(const Formula& formula) {
  formula::Tree tree = formula.tree();
  std::vector outputs{tree.root};
  for (int order = 1; order <= 2; ++order)
    outputs.push_back(derivative(tree.graph, outputs.back(), tree.coordinates.back()));
  programs_ = std::make_shared<Programs>(
      Programs{{{tree.graph, outputs}, {tree.graph, outputs}}, tree.coordinates.size() > 1});
}

template <class Real>
Jet<Real> FormulaJet::at(Real x, Real other) const {
  const auto& program = std::get<Program<Real>>(programs_->of_type);
  program.run(std::array{programs_->has_other ? other : x, x}.data(), 0);
  return {program.output(0), program.output(1), program.output(2)};
}
template Jet<double> FormulaJet::at(double, double) const;
template Jet<long double> FormulaJet::at(long double, long double) const;

Jet<long double> FormulaJet::precisely(long double x, long double other) const {
  const Jet<long double> here = at(x, other);
  if (x != 0) return here;
  Jet<long double> below = at(-beside_zero, other);
  Jet<long double> above = at(beside_zero, other);
  if (!below.finite()) below = above;
  if (!above.finite()) above = below;
  return {std::isnan(here.value) ? (below.value + above.value) / 2 : here.value,
          (below.slope + above.slope) / 2, (below.curvature + above.curvature) / 2};
}

}  // namespace mirrorflow
