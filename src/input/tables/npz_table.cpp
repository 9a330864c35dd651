// The arrays X, y, weight and names of a NumPy file, as a table.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/failure.hpp"
#include "core/text.hpp"
#include "input/tables/csv_layout.hpp"
#include "input/tables/csv_table.hpp"
#include "input/tables/npy_array.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

void require_shape(const NpyArray& array, std::size_t rows, std::size_t columns = 1) {
  if (array.rows() == rows && array.columns() == columns) return;
  throw Refusal(Code::size_mismatch,
                "{} has `shape={} x {}` values, and must have `expected={} x {}`", array.title(),
                array.rows(), array.columns(), rows, columns);
}

NpyArray required(const fs::path& path, const std::string& name) {
  NpyArray array(path, name);
  if (array.exists()) return array;
  throw Refusal(Code::bad_array,
                "{} has no array `missing=\"{}\"`.\nSave it as in numpy.savez(file, X=X, y=y)",
                cited(path), name);
}

/// Words count as in a CSV file: as numbers if all are, and otherwise as classes.
void read_labels(NpyArray& y, CsvColumn& column) {
  if (!y.holds_words()) {
    column.values = std::move(y.read_columns()[0]);
    if (y.holds_truth_values()) column.classes = {"false", "true"};
    return;
  }
  const std::vector<std::string> words = y.read_words();
  const auto number = [](const std::string& word) { return to_number(unquoted(word)); };
  const bool numbers = std::ranges::all_of(words, [&](auto& w) { return w.empty() || number(w); });
  for (const std::string& word : words) {
    if (numbers || word.empty()) {
      column.values.push_back(number(word).value_or(NAN));
    } else if (!column.add_class(word)) {
      throw Refusal(Code::over_limit, "{} has more than the limit of `limit={}` classes", y.title(),
                    most_classes);
    }
  }
}

/// Refuses a value that is not finite, unless it is NaN and its row may be dropped.
void settle_gaps(CsvTable& table, const CsvOptions& options) {
  std::vector<bool> dropped(table.rows());
  for (const CsvColumn& column : table.columns) {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const double value = column.values[row];
      if (std::isfinite(value)) continue;
      dropped[row] = true;
      if (std::isinf(value))
        throw Refusal(Code::not_a_number, "{}: the value is infinite", table.place(row, column));
      if (!options.drop_missing) table.refuse_missing(row, column, "NaN", options);
    }
  }
  table.incomplete = std::ranges::count(dropped, true);
  if (table.incomplete == 0) return;
  const auto drop_from = [&](auto& values) {
    std::size_t kept = 0;
    for (std::size_t row = 0; row < dropped.size(); ++row) {
      if (!dropped[row]) values[kept++] = values[row];
    }
    values.resize(kept);
  };
  drop_from(table.row_numbers);
  for (CsvColumn& column : table.columns) drop_from(column.values);
  table.require_rows();
}

/// Those of X that `options` asks for.
CsvTable chosen_columns(const std::string& file_name, const std::vector<std::string>& names,
                        std::vector<std::vector<double>> values, CsvOptions& options) {
  const CsvLayout layout{.header = names, .width = values.size(), .of_array = true};
  const std::vector<std::size_t> positions = find_array_columns(layout, options);
  CsvTable table{{.width = values.size(), .array_columns = positions.size()},
                 file_name,
                 {},
                 std::vector<std::size_t>(values.at(0).size())};
  std::iota(table.row_numbers.begin(), table.row_numbers.end(), 0);
  for (auto k = positions.begin(); k != positions.end(); ++k) {
    const bool last_use = std::find(k + 1, positions.end(), *k) == positions.end();
    table.columns.push_back({names.empty() ? "" : names.at(*k),
                             *k,
                             last_use ? std::move(values[*k]) : std::vector(values[*k]),
                             {}});
  }
  return table;
}

}  // namespace

bool is_npz(const fs::path& path) { return folded(path.extension().string()) == ".npz"; }

CsvTable table_of_array(const std::vector<std::string>& names,
                        std::vector<std::vector<double>> columns, CsvOptions options) {
  options.file = "X";
  CsvTable table = chosen_columns("X", names, std::move(columns), options);
  settle_gaps(table, options);
  return table;
}

CsvTable read_npz(const fs::path& path, CsvOptions options) {
  NpyArray x = required(path, "X");
  NpyArray names(path, "names");
  if (names.exists()) require_shape(names, x.columns());
  options.file = x.title();
  CsvTable table =
      chosen_columns(path, names.exists() ? names.read_words() : std::vector<std::string>(),
                     x.read_columns(), options);
  if (!options.every_row) {
    NpyArray y = required(path, "y");
    require_shape(y, x.rows(), y.holds_words() ? 1 : y.columns());
    table.array_labels = y.columns();
    if (y.columns() == 1) {
      read_labels(y, table.columns.emplace_back(CsvColumn{"y", x.columns(), {}, {}}));
    } else {
      for (std::size_t k = 0; std::vector<double> & labels : y.read_columns()) {
        table.columns.push_back(
            {fmt::format("y{}", k + 1), x.columns() + k, std::move(labels), {}});
        ++k;
      }
    }
    if (NpyArray weight(path, "weight"); weight.exists()) {
      require_shape(weight, x.rows());
      table.columns.push_back(
          {"weight", x.columns() + y.columns(), std::move(weight.read_columns()[0]), {}});
    }
  }
  settle_gaps(table, options);
  return table;
}

}  // namespace mirrorflow
