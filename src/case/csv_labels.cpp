#include "case/csv_labels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

/// A word that plainly means "yes", or else the later of the two in the alphabet.
std::size_t default_positive(const std::vector<std::string>& classes) {
  for (const char* word : {"yes", "true", "positive", "pos", "+"}) {
    if (const std::size_t index = find_class(classes, word); index < classes.size()) return index;
  }
  return folded(classes[1]) > folded(classes[0]) ? 1 : 0;
}

}  // namespace

std::string column_title(const CsvColumn& column) {
  return column.name.empty() ? fmt::format("column {}", column.position + 1)
                             : fmt::format("column \"{}\"", column.name);
}

LabelMap::LabelMap(const Section& data, const CsvTable& table, const CsvColumn& labels, bool margin)
    : title_(column_title(labels)), classes_(labels.classes) {
  for (std::size_t row = 0; row < table.rows() && values_.size() <= most_classes; ++row) {
    if (has(labels.values[row])) continue;
    values_.push_back(labels.values[row]);
    if (values_.size() == 3) third_row_ = row;
  }
  choose_positive(data, table, labels, margin);
  if (positive_) data.table().set("positive", as_written(*positive_));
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

void LabelMap::choose_positive(const Section& data, const CsvTable& table, const CsvColumn& labels,
                               bool margin) {
  const bool words = !classes_.empty();
  if (data.has("positive")) {
    if (values_.size() > most_classes) {
      data.fail("positive", fmt::format("needs classes, but {} has more than {} different values",
                                        title_, most_classes));
    }
    const std::string typed = data.text("positive");
    positive_ = words ? find_class(classes_, trimmed(typed)) : to_number(typed);
    return data.require(positive_ && has(*positive_), "positive",
                        fmt::format("one of the labels ({})", listing()));
  }
  if (!words && (!margin || within(-1, 1))) return;
  if (values_.size() > 2) {
    const auto spelt = [&](std::size_t k) { return excerpt(as_written(values_[k]).toml()); };
    throw InputError(fmt::format(
        "{}: the label {} is a third {}, after {} and {}. To set one class against the rest, name "
        "it in data.positive{}",
        table.place(third_row_, labels), spelt(2), words ? "class" : "value", spelt(0), spelt(1),
        words ? "" : ". For regression, use the \"squared\" or \"huber\" loss"));
  }
  if (classes_.size() == 1)
    data.fail("positive", fmt::format("is needed: every label is \"{}\"", classes_[0]));
  if (!words && !within(0, 1)) {
    data.fail("label", fmt::format("has the values {}, but the loss needs -1 and 1. Set "
                                   "data.positive to the value that stands for +1",
                                   fmt::join(values_, " and ")));
  }
  positive_ = words ? default_positive(classes_) : 1;
}

std::vector<double> LabelMap::operator()(const CsvTable& table, CsvColumn labels) const {
  if (!positive_ && classes_.empty() && labels.classes.empty() && !within(-1, 1) && !within(0, 1))
    return std::move(labels.values);
  // A column's words are numbered in the order in which its own file has them.
  std::vector<double> indices;
  for (const std::string& word : labels.classes) indices.push_back(find_class(classes_, word));
  for (std::size_t row = 0; row < labels.values.size(); ++row) {
    double& label = labels.values[row];
    const auto k = static_cast<std::size_t>(indices.empty() ? 0 : label);
    const double value = indices.empty() ? label : indices[k];
    if (indices.empty() != classes_.empty() || !has(value)) {
      throw InputError(fmt::format(
          "{}: the label {} is not among those of the training rows ({})", table.place(row, labels),
          excerpt((indices.empty() ? Value::of(label) : Value::of(labels.classes[k])).toml()),
          listing()));
    }
    if (positive_) label = value == *positive_ ? 1 : -1;
  }
  return std::move(labels.values);
}

void LabelMap::describe(TableDescription& description, std::vector<std::string>& notes) const {
  if (!positive_) {
    if (values_.size() != 2 || !within(0, 1)) return;
    notes.push_back(fmt::format(
        "The labels 0 and 1 in {} are used as they are. Set data.positive = 1 to make them -1 and "
        "+1.",
        title_));
    return;
  }
  description.positive = as_written(*positive_).toml();
  for (const double value : values_) {
    if (value != *positive_) description.negatives.push_back(as_written(value).toml());
  }
  const std::vector<std::string>& rest = description.negatives;
  notes.push_back(fmt::format(
      "Labels in {}: {} is +1{}. data.positive chooses the class that is +1.", title_,
      description.positive,
      rest.empty()
          ? ""
          : fmt::format(" and {} {} -1", fmt::join(rest, ", "), rest.size() == 1 ? "is" : "are")));
}

}  // namespace mirrorflow
