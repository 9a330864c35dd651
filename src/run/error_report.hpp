// A run's error bounds as the user sees them.
#pragma once

#include <string>
#include <vector>

#include "input/case.hpp"
#include "method/error_bounds.hpp"

namespace mirrorflow {

inline constexpr const char* errors_name = "errors.csv";

/// Their part of summary.json.
Json error_details(const ErrorBounds& bounds);

/// For the console, as in "risk      0.41360 ± 0.00004", with the most telling number last.
std::vector<std::string> error_lines(const Case& problem, const Record& last,
                                     const ErrorBounds& bounds);

}  // namespace mirrorflow
