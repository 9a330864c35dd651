// The principal functions of x among the units σ(·, θ) of the box, in the data's inner product.
#pragma once

#include <cstddef>
#include <vector>

#include "core/point.hpp"
#include "mirrorflow/model.hpp"
#include "model/data.hpp"

namespace mirrorflow {

/// Mode k is Σ_j weights[k][j] σ(·, thetas[j]). They come in the order of falling strength.
struct Modes {
  Points thetas;
  std::vector<double> weights;
  std::vector<double> strengths;  ///< the squared singular values, over the first

  std::size_t size() const { return strengths.size(); }
  Modes first(std::size_t count) const;
};

/// The singular vectors of √w σ(examples, probes), from the fewest probes that leave no other one
/// with more than `threshold` of the largest squared norm, but from no more than `most`. There are
/// none if that would be `too_many`.
Modes principal_modes(const Unit& unit, const Samples& examples, const Points& probes,
                      double threshold, std::size_t most, std::size_t too_many);

}  // namespace mirrorflow
