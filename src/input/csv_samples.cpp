// From the columns of CSV files to weighted, labelled examples.
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "input/csv_labels.hpp"
#include "input/row_split.hpp"
#include "input/standardization.hpp"

namespace mirrorflow {
namespace {

/// Hands the pages that the first `count` values fill back to the system, which spoils those
/// values.
void release(std::vector<double>& values, std::size_t count) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* first = values.data();
  std::size_t bytes = count * sizeof(double);
  if (std::align(page, page, first, bytes) != nullptr)
    madvise(first, bytes / page * page, MADV_DONTNEED);
}

/// The `rows` increase. With `last_use` the features' columns are spent on the way, so that a large
/// table is not in memory twice.
Samples samples_of(DataFile& file, const std::vector<std::size_t>& rows,
                   const TableDescription& description, const Outputs& outputs, bool last_use) {
  constexpr std::size_t block = 16;  // rows, which share the cache lines of a column
  constexpr std::size_t between_releases = 4096;
  std::vector<double> xs;
  xs.reserve(file.inputs * rows.size());
  for (std::size_t first = 0; first < rows.size(); first += block) {
    const std::size_t last = std::min(first + block, rows.size());
    xs.resize(file.inputs * last);
    for (std::size_t d = 0; d < file.inputs; ++d) {
      std::vector<double>& column = file.table.columns[d].values;
      for (std::size_t q = first; q < last; ++q)
        xs[q * file.inputs + d] = description.input(d, column[rows[q]]);
      if (last_use && last % between_releases == 0) release(column, rows[last - 1]);
    }
  }
  Samples samples{file.inputs, std::move(xs), {}, {}};
  samples.labels.reserve(outputs.size() * rows.size());
  samples.weights.reserve(rows.size());
  for (const std::size_t row : rows) {
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      const double y = file.labels[row * outputs.size() + k];
      samples.labels.push_back(
          outputs.means.empty() ? y : (y - outputs.means[k]) / outputs.deviations[k]);
    }
    samples.weights.push_back(file.weight(row));
  }
  return samples;
}

void set_test_rows(Samples test, TableDescription& description, Model& model) {
  const long double total = std::accumulate(test.weights.begin(), test.weights.end(), 0.0L);
  for (double& weight : test.weights) weight = static_cast<double>(weight / total);
  description.test_rows = test.size();
  model.test = std::make_shared<Samples>(std::move(test));
}

}  // namespace

TableRows read_table_rows(const Section& data, InputFiles& files, CaseDraft& problem) {
  data.either({"test_file"}, {"test_fraction"});
  const bool scaled = data.flag("standardize", false);
  std::vector<Message>& notes = problem.notes;
  const auto description = std::make_shared<TableDescription>();
  problem.table = description;

  DataFile file = read_training_file(data, files, problem);
  describe_columns_of(data, file, *description);
  const std::vector<std::size_t> rows = file.rows_with_weight();
  const Loss& loss = *problem.model().loss;
  const bool scaled_label = data.has("standardize_label") && data.flag("standardize_label", false);
  Outputs outputs{.classes = loss.classes()};
  std::optional<LabelMap> map;
  if (file.label_count == 1 && !scaled_label) {
    map.emplace(data, file.table, file.label_columns()[0], rows, loss);
    map->describe(notes);
    outputs.names = map->class_names();
  } else {
    check_plain_labels(data, loss, scaled_label);
    if (file.label_count > 1)
      std::ranges::transform(file.label_columns(), std::back_inserter(outputs.names), label_name);
  }
  const auto set_labels = [&](DataFile& of, const std::vector<std::size_t>& at) {
    of.labels = map ? (*map)(of.table, of.label_columns()[0], at) : plain_labels(of, at, loss);
  };
  set_labels(file, rows);
  const bool one_label = map && !outputs.classes;
  problem.model().signed_labels = one_label && std::ranges::all_of(rows, [&](std::size_t row) {
                                    return std::abs(file.labels[row]) == 1;
                                  });

  const RowSplit split = split_rows(data, rows);
  if (one_label) check_classes(file, rows, split.training, *map, problem);
  description->training_rows = split.training.size();
  if (scaled) standardize(file, split.training, *description, notes);
  if (scaled_label) standardize_labels(file, split.training, outputs, notes);
  notes.push_back(describe(file));
  if (data.has("seed")) {
    notes.push_back(
        {"Of those rows, data.seed = {} chooses {} for training{}.", data.text("seed"),
         split.training.size(),
         split.test.empty() ? "" : fmt::format(" and {} for the test", split.test.size())});
  }
  if (!split.test.empty())
    set_test_rows(samples_of(file, split.test, *description, outputs, false), *description,
                  problem.model());
  if (data.has("test_file")) {
    DataFile test = read_test_file(data, file, files, problem);
    const std::vector<std::size_t> tested = test.rows_with_weight();
    set_labels(test, tested);
    set_test_rows(samples_of(test, tested, *description, outputs, true), *description,
                  problem.model());
    notes.push_back({"Test rows from {}", describe(test)});
  }
  return {samples_of(file, split.training, *description, outputs, true), outputs};
}

}  // namespace mirrorflow
