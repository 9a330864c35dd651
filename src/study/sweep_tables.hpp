// The tables of a sweep, from what its members have written. Their columns may differ, as those of
// runs, trainings and earlier releases do, and a table has them all.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "output/summary.hpp"
#include "study/variants.hpp"

namespace mirrorflow {

inline constexpr const char* sweep_table_name = "sweep.csv";
inline constexpr const char* histories_name = "histories.csv";

/// The summary of each member that has finished, by its place among the variants.
using MemberSummaries = std::map<std::size_t, Json>;

/// A row for each member: its values of the keys, its last row, and the errors of that.
std::string sweep_table(const Variants& variants, const MemberSummaries& members);

/// A row for each member and time. Only one rank calls it.
void write_histories(const std::filesystem::path& folder, const Variants& variants,
                     const MemberSummaries& members);

}  // namespace mirrorflow
