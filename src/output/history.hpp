#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "mirrorflow/run.hpp"
#include "output/files.hpp"
#include "output/output_folder.hpp"

namespace mirrorflow {

/// A row of a table, as names and values.
using Columns = std::vector<std::pair<std::string, double>>;

/// NaN if there is no such column.
double value_in(const Columns& columns, std::string_view name);

/// mean_i and var_i for every i, and cov_ij for up to three parameters. `covariance` is the whole
/// matrix, row by row, or its diagonal alone.
Columns moment_columns(const std::vector<double>& mean, const std::vector<double>& covariance);

Columns columns_of(const Record& record);

/// The inverse. What the columns lack, as those of an earlier release may, is NaN, or zero for a
/// count.
Record record_from(const Columns& columns);

/// history.csv, whose first columns are `time` and `step`. All ranks call every function.
class History {
 public:
  static constexpr const char* name = "history.csv";

  /// Keeps the rows up to `first`, which has `number` rows before it, and drops any later ones.
  History(OutputFolder& folder, const Columns& first, long number);

  /// Whether all the rows before it were there.
  bool complete() const { return complete_; }
  /// Whether that row itself was.
  bool has_first_row() const { return has_first_row_; }

  /// The first row of a new file gives it its header. A stored file keeps its own: a column that
  /// the header lacks is left out, and one that the row lacks is left empty, as is a NaN.
  void add(const Columns& row);
  /// The root's part of that, which may throw on the root alone.
  void write(const Columns& row);
  /// Empties a column in the rows after a time, where it has proved wrong.
  void clear_after(double time, std::string_view column);
  void sync();

 private:
  Communicator ranks_;
  std::filesystem::path path_;
  std::optional<FileWriter> file_;
  std::vector<std::string> header_;  // on the root
  bool complete_ = true;
  bool has_first_row_ = false;
};

}  // namespace mirrorflow
