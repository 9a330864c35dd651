// Upper bounds on the memory of one rank, which are known before anything large is allocated.
#pragma once

#include "points/training.hpp"

namespace mirrorflow {

/// The size of the data's quadrature of that order, or more. Zero without data.
double example_count(const Model& model, int order);

/// The libraries, the input files as they are read, the start's table, and `examples` examples.
double bytes_beside_points(const Case& problem, double examples);

/// For one of so many ranks that share the units.
double training_bytes_needed(const Case& problem, const Training& training, int ranks);

}  // namespace mirrorflow
