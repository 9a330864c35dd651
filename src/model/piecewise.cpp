#include "model/piecewise.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <span>

#include "core/polynomial.hpp"

namespace mirrorflow {
namespace {

using Real = long double;

constexpr std::uint64_t half_piece = std::uint64_t{1} << (Piecewise::dropped_bits - 1);

std::size_t piece_of(double x) {
  const std::int64_t piece = (std::bit_cast<std::int64_t>(std::abs(x)) >> Piecewise::dropped_bits) -
                             Piecewise::first_piece;
  if (piece < 0 || piece >= Piecewise::pieces) return 2 * Piecewise::pieces;
  return piece + (x < 0 ? Piecewise::pieces : 0);
}

/// The point of x's piece whose dropped bits are these.
double with_bits(double x, std::uint64_t bits) {
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(x) & ~(2 * half_piece - 1)) | bits);
}

Jet<double> horner(std::span<const double> coefficients, double u) {
  Jet<double> jet;
  for (std::size_t k = coefficients.size(); k-- > 0;) {
    jet = {jet.value * u + coefficients[k], jet.slope * u + jet.value,
           jet.curvature * u + 2 * jet.slope};
  }
  return jet;
}

Jet<double> rounded(const Jet<Real>& jet) {
  return {static_cast<double>(jet.value), static_cast<double>(jet.slope),
          static_cast<double>(jet.curvature)};
}

}  // namespace

Piecewise::Piecewise(Exact exact, int degree, double negligible)
    : exact_(std::move(exact)),
      degree_(degree),
      negligible_(negligible),
      at_zero_(rounded(exact_(0))),
      coefficients_((2 * pieces + 1) * (degree + 1), NAN),
      tried_(2 * pieces + 1) {
  tried_.back() = true;
}

Jet<double> Piecewise::exact(double x) const { return x == 0 ? at_zero_ : rounded(exact_(x)); }

bool Piecewise::prepare(double x) const {
  const std::size_t piece = piece_of(x);
  if (!tried_[piece]) fit(x);
  return !std::isnan(coefficients_[piece * (degree_ + 1)]);
}

Jet<double> Piecewise::operator()(double x) const {
  if (!prepare(x)) return exact(x);
  return horner(std::span(coefficients_).subspan(piece_of(x) * (degree_ + 1), degree_ + 1),
                x - with_bits(x, half_piece));
}

/// It interpolates the second derivative at Chebyshev's points, and integrates twice from the
/// middle. Differentiating a fit of the values would lose digits on the narrow pieces.
void Piecewise::fit(double x) const {
  tried_[piece_of(x)] = true;
  const double middle = with_bits(x, half_piece);
  const Real reach = std::abs(middle - with_bits(x, 0));
  const int count = degree_ - 1;
  std::vector<Real> offsets;
  std::vector<Jet<Real>> jets;
  const auto sample = [&](Real fraction) {
    offsets.push_back(fraction * reach);
    return jets.emplace_back(exact_(middle + offsets.back()));
  };
  std::vector<Real> curvatures(count);
  for (int k = 0; k < count; ++k)
    curvatures[k] = sample(std::cos(std::numbers::pi * (k + 0.5) / count)).curvature;
  const Jet<double> centre = rounded(sample(0));
  std::vector<double> fitted{centre.value, centre.slope};
  for (const Real coefficient : polynomial_through(offsets, curvatures))
    fitted.push_back(static_cast<double>(coefficient / (fitted.size() * (fitted.size() - 1))));

  // The error is largest at the ends, on which themselves a kink may lie.
  sample(1e-12L - 1);
  sample(1 - 1e-12L);
  Jet<Real> size;
  for (const Jet<Real>& jet : jets) {
    size = {std::max(size.value, std::abs(jet.value)), std::max(size.slope, std::abs(jet.slope)),
            std::max(size.curvature, std::abs(jet.curvature))};
  }
  for (std::size_t k = 0; k < jets.size(); ++k) {
    const Jet<double> found = horner(fitted, static_cast<double>(offsets[k]));
    // A value may have lost its last digits to terms of size 1, as in log(1 + exp(-x)).
    const bool good =
        std::abs(found.value - jets[k].value) <= 1e-12 * size.value + negligible_ + 1e-18 &&
        std::abs(found.slope - jets[k].slope) <= 2e-11 * size.slope + negligible_ &&
        std::abs(found.curvature - jets[k].curvature) <=
            5e-10 * size.curvature + 1e-16 * size.slope + 1e3 * negligible_;
    if (!good) return;
  }
  std::ranges::copy(fitted, &coefficients_[piece_of(x) * (degree_ + 1)]);
}

}  // namespace mirrorflow
