#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "output/summary.hpp"
#include "study/limit.hpp"

namespace mirrorflow {

/// Each ensemble's signed errors, by its width and its seed.
using Members = std::map<std::pair<std::size_t, std::uint64_t>, Errors>;

/// What `compare` has found, in each of the forms in which it says so.
struct ComparisonReport {
  ComparisonReport(const Case& problem, const MeanFieldLimit& limit, const Members& members);

  std::string comparison_csv;
  std::string members_csv;
  Json details = Json::object();
  std::vector<std::string> lines;
  Diagnostics warnings;
};

}  // namespace mirrorflow
