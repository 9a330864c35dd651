// Reading the files that `[data]` names. Every fault is an InputError.
#pragma once

#include <numeric>

#include "input/case_sections.hpp"
#include "input/table_description.hpp"
#include "input/tables/csv_table.hpp"
#include "model/catalogue.hpp"

namespace mirrorflow {

/// A file's columns: the features, the labels, and the weight if there is one.
struct DataFile {
  CsvTable table;
  std::size_t inputs;
  std::size_t label_count = 1;
  std::vector<double> labels{};  ///< as the model takes them, row by row

  std::span<const CsvColumn> label_columns() const {
    return std::span(table.columns).subspan(inputs, label_count);
  }
  bool weighted() const { return table.columns.size() > inputs + label_count; }
  double weight(std::size_t row) const { return weighted() ? table.columns.back().values[row] : 1; }

  std::vector<std::size_t> rows_with_weight() const {
    std::vector<std::size_t> rows(table.rows());
    std::iota(rows.begin(), rows.end(), 0);
    std::erase_if(rows, [&](std::size_t row) { return weight(row) == 0; });
    return rows;
  }
};

std::string label_name(const CsvColumn& column);

/// Writes the features into the case, if that leaves them to the file.
DataFile read_training_file(const Section& data, InputFiles& files, CaseDraft& problem);
/// Finds the columns that match the training file's, which the case's `table` describes.
DataFile read_test_file(const Section& data, const DataFile& training, InputFiles& files,
                        CaseDraft& problem);

/// The rows and the columns that were used.
Message describe(const DataFile& file);
void describe_columns_of(const Section& data, const DataFile& file, TableDescription& description);

/// The training examples in the file that `[data]` names. Also fills `table` and the model's
/// `test`.
TableRows read_table_rows(const Section& data, InputFiles& files, CaseDraft& problem);

}  // namespace mirrorflow
