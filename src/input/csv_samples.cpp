// From the columns of CSV files to weighted, labelled examples.
#include "input/csv_samples.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/codes.hpp"
#include "core/limits.hpp"
#include "input/csv_labels.hpp"
#include "input/input_files.hpp"
#include "input/row_split.hpp"
#include "input/table_description.hpp"
#include "input/table_options.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

/// With more inputs, one note covers the standardisation of all.
constexpr std::size_t most_inputs_noted = 3;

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

std::string label_name(const CsvColumn& column) {
  return column.name.empty() ? std::to_string(column.position + 1) : column.name;
}

/// One label's name may have a comma in it, so only brackets make a list.
std::vector<CsvRequest> requested_labels(const Section& data) {
  const Value& label = data.at("label");
  const bool list =
      label.kind == Value::Kind::array || (label.origin.overridden && label.text.starts_with('['));
  return list ? read_columns(data, "label") : std::vector{read_column(data, "label")};
}

void check_weights(const CsvTable& table, const CsvColumn& weights) {
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (weights.values[row] >= 0) continue;
    throw InputError(fmt::format("{}: the weight {} is negative", table.place(row, weights),
                                 weights.values[row]));
  }
  if (std::ranges::max(weights.values) == 0)
    throw InputError(table.file_name + " has no row with a positive weight");
}

/// Writes the features that were found into the case: by name where that is unmistakable.
void record_features(const Section& data, const DataFile& file) {
  // A NumPy file has its labels and weights apart from the columns that have names.
  const auto columns =
      std::span(file.table.columns)
          .first(file.table.array_columns > 0 ? file.inputs : file.table.columns.size());
  Value features = Value::array(Names());
  for (const CsvColumn& column : columns.first(file.inputs)) {
    const bool named =
        !column.name.empty() && std::ranges::count(columns, column.name, &CsvColumn::name) == 1;
    features.items.push_back(named ? Value::of(column.name) : Value::of(column.position + 1.0));
  }
  features.origin = data.at("file").origin;
  data.table().set("features", std::move(features));
}

DataFile read_file(const Section& data, const std::string& key, const fs::path& path,
                   const CsvOptions& options, std::size_t labels, InputFiles& files,
                   CaseDraft& problem) {
  DataFile file{files.table(path, options), 0};
  problem.files["data." + key] = path;
  problem.file_hashes["data." + key] = files.hash(path);
  std::vector<CsvColumn>& columns = file.table.columns;
  const auto names = data.has("label") ? requested_labels(data) : std::vector<CsvRequest>();
  file.label_count = is_npz(path) ? file.table.array_labels : labels;
  const auto others = static_cast<long>(file.label_count) + (data.has("weight") ? 1 : 0);
  file.inputs = is_npz(path) ? file.table.array_columns : columns.size() - others;
  if (is_npz(path)) {
    if (!names.empty() && names.size() != file.label_count) {
      data.fail("label", fmt::format("names {} label(s), but y of {} has {} column(s)",
                                     names.size(), path.string(), file.label_count));
    }
    for (std::size_t k = 0; k < names.size(); ++k) columns[file.inputs + k].name = names[k].column;
  } else if (options.other_columns) {
    std::rotate(columns.begin(), columns.begin() + others, columns.end());
  }
  if (file.weighted()) check_weights(file.table, columns.back());
  return file;
}

DataFile read_training_file(const Section& data, InputFiles& files, CaseDraft& problem) {
  const fs::path path = locate_file(data, files, problem);
  CsvOptions options = read_table_options(data, "data");
  options.other_columns = !data.has("features");
  if (data.has("features")) options.columns = read_columns(data, "features");
  if (is_npz(path)) {
    if (!options.skip_rows.empty()) data.fail("skip_rows", "applies only to a CSV file");
  } else {
    std::vector<CsvRequest> labels = requested_labels(data);
    data.require(!labels.empty(), "label", "a column, or a list of some");
    labels[0].may_name_classes = labels.size() == 1;
    std::ranges::copy(labels, std::back_inserter(options.columns));
    if (data.has("weight")) options.columns.push_back(read_column(data, "weight"));
  }
  DataFile file = read_file(data, "file", path, options,
                            is_npz(path) ? 0 : requested_labels(data).size(), files, problem);
  if (options.other_columns) record_features(data, file);
  if (data.has("weight") && !file.weighted())
    data.fail("weight", "is given, but " + path.string() + " has no array \"weight\"");
  const std::span<const CsvColumn> columns = file.table.columns;
  for (const CsvColumn& label : file.label_columns()) {
    if (std::ranges::count(columns.first(file.inputs), label.position, &CsvColumn::position) > 0)
      data.fail("label",
                fmt::format("is {}, which is also among data.features", column_title(label)));
    if (std::ranges::count(file.label_columns(), label_name(label), label_name) > 1)
      data.fail("label", fmt::format("has {} twice", column_title(label)));
  }
  return file;
}

