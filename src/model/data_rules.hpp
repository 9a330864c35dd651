// The quadrature rules from which those of the data's distributions are made.
#pragma once

#include "model/data.hpp"

namespace mirrorflow {

/// The standard normal distribution, or the uniform one on the unit cube.
enum class Weight { normal, uniform };

/// The rule that `DataSource::quadrature` describes, without labels. If what it sums is `kinked`,
/// a lattice rule takes the Gauss rule's place, with as many points, or with one input 8 times as
/// many. The weights need not add up to 1. Throws InputError.
Samples standard_nodes(Weight weight, int order, std::size_t inputs, int scrambling, bool kinked);

/// Throws InputError if a quadrature is too large.
void require_within_limit(std::size_t points, std::size_t inputs);

/// An example without weight is left out.
void append(Samples& samples, Input x, std::span<const double> y, double weight);
void append(Samples& samples, Input x, double label, double weight);

/// With weights that add up to 1.
Samples normalised(Samples samples);

}  // namespace mirrorflow
