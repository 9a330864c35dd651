#include "model/catalogue.hpp"
#include "model/coupled_potentials.hpp"
#include "model/formula_parts.hpp"
#include "model/separable.hpp"

namespace mirrorflow {
namespace {

using namespace terms;

template <class Term>
Shared<Potential> sum_of(Term term, std::size_t size) {
  return std::make_shared<Separable<Term>>(term, size);
}

template <class Term>
Shared<Potential> plain(const Section& /*section*/, const std::size_t& size) {
  return sum_of(Term{}, size);
}

double read_exponent(const Section& section) {
  const double p = section.number("p");
  section.require(p > 1, "p", "greater than `above=1` for the potential to be strictly convex");
  return p;
}

Shared<Potential> euclidean(const Section& /*section*/, const std::size_t& size) {
  return sum_of(Square{1}, size);
}

Shared<Potential> quadratic(const Section& section, const std::size_t& size) {
  return quadratic_potential(size, section.positive_definite("matrix", size));
}

Shared<Potential> norm_squared(const Section& section, const std::size_t& size) {
  const double p = read_exponent(section);
  return p == 2 ? sum_of(Square{2}, size) : norm_squared_potential(p);
}

Shared<Potential> power(const Section& section, const std::size_t& size) {
  const double p = read_exponent(section);
  return p == 2 ? sum_of(Square{2}, size) : sum_of(Power{p}, size);
}

Shared<Potential> quasi_norm(const Section& section, const std::size_t& size) {
  const double p = section.number("p");
  section.require(p > 0 && p < 1, "p", "strictly between `above=0` and `below=1`");
  return sum_of(QuasiNorm{p}, size);
}

Shared<Potential> hypentropy(const Section& section, const std::size_t& size) {
  return sum_of(Hypentropy{section.positive("beta", 1)}, size);
}

Shared<Potential> simplex(const Section& /*section*/, const std::size_t& size) {
  return simplex_potential(size);
}

}  // namespace

const std::vector<Entry<Potential, std::size_t>>& potential_types() {
  static const std::vector<Entry<Potential, std::size_t>> types{
      {"euclidean", "½‖θ‖²", {}, "", euclidean},
      {"quadratic", "½θᵀAθ", {"matrix"}, "matrix = [[2, 0.5], [0.5, 1]]", quadratic},
      {"norm-squared", "‖θ‖ₚ², p > 1", {"p"}, "p = 1.5", norm_squared},
      {"power", "Σ |θ|ᵖ, p > 1", {"p"}, "p = 3", power},
      {"quasi-norm", "−Σ θᵖ on θ > 0, 0 < p < 1", {"p"}, "p = 0.5", quasi_norm},
      {"shannon", "Σ (θ log θ − θ) on θ > 0", {}, "", plain<Shannon>},
      {"bit", "Σ (θ log θ + (1 − θ) log(1 − θ)) on 0 < θ < 1", {}, "", plain<Bit>},
      {"burg", "−Σ log θ on θ > 0", {}, "", plain<Burg>},
      {"hellinger", "−Σ √(1 − θ²) on −1 < θ < 1", {}, "", plain<Hellinger>},
      {"exponential", "Σ exp θ", {}, "", plain<Exponential>},
      {"inverse", "Σ 1/θ on θ > 0", {}, "", plain<Inverse>},
      {"softplus", "Σ log(1 + exp θ)", {}, "", plain<Softplus>},
      {"gamma", "−Σ log(−θ) on θ < 0", {}, "", plain<Gamma>},
      {"hypentropy", "Σ (θ asinh(θ/β) − √(θ² + β²))", {"beta"}, "beta = 0.5", hypentropy},
      {"simplex", "Σ θ log θ over each θᵢ and 1 − Σ θᵢ, all positive", {}, "", simplex},
      {"formula",
       "Σ f(θ), for a strictly convex formula f in theta",
       {"formula", "domain"},
       "formula = \"cosh(theta)\"",
       formula_potential},
  };
  return types;
}

}  // namespace mirrorflow
