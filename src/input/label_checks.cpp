#include "input/label_checks.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/failure.hpp"
#include "core/text.hpp"

namespace mirrorflow {

std::vector<double> plain_labels(const DataFile& file, const std::vector<std::size_t>& rows,
                                 const Loss& loss) {
  std::vector<double> labels(file.table.rows() * file.label_count);
  for (std::size_t k = 0; k < file.label_count; ++k) {
    const CsvColumn& column = file.label_columns()[k];
    for (const std::size_t row : rows) {
      const double y = labels[row * file.label_count + k] = column.values[row];
      if (column.classes.empty() && (!loss.margin() || std::abs(y) == 1)) continue;
      throw Refusal(Code::bad_label, "{}: {}", file.table.place(row, column),
                    column.classes.empty()
                        ? "each of several labels must be -1 or 1 for a loss of the margin"
                        : "the label is a class, and data.standardize_label needs numbers");
    }
  }
  return labels;
}

void check_plain_labels(const Section& data, const Loss& loss, bool scaled) {
  if (scaled && (loss.classes() || loss.margin()))
    data.fail("standardize_label", "is for regression, and this loss takes classes.\nRemove it");
  if (loss.classes())
    data.fail(data.has("label") ? "label" : "file",
              "gives several labels, and the loss takes one, which names each row's class");
  for (const char* key : {"positive", "negative"}) {
    if (data.has(key))
      data.fail(key, scaled ? "does not go with data.standardize_label"
                            : "does not apply to several labels");
  }
}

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

}  // namespace mirrorflow
