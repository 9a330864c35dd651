#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/files.hpp"
#include "formats/output_folder.hpp"
#include "mirrorflow/run.hpp"

namespace mirrorflow {

/// A record's columns, by name.
std::vector<std::pair<std::string_view, double>> columns_of(const Record& record);

/// The record whose columns have the values that `column` gives for their names.
Record record_from(const std::function<double(std::string_view)>& column);

/// history.csv. All ranks call every function.
class History {
 public:
  static constexpr const char* name = "history.csv";

  /// Keeps the rows up to that of `first_step`, and drops any later ones.
  History(OutputFolder& folder, long first_step);

  /// Whether the rows of all the steps before it were there.
  bool complete() const { return complete_; }

  /// Does nothing if the step has its row.
  void add(const Record& record);
  void sync();

 private:
  Communicator ranks_;
  std::optional<FileWriter> file_;
  long last_step_ = -1;  // on the root
  bool complete_ = true;
};

}  // namespace mirrorflow
