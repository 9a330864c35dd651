// The keys that say how a CSV file is read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/section.hpp"
#include "input/tables/csv_options.hpp"

namespace mirrorflow {

/// All but the columns. `name` is that of the section, for messages. The rows to skip belong to one
/// file, and their key starts with its `prefix`.
CsvOptions read_table_options(const Section& section, std::string name,
                              const std::string& prefix = "");

/// The column that a key gives by its name or its position.
CsvRequest read_column(const Section& section, std::string_view key);
std::vector<CsvRequest> read_columns(const Section& section, std::string_view key);

}  // namespace mirrorflow
