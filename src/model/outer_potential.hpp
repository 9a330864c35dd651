// A potential with a second one for the last parameters, which are a network's output weights.
#pragma once

#include <memory>
#include <vector>

#include "mirrorflow/model.hpp"

namespace mirrorflow {

/// Some parameters, and the potential that takes just those.
struct PotentialPart {
  int first;
  int size;
  const Potential* potential;
};

/// ψ(w, a) = inner(w) + outer(a), where a is the `last` of the parameters.
std::shared_ptr<const Potential> with_outer(std::shared_ptr<const Potential> inner,
                                            std::shared_ptr<const Potential> outer, int parameters,
                                            int last);

/// The two parts of such a potential, or else the whole.
std::vector<PotentialPart> parts_of(const Potential& potential, int parameters);

}  // namespace mirrorflow
