// A potential at many points on any device. On a card, each of its parts must have a `form_of`.
#pragma once

#include "model/outer_potential.hpp"
#include "model/potential_form.hpp"

namespace mirrorflow {

/// It keeps the memory of `thetas` if that fits.
void find_thetas(const Potential& potential, const Points& omegas, Points& thetas);
Points thetas_at(const Potential& potential, const Points& omegas);
Points omegas_at(const Potential& potential, const Points& thetas);

/// Makes the first coordinate of θ a NaN wherever ω is outside the mirror domain.
void mark_outside(const Potential& potential, const Points& omegas, Points& thetas);

/// Reflects those of the `points` that have left a part's domain, in θ or in ω, at its boundary.
/// They have come from `inside`.
void reflect_into_domain(const PotentialPart& part, bool in_theta, const Points& inside,
                         Points& points);

/// Σ mass · ψ(θ).
double mean_potential(const Potential& potential, const Points& thetas,
                      std::span<const double> masses);

}  // namespace mirrorflow