DataFile read_test_file(const Section& data, const DataFile& training, InputFiles& files,
                        CaseDraft& problem) {
  const fs::path path = locate_file(data, files, problem, "test_file");
  CsvOptions options = read_table_options(data, "data", "test_");
  KnownColumns& known = options.like.emplace();
  // A NumPy file has its labels and weights apart from X.
  const std::size_t others =
      is_npz(path) ? 0 : training.label_count + (data.has("weight") && training.weighted() ? 1 : 0);
  for (std::size_t c = 0; c < training.inputs + others; ++c) {
    const CsvColumn& column = training.table.columns[c];
    known.columns.push_back(
        {column.name.empty() && c < training.inputs ? problem.table->features[c].name : column.name,
         column.position, c == training.inputs && training.label_count == 1});
  }
  known.may_stand_alone = is_npz(path);
  known.placeholders = problem.table->placeholders && is_npz(path);
  // Between files of two kinds, no position tells where the labels are.
  if (is_npz(path) && training.table.array_columns > 0) {
    known.fewest = known.most = training.table.width;
  } else if (!is_npz(path) && training.table.array_columns == 0) {
    // Where the case gives positions, other columns may follow them or be left off.
    known.fewest = problem.table->by_name ? training.table.width : 0;
    known.most = problem.table->by_name ? training.table.width : limits::csv_columns;
  }
  DataFile test = read_file(data, "test_file", path, options, training.label_count, files, problem);
  if (test.label_count != training.label_count) {
    data.fail("test_file", fmt::format("has {} label(s) in a row, and data.file has {}",
                                       test.label_count, training.label_count));
  }
  return test;
}

/// The rows and the columns that were used.
std::string describe(const DataFile& file) {
  const std::span<const CsvColumn> columns = file.table.columns;
  const auto listed = [&](std::span<const CsvColumn> some) {
    return describe_columns(some, file.table.array_columns > 0);
  };
  std::string text = fmt::format("{}. Features: {}. Label: {}.", file.table.describe_rows(),
                                 listed(columns.first(file.inputs)), listed(file.label_columns()));
  if (!file.weighted()) return text;
  const auto weightless = std::ranges::count(columns.back().values, 0.0);
  return fmt::format(
      "{} Weight: {}{}.", text, listed(columns.last(1)),
      weightless > 0 ? fmt::format(", which is 0 in {} of the rows", weightless) : "");
}

/// The weighted mean and standard deviation of a column, or 0 for that if it is constant.
std::pair<double, double> spread_of(const DataFile& file, const CsvColumn& feature,
                                    const std::vector<std::size_t>& rows) {
  const auto average = [&](const auto& term) {
    long double sum = 0;
    long double total = 0;
    for (const std::size_t row : rows) {
      sum += static_cast<long double>(file.weight(row)) * term(feature.values[row]);
      total += file.weight(row);
    }
    return static_cast<double>(sum / total);
  };
  const double mean = average([](double x) { return x; });
  const double deviation = std::sqrt(average([&](double x) { return (x - mean) * (x - mean); }));
  return {mean, std::isnormal(deviation) && deviation > 1e-14 * std::abs(mean) ? deviation : 0};
}

void standardize(const DataFile& file, const std::vector<std::size_t>& rows,
                 TableDescription& description, std::vector<std::string>& notes) {
  std::vector<CsvColumn> constant;
  for (const CsvColumn& feature : std::span(file.table.columns).first(file.inputs)) {
    const auto [mean, deviation] = spread_of(file, feature, rows);
    const std::string title = column_title(feature);
    if (deviation == 0) {
      constant.push_back({feature.name, feature.position, {}, {}});
    } else if (file.inputs <= most_inputs_noted) {
      notes.push_back(fmt::format(
          "The input from {} is standardised: its mean was {:.10g} and its standard deviation "
          "{:.10g}.",
          title, mean, deviation));
    }
    description.means.push_back(mean);
    description.deviations.push_back(deviation);
  }
  if (!constant.empty()) {
    notes.push_back(
        fmt::format("An input that is constant in the training rows becomes 0 in all rows: {}.",
                    describe_columns(constant)));
  }
  if (file.inputs <= most_inputs_noted) return;
  notes.emplace_back("The inputs are standardised. summary.json has their means and deviations.");
}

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
      for (std::size_t q = first; q < last; ++q) {
        const double x = column[rows[q]];
        xs[q * file.inputs + d] =
            description.means.empty()
                ? x
                : standardized(x, description.means[d], description.deviations[d]);
      }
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
          outputs.means.empty() ? y : standardized(y, outputs.means[k], outputs.deviations[k]));
    }
    samples.weights.push_back(file.weight(row));
  }
  return samples;
}

