// Rows of named numbers as CSV and as JSON, where a NaN is an empty field or null.
#pragma once

#include <span>

#include "core/events.hpp"
#include "output/history.hpp"

namespace mirrorflow {

/// With a header from the first row. There must be one, and all must have the same columns.
std::string csv_of(std::span<const Columns> rows);

Json object_of(const Columns& row);
Columns columns_in(const Json& object);

}  // namespace mirrorflow
