// H⁻¹ = ∂θ/∂ω at many points, in a form whose size is linear in the number of parameters.
#pragma once

#include <vector>

#include "core/point.hpp"
#include "mirrorflow/model.hpp"

namespace mirrorflow {

/// At each point, diag(`diagonal`) + `factor` Σ u uᵀ over the `directions` u.
struct InverseHessian {
  Points diagonal;
  std::vector<Points> directions{};
  double factor = 1;

  /// H⁻¹ times a vector at each point.
  Points times(const Points& vectors) const;
  /// At each point.
  DeviceArray log_determinants() const;
};

/// A potential that knows the form of its Hessian, as all in the catalogue do.
class StructuredPotential : public Potential {
 public:
  bool accepts(std::size_t /*parameters*/) const override { return true; }
  virtual InverseHessian inverse_hessian(const Points& thetas, const Points& omegas) const = 0;
  /// The α for which θᵢ goes as sign(ωᵢ) |ωᵢ|^α near ωᵢ = 0. Below 1 that is a cusp.
  virtual double exponent_at_zero() const { return 1; }
};

// These two serve any potential. One of a program's own that is not separable has as many
// directions as parameters.
InverseHessian inverse_hessian(const Potential& potential, const Points& thetas,
                               const Points& omegas);
double exponent_at_zero(const Potential& potential);

/// From `Potential::hessian` alone.
InverseHessian invert_hessians(const Potential& potential, const Points& thetas);

}  // namespace mirrorflow
