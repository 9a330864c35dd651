#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/point.hpp"

namespace mirrorflow {

/// All 2ᵈ corners of a box, from the lowest to the highest.
std::vector<std::vector<double>> corners_of(const Region& box);

/// A box that holds no point yet.
Region empty_region(std::size_t size);

/// Makes the box hold the point too.
void widen(Region& box, std::span<const double> point);

/// As in "[-1, 1] x [0, 2]", with so many digits.
std::string box_text(const Region& box, int digits);

/// Whether a convex set has no boundary, judged by its far corners: all of them in a few
/// dimensions, and in more the two on the diagonal and their neighbours.
bool is_everything(std::size_t size, const std::function<bool(std::span<const double>)>& contains);

/// The image of a coordinate in the period from `lower` to `upper`.
double wrapped(double coordinate, double lower, double upper);

}  // namespace mirrorflow
