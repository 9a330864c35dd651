#pragma once

#include "backend/backend.hpp"
#include "model/units.hpp"

namespace mirrorflow::cuda {

/// The back end for Gaussian bumps of this width.
std::unique_ptr<Backend> bump_sums(const UnitForm& form, double width);

}  // namespace mirrorflow::cuda
