#include "model/formula_parts.hpp"

#include <algorithm>

#include "core/failure.hpp"
#include "model/convex_term.hpp"
#include "model/piecewise.hpp"

namespace mirrorflow {
namespace {

/// A potential's powers go up to 20, and its tails and a loss's need all their digits. An
/// activation is used far more often, and needs neither.
constexpr int high_degree = 9;
constexpr int activation_degree = 7;

class FormulaPotential final : public StructuredPotential {
 public:
  FormulaPotential(ConvexTerm term, std::size_t parameters)
      : term_(std::move(term)),
        parameters_(parameters),
        quadratic_(term_.quadratic()),
        exponent_(term_.exponent_at_zero()),
        psi_([this](long double theta) { return term_(theta); }, high_degree, 0),
        conjugate_([this](long double omega) { return term_.conjugate(omega); }, high_degree, 0) {}
  FormulaPotential(const FormulaPotential&) = delete;
  FormulaPotential& operator=(const FormulaPotential&) = delete;

  double value(ConstVector theta) const override {
    double sum = 0;
    for (const double coordinate : theta) sum += psi_(coordinate).value;
    return sum;
  }
  void gradient(ConstVector theta, Vector omega) const override {
    psi_.slopes(theta.size(), theta.data(), omega.data());
  }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    conjugate_.slopes(omega.size(), omega.data(), theta.data());
  }
  void gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const override {
    gradient(thetas.first(n * parameters_), omegas);
  }
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    inverse_gradient(omegas.first(n * parameters_), thetas);
  }
  void hessian(ConstVector theta, Vector matrix) const override {
    const std::size_t size = theta.size();
    std::fill_n(matrix.begin(), size * size, 0.0);
    for (std::size_t d = 0; d < size; ++d) matrix[d * size + d] = psi_(theta[d]).curvature;
  }
  InverseHessian inverse_hessian(const Points& thetas, const Points& omegas) const override {
    InverseHessian result{thetas};
    conjugate_.curvatures(omegas.coordinates.size(), omegas.coordinates.data(),
                          result.diagonal.coordinates.data());
    return result;
  }
  double exponent_at_zero() const override { return exponent_; }

  bool contains(ConstVector theta) const override { return term_.domain().contains(theta); }
  bool contains_mirror(ConstVector omega) const override { return term_.image().contains(omega); }
  std::string domain() const override { return term_.domain().describe("theta", parameters_); }
  std::string mirror_domain() const override {
    return term_.image().describe("omega", parameters_);
  }
  bool separable() const override { return true; }
  bool quadratic() const override { return quadratic_; }

 private:
  ConvexTerm term_;
  std::size_t parameters_;
  bool quadratic_;
  double exponent_;
  Piecewise psi_;
  Piecewise conjugate_;
};

Interval read_domain(const Section& section) {
  if (!section.has("domain")) return {};
  const std::list<Value>& ends = section.at("domain").items;
  const auto is_number = [](const Value& end) { return end.kind == Value::Kind::number; };
  section.require(ends.size() == 2 && std::ranges::all_of(ends, is_number) &&
                      ends.front().number < ends.back().number,
                  "domain",
                  "`rule=[lower, upper]`, in that order, either of which may be -inf or inf");
  return {ends.front().number, ends.back().number};
}

class FormulaLoss final : public Loss {
 public:
  explicit FormulaLoss(const Formula& formula)
      : function_(formula), of_minus_(for_label(-1)), of_plus_(for_label(1)) {
    margin_ = agrees([&](double y, double h) { return function_.precisely(y * h, 1).value; });
    squared_ = agrees([](long double y, double h) { return (y - h) * (y - h) / 2; });
  }
  FormulaLoss(const FormulaLoss&) = delete;
  FormulaLoss& operator=(const FormulaLoss&) = delete;

  double value(double y, double h) const override { return at(y, h).value; }
  double derivative(double y, double h) const override { return at(y, h).slope; }
  bool margin() const override { return margin_; }
  bool squared() const override { return squared_; }

 private:
  Piecewise for_label(double y) const {
    return {[this, y](long double h) { return function_.precisely(h, y); }, high_degree, 0};
  }

  Jet<double> at(double y, double h) const {
    if (squared_) return {(y - h) * (y - h) / 2, h - y};
    if (std::abs(y) == 1) return (y < 0 ? of_minus_ : of_plus_)(h);
    if (const Jet<double> jet = function_.at(h, y); jet.finite() && h != 0) return jet;
    const Jet<long double> jet = function_.precisely(h, y);
    return {static_cast<double>(jet.value), static_cast<double>(jet.slope)};
  }

  /// Whether it is that function of y and h, judged on many scales.
  template <class Function>
  bool agrees(const Function& function) const {
    for (const double y : {-3.0, -1.0, 0.5, 1.0, 2.0}) {
      for (int k = -400; k <= 400; ++k) {
        const double h = std::sinh(k / 16.0) / 8;
        const long double value = function_.precisely(h, y).value;
        const long double other = function(y, h);
        if (value != other && !(std::abs(value - other) <= 1e-12L * (1 + std::abs(other))))
          return false;
      }
    }
    return true;
  }

  FormulaJet function_;
  Piecewise of_minus_;
  Piecewise of_plus_;
  bool margin_ = false;
  bool squared_ = false;
};

Formula formula_in(const Section& section, const std::vector<std::string>& variables) {
  Formula formula = read_formula(section, "formula", variables);
  if (!formula.uses(variables.back()))
    section.fail(Code::constant_formula, "formula",
                 {"does not depend on `variable={}`", variables.back()});
  return formula;
}

}  // namespace

Shared<Potential> formula_potential(const Section& section, const std::size_t& parameters) {
  FormulaJet function(formula_in(section, {"theta"}));
  const Interval domain = read_domain(section);
  try {
    return std::make_shared<FormulaPotential>(ConvexTerm(std::move(function), domain), parameters);
  } catch (const Refusal& fault) {
    section.fail(fault.cause.code, "formula", fault.cause.words());
  }
}

Shared<Loss> formula_loss(const Section& section) {
  return std::make_shared<FormulaLoss>(formula_in(section, {"y", "h"}));
}

FormulaActivation formula_activation(const Section& section) {
  const Formula formula = formula_in(section, {"z"});
  const FormulaJet function(formula);
  double size = 0;
  bool straight = true;  // between its kinks
  for (int k = 0; k <= 256; ++k) {
    for (const double z : {k / 16.0, -k / 16.0}) {
      const Jet<long double> jet = function.precisely(z);
      if (!jet.finite()) section.fail("formula", "or its slope is not finite at z = {}", z);
      straight = straight && jet.curvature == 0 && function.precisely(z * 64).curvature == 0;
      if (k <= 32) size = std::max(size, std::abs(static_cast<double>(jet.value)));
    }
  }
  const auto exact = [function](long double z) { return function.precisely(z); };
  const auto pieces =
      std::make_shared<Piecewise>(exact, straight ? 1 : activation_degree, 1e-13 * size);
  pieces->line = broken_line_of(formula);
  return {pieces, formula.smooth()};
}

}  // namespace mirrorflow
