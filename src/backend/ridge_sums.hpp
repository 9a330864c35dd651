// Sums over points and rows of data for the units a f(w·x + b), as blocked matrix products.
#pragma once

#include "backend/backend.hpp"
#include "model/units.hpp"

namespace mirrorflow {

/// The form is not a bump. There are about so many points on each rank. With `single`, products are
/// in single precision, and sums of more than some hundred terms in double.
std::unique_ptr<Backend> ridge_sums(const UnitForm& form, std::size_t points, bool single);

}  // namespace mirrorflow
