// What a run along the characteristics checks and chooses before its first step.
#pragma once

#include "points/characteristics/dynamics.hpp"

namespace mirrorflow {

inline constexpr double usual_field_tolerance = 1e-4;

/// An upper estimate for one of so many ranks. Nothing is allocated.
double point_bytes_needed(const Case& problem, int ranks);
/// The part of that which is the most that some tables may grow to, and which few runs use.
double point_bytes_of_caches(const Case& problem);

/// Why a card cannot move the model's points, as in "it has an interaction". Empty if it can. Any
/// loss will do, since the CPU applies that to the sums.
std::string why_not_on_card(const Model& model);
/// An upper estimate of what one of so many ranks needs there.
double point_bytes_on_card(const Case& problem, int ranks);

/// The set that the case asks for. The quadrature is the lowest whose velocity is within
/// field.tolerance of the next one's, unless the case has one. Both are written into the case.
PointResolution choose_resolution(Case& problem, const Sampler& start);

/// The order with which a quadrature's error is measured.
int finer_order(int order);

/// The sets at time zero, not yet evaluated. All ranks call it. Throws InputError.
PointSets first_sets(const Dynamics& dynamics, const Sampler& start);

}  // namespace mirrorflow
