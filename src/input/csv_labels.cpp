#include "input/csv_labels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

#include "core/failure.hpp"
#include "model/labels.hpp"

namespace mirrorflow {
namespace {

/// Of two words: one that plainly means "yes", or else the one without a minus sign where that is
/// all their difference, or else the later in the alphabet.
bool is_more_positive(std::string_view word, std::string_view other) {
  const std::vector<std::string> both{std::string(unquoted(word)), std::string(unquoted(other))};
  for (const char* yes : {"yes", "true", "positive", "pos", "+"}) {
    if (const std::size_t index = find_class(both, yes); index < 2) return index == 0;
  }
  const auto rank = [](std::string text) {
    if (const auto at = text.find("\u2212"); at != std::string::npos) text.replace(at, 3, 1, '-');
    std::string letters = folded(text);
    std::erase(letters, '+');
    return std::tuple(letters, -std::ranges::count(text, '-'), folded(text), text);
  };
  return rank(both[0]) > rank(both[1]);
}

}  // namespace

std::string column_title(const CsvColumn& column) {
  return column.name.empty() ? fmt::format("column {}", column.position + 1)
                             : fmt::format("column \"{}\"", column.name);
}

LabelMap::LabelMap(const Section& data, const CsvTable& table, const CsvColumn& labels, Rows rows,
                   const Loss& loss)
    : title_(column_title(labels)), classes_(labels.classes), one_hot_(loss.classes()) {
  if (one_hot_) {
    collect(labels, rows);
    sort_classes(data);
    return;
  }
  std::vector<std::size_t> all(table.rows());
  std::iota(all.begin(), all.end(), 0);
  collect(labels, all);
  // A row without weight may name one of two classes, but makes no third.
  if (values_.size() > 2 && !data.has("positive")) collect(labels, rows);
  choose_positive(data, table, labels, loss);
  if (!positive_ && data.has("negative"))
    data.fail("negative", "has no class to relabel.\nName the other one in data.positive");
  negative_ = positive_ ? read_negative_label(data, loss) : negative_label_of(loss);
}

void LabelMap::collect(const CsvColumn& labels, Rows rows) {
  values_.clear();
  for (const std::size_t row : rows) {
    if (has(labels.values[row])) continue;
    values_.push_back(labels.values[row]);
    if (values_.size() == 3) third_row_ = row;
    if (values_.size() > most_classes) return;
  }
}

bool LabelMap::has(double value) const {
  return std::ranges::find(values_, value) != values_.end();
}

bool LabelMap::within(double a, double b) const { return has(a) + has(b) == values_.size(); }

Value LabelMap::as_written(double value) const {
  return classes_.empty() ? Value::of(value) : Value::of(classes_[static_cast<std::size_t>(value)]);
}

std::string LabelMap::listing() const {
  return excerpt(classes_.empty() ? fmt::format("{}", fmt::join(values_, ", "))
                                  : fmt::format("{}", fmt::join(classes_, ", ")));
}

void LabelMap::sort_classes(const Section& data) {
  for (const char* key : {"positive", "negative"}) {
    if (data.has(key))
      data.fail(Code::key_conflict, key,
                "does not apply to a loss with an output for each class.\nRemove it");
  }
  if (values_.size() > most_classes) {
    data.fail("file",
              "has more than {} different values in {}, which is the limit for classes.\nFor "
              "regression, use the \"squared\" or \"huber\" loss",
              most_classes, title_);
  }
  if (values_.size() < 2) {
    data.fail("file", "has only the label `label={}`, and the loss needs two classes or more",
              excerpt(as_written(values_[0]).toml()));
  }
  std::ranges::sort(values_, [&](double a, double b) {
    return classes_.empty() ? a < b : as_written(a).text < as_written(b).text;
  });
}

std::vector<std::string> LabelMap::class_names() const {
  std::vector<std::string> names;
  for (const double value : one_hot_ ? values_ : std::vector<double>())
    names.push_back(classes_.empty() ? fmt::format("{}", value + 0.0) : as_written(value).text);
  return names;
}

void LabelMap::choose_positive(const Section& data, const CsvTable& table, const CsvColumn& labels,
                               const Loss& loss) {
  const bool words = !classes_.empty();
  if (data.has("positive")) {
    if (values_.size() > most_classes) {
      data.fail("positive", "needs classes, but {} has more than {} different values", title_,
                most_classes);
    }
    const std::string typed = data.text("positive");
    positive_ = words ? find_class(classes_, trimmed(typed)) : to_number(unquoted(typed));
    data.require(positive_ && has(*positive_), "positive",
                 {"one of the labels (`labels={}`)", listing()});
    if (words || to_number(typed)) data.table().set("positive", as_written(*positive_));
    return;
  }
  // Numbers stay, unless the loss is written for two others.
  const bool zero = data.has("negative") || negative_label_of(loss) == 0;
  if (!words && (within(-1, 1) ? !has(-1) || !zero : !loss.margin())) return;
  if (values_.size() > 2) {
    const auto spelt = [&](std::size_t k) { return excerpt(as_written(values_[k]).toml()); };
    throw Refusal(Code::bad_label,
                  "{}: the label `label={}` is a third `third={}`, after {} and {}.\nTo set one "
                  "class against the rest, name it in `data.positive`. To tell all apart, use the "
                  "\"softmax\" loss{}",
                  table.place(third_row_, labels), spelt(2), words ? "class" : "value", spelt(0),
                  spelt(1), words ? "" : ". For regression, use the \"squared\" or \"huber\" loss");
  }
  if (words && values_.size() == 1)
    data.fail("positive", "is needed: every label is {}", as_written(values_[0]).toml());
  if (!words && !within(0, 1) && !within(-1, 1)) {
    data.fail("label",
              "has the values {}, but the loss needs -1 and 1.\nSet `data.positive` to the value "
              "that stands for +1",
              fmt::join(values_, " and "));
  }
  positive_ =
      words ? values_[is_more_positive(as_written(values_[1]).text, as_written(values_[0]).text)]
            : 1;
  data.table().set("positive", as_written(*positive_));
}

std::vector<double> LabelMap::operator()(const CsvTable& table, CsvColumn labels, Rows rows) const {
  if (!one_hot_ && !positive_ && classes_.empty() && labels.classes.empty() && !within(-1, 1) &&
      !within(0, 1))
    return std::move(labels.values);
  // A column's words are numbered in the order in which its own file has them.
  std::vector<double> indices;
  for (const std::string& word : labels.classes) indices.push_back(find_class(classes_, word));
  std::vector<double> indicators(one_hot_ ? table.rows() * values_.size() : 0);
  for (const std::size_t row : rows) {
    double& label = labels.values[row];
    const auto k = static_cast<std::size_t>(indices.empty() ? 0 : label);
    const double value = indices.empty() ? label : indices[k];
    if (indices.empty() != classes_.empty() || !has(value)) {
      throw Refusal(
          Code::bad_label,
          "{}: the label `label={}` is not among those of the training rows (`labels={}`)",
          table.place(row, labels),
          excerpt((indices.empty() ? Value::of(label) : Value::of(labels.classes[k])).toml()),
          listing());
    }
    if (positive_) label = value == *positive_ ? 1 : negative_;
    if (one_hot_)
      indicators[row * values_.size() + (std::ranges::find(values_, value) - values_.begin())] = 1;
  }
  return std::move(one_hot_ ? indicators : labels.values);
}

std::string LabelMap::classes_of(double label) const {
  if (!positive_ || label == 1) return as_written(positive_.value_or(label)).toml();
  std::vector<std::string> rest;
  for (const double value : values_) {
    if (value != *positive_) rest.push_back(as_written(value).toml());
  }
  return fmt::format("{}", fmt::join(rest, ", "));
}

void LabelMap::describe(std::vector<Message>& notes) const {
  if (one_hot_) {
    notes.push_back({"The outputs are the {} classes in {}: {}.", values_.size(), title_,
                     excerpt(fmt::format("{}", fmt::join(class_names(), ", ")))});
    return;
  }
  if (!positive_) {
    if (values_.size() != 2 || !within(0, 1) || negative_ == 0) return;
    notes.push_back(
        {"The labels 0 and 1 in {} are used as they are. Set data.positive = 1 to make them -1 and "
         "+1.",
         title_});
    return;
  }
  const std::size_t rest = values_.size() - has(*positive_);
  notes.push_back({"Labels in {}: {} is +1{}. data.positive chooses the class that is +1.", title_,
                   classes_of(1),
                   rest == 0 ? ""
                             : fmt::format(" and {} {} {}", classes_of(negative_),
                                           rest == 1 ? "is" : "are", negative_)});
}

std::vector<double> plain_labels(const DataFile& file, const std::vector<std::size_t>& rows,
                                 const Loss& loss) {
  std::vector<double> labels(file.table.rows() * file.label_count);
  for (std::size_t k = 0; k < file.label_count; ++k) {
    const CsvColumn& column = file.label_columns()[k];
    for (const std::size_t row : rows) {
      const double y = labels[row * file.label_count + k] = column.values[row];
      if (column.classes.empty() && (!loss.margin() || std::abs(y) == 1)) continue;
      throw Refusal(
          Code::bad_label, "{}: {}", file.table.place(row, column),
          Message(column.classes.empty()
                      ? "each of several labels must be `rule=-1 or 1` for a loss of the margin"
                      : "the label is a class, and `data.standardize_label` needs numbers"));
    }
  }
  return labels;
}

void check_plain_labels(const Section& data, const Loss& loss, bool scaled) {
  if (scaled && (loss.classes() || loss.margin()))
    data.fail(Code::key_conflict, "standardize_label",
              "is for regression, and this loss takes classes.\nRemove it");
  if (loss.classes())
    data.fail(Code::size_mismatch, data.has("label") ? "label" : "file",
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
