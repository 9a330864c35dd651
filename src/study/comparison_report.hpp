#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "output/summary.hpp"
#include "study/limit.hpp"

namespace mirrorflow {

struct Model;

/// An ensemble's signed errors, and how well it predicts.
struct Member {
  Errors errors;
  std::map<std::string, double> scores;
};

/// By their widths and seeds.
using Members = std::map<std::pair<std::size_t, std::uint64_t>, Member>;

/// The columns of a history that are reported for each ensemble.
std::vector<std::string> score_names(const Model& model);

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
