// Sums over points and rows of data for the units a f(w·x + b), as blocked matrix products.
#pragma once

#include "backend/backend.hpp"
#include "model/units.hpp"

namespace mirrorflow {

/// The form is not a bump. In single precision, sums of more than some hundred terms are in double.
std::unique_ptr<Backend> ridge_sums(const UnitForm& form, const Workload& workload);

}  // namespace mirrorflow
