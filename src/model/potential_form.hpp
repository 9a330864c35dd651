// A built-in potential as plain numbers, which a card can use.
#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "core/host_device.hpp"
#include "model/inverse_hessian.hpp"

namespace mirrorflow {

/// An open interval.
struct Interval {
  double lower = -HUGE_VAL;
  double upper = HUGE_VAL;

  MIRRORFLOW_HOST_DEVICE bool contains(double x) const { return lower < x && x < upper; }
  bool contains(ConstVector point) const;
  std::string describe(std::string_view name, std::size_t size) const;
};

// clang-format off
/// Those from `square` on are sums of a term for each coordinate.
enum class PotentialKind {
  quadratic, norm_squared, simplex,
  square, power, quasi_norm, shannon, bit, burg, hellinger, exponential, inverse,
  softplus, gamma, hypentropy,
};
// clang-format on

struct PotentialForm {
  PotentialKind kind;
  double parameter = 0;
  /// Of each coordinate of θ, and of ω before it is scaled.
  Interval domain{};
  Interval image{};
  double scale = 1;
  /// Of a quadratic one, by rows.
  const double* matrix = nullptr;
  const double* inverse = nullptr;
};

class FormedPotential : public StructuredPotential {
 public:
  virtual std::optional<PotentialForm> form() const = 0;
};

/// Empty for a formula, a program's own, and one with a second potential.
std::optional<PotentialForm> form_of(const Potential& potential);

/// The diagonal of H⁻¹ for a sum of terms, at points on a card.
Points inverse_curvatures_on_card(const PotentialForm& form, const Points& thetas);

/// ∂θᵢ/∂ωᵢ = α θᵢ/ωᵢ, where θᵢ goes as sign(ωᵢ) |ωᵢ|^α.
Points slopes_of_power(double exponent, const Points& thetas, const Points& omegas);

}  // namespace mirrorflow