/// Several labels, or one that is to be standardised, are the numbers that they are.
std::vector<double> plain_labels(const DataFile& file, const std::vector<std::size_t>& rows,
                                 const Loss& loss) {
  std::vector<double> labels(file.table.rows() * file.label_count);
  for (std::size_t k = 0; k < file.label_count; ++k) {
    const CsvColumn& column = file.label_columns()[k];
    for (const std::size_t row : rows) {
      const double y = labels[row * file.label_count + k] = column.values[row];
      if (column.classes.empty() && (!loss.margin() || std::abs(y) == 1)) continue;
      throw InputError(
          fmt::format("{}: {}", file.table.place(row, column),
                      column.classes.empty()
                          ? "each of several labels must be -1 or 1 for a loss of the margin"
                          : "the label is a class, and data.standardize_label needs numbers"));
    }
  }
  return labels;
}

void check_plain_labels(const Section& data, const Loss& loss, bool scaled) {
  if (scaled && (loss.classes() || loss.margin()))
    data.fail("standardize_label", "is for regression, and this loss takes classes. Remove it");
  if (loss.classes())
    data.fail(data.has("label") ? "label" : "file",
              "gives several labels, and the loss takes one, which names each row's class");
  for (const char* key : {"positive", "negative"}) {
    if (data.has(key))
      data.fail(key, scaled ? "does not go with data.standardize_label"
                            : "does not apply to several labels");
  }
}

void standardize_labels(const DataFile& file, const std::vector<std::size_t>& rows,
                        Outputs& outputs, std::vector<std::string>& notes) {
  for (const CsvColumn& label : file.label_columns()) {
    const auto [mean, deviation] = spread_of(file, label, rows);
    outputs.means.push_back(mean);
    // A constant label is only shifted, so that the test rows keep their distance from it.
    outputs.deviations.push_back(deviation > 0 ? deviation : 1);
  }
  notes.emplace_back(
      "The labels are standardised, and the risks are in those units. Predictions are in the "
      "file's. "
      "summary.json has the means and deviations.");
}

void set_test_rows(Samples test, TableDescription& description, Model& model) {
  const long double total = std::accumulate(test.weights.begin(), test.weights.end(), 0.0L);
  for (double& weight : test.weights) weight = static_cast<double>(weight / total);
  description.test_rows = test.size();
  model.test = std::make_shared<Samples>(std::move(test));
}

void describe_columns_of(const Section& data, const DataFile& file, TableDescription& description) {
  const std::vector<CsvRequest> requests = read_columns(data, "features");
  const std::string& first = file.table.columns[0].name;
  description.placeholders = file.table.array_columns > 0
                                 ? first.empty()
                                 : first == "x_1" && is_earlier_python_table(file.table.file_name);
  description.columns = file.table.width;
  for (std::size_t d = 0; d < file.inputs; ++d) {
    const CsvColumn& column = file.table.columns[d];
    description.features.push_back(
        {description.placeholders ? fmt::format("x_{}", column.position + 1) : column.name,
         column.position + 1});
    if (column.name.empty() || requests[d].typed_as_number) description.by_name = false;
  }
  const CsvColumn& label = file.table.columns[file.inputs];
  description.label = {label.name, file.table.array_columns > 0 ? 0 : label.position + 1};
}

/// Warns if the table has two classes, of which the training rows lack one.
void check_classes(const DataFile& file, const std::vector<std::size_t>& rows,
                   const std::vector<std::size_t>& training, const LabelMap& map,
                   CaseDraft& problem) {
  std::set<double> labels;
  for (auto row = rows.begin(); row != rows.end() && labels.size() <= 2; ++row)
    labels.insert(file.labels[*row]);
  const double first = file.labels[training.front()];
  const auto is_other = [&](std::size_t row) { return file.labels[row] != first; };
  if (labels.size() != 2 || std::ranges::any_of(training, is_other)) return;
  labels.erase(first);
  problem.warnings.push_back(
      {Code::one_class,
       {{"rows", training.size()}, {"label", excerpt(map.classes_of(*labels.begin()))}}});
}

}  // namespace

TableRows read_table_rows(const Section& data, InputFiles& files, CaseDraft& problem) {
  data.either({"test_file"}, {"test_fraction"});
  const bool scaled = data.flag("standardize", false);
  std::vector<std::string>& notes = problem.notes;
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
    notes.push_back(fmt::format(
        "Of those rows, data.seed = {} chooses {} for training{}.", data.text("seed"),
        split.training.size(),
        split.test.empty() ? "" : fmt::format(" and {} for the test", split.test.size())));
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
    notes.push_back("Test rows from " + describe(test));
  }
  return {samples_of(file, split.training, *description, outputs, true), outputs};
}

}  // namespace mirrorflow
