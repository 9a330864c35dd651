#include "input/tables/csv_doubts.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace mirrorflow {
namespace {

/// The word by which a field such as "Total:" or "Mean (n = 8)" marks a summary, or nothing.
std::string summary_word(std::string_view field) {
  static const Names totals{"total", "totals", "subtotal", "grandtotal"};
  static const Names others{"sum", "mean", "average", "avg", "median"};
  field = trimmed(field.substr(0, field.find_first_of(":(")));
  if (field.ends_with(" Total") || field.ends_with(" total")) return "total";
  const std::string word = folded(field);
  if (std::ranges::count(totals, word) > 0) return "total";
  return std::ranges::count(others, word) > 0 ? word : "";
}

}  // namespace

CsvDoubts::CsvDoubts(const CsvLayout& layout, const CsvOptions& options,
                     std::vector<std::size_t> positions)
    : layout_(layout),
      options_(options),
      positions_(std::move(positions)),
      used_(std::ranges::max(positions_) + 1) {
  for (const std::size_t position : positions_) used_[position] = true;
}

Refusal CsvDoubts::fault(std::size_t row, const Message& what) const {
  return Refusal(Code::doubtful_row, "{}: {}", options_.row(row), what);
}

/// Two stray quotes enclose the end of one row and the start of another, and so a row's numbers.
void CsvDoubts::check_quotes(const CsvRow& row) const {
  const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
  if (std::ranges::none_of(row.text, is_line_end) || options_.keep_rows.contains(row.number))
    return;
  for (std::string field : row.fields) {
    if (any_number(field)) continue;
    std::ranges::replace_if(field, is_line_end, layout_.separator);
    const std::vector<std::string> pieces = split(field, layout_.separator);
    const std::size_t numbers = std::ranges::count_if(
        pieces, [](const auto& piece) { return any_number(piece).has_value(); });
    if (numbers == 0 || numbers + 1 < positions_.size()) continue;
    throw fault(
        row.number,
        {"a quote opens here and closes in a later line, and so swallows what looks like "
         "data.\nRemove the stray quotes. If the text really has line breaks, set {} = [{}]",
         options_.key("keep_rows"), row.number});
  }
}

bool CsvDoubts::is_comment(const CsvRow& row) {
  if (!row.starts_with_hash()) return false;
  if (options_.comments) return *options_.comments;
  const std::string& first = row.fields[0];
  if (first == "#" && layout_.separator == ' ') return true;
  if (std::ranges::none_of(positions_,
                           [&](auto k) { return any_number(row.field(k)).has_value(); })) {
    // Unless the row is as long as the others, and may be one whose values are all missing.
    const bool gaps =
        std::ranges::all_of(positions_, [&](auto k) { return marks_missing(row.field(k)); });
    if (gaps && row.count >= used_.size()) comments_with_numbers_.add(row.number);
    return true;
  }
  const bool spaced = first == "#" || first.starts_with("# ");
  const bool full = row.fields.size() == layout_.width || row.count == layout_.width;
  // Where the first column is read, "# 0.5" cannot be a value.
  if (!spaced || (full && !used_[0])) return false;
  comments_with_numbers_.add(row.number);
  return true;
}

void CsvDoubts::check_length(const CsvRow& row) const {
  const bool has_header = !layout_.header.empty();
  if (row.fields.size() <= layout_.width || (!has_header && !options_.all_columns())) return;
  Message advice("A value with \"{}\" in it needs quotes", layout_.separator);
  if (has_header && shapes_.empty() && row.fields.size() == layout_.width + 1) {
    advice = {
        "If each row starts with its name or number, for which the header has no title, set {} = "
        "true. {}",
        options_.key("row_names"), advice};
  }
  throw fault(row.number,
              {"there are `values={}` values, but the table has `columns={}` columns.\n{}",
               row.fields.size(), layout_.width, advice});
}

void CsvDoubts::add(const CsvRow& row) {
  std::size_t last_number = row.fields.size();
  while (last_number > 0 && !any_number(row.fields[last_number - 1])) --last_number;
  shapes_[{row.count, last_number}].add(row.number);
  if (row.starts_with_hash()) hash_rows_.add(row.number);
  if (!options_.keep_rows.contains(row.number)) note_summary_word(row);
}

/// Only the first text in a row can be its name.
void CsvDoubts::note_summary_word(const CsvRow& row) {
  for (std::size_t k = 0; k < row.fields.size(); ++k) {
    const std::string& field = row.fields[k];
    if ((k < used_.size() && used_[k]) || field.empty() || any_number(field)) continue;
    if (const std::string word = summary_word(field); !word.empty()) {
      summary_words_[word].add(row.number);
    }
    return;
  }
}

void CsvDoubts::finish(const CsvTable& table) const {
  if (!options_.ragged) {
    check_shapes();
    check_header_length();
  }
  if (!options_.comments) check_comments(table.rows());
  if (options_.every_row) return;
  check_summary_words(table.rows());
  check_last_row(table);
}

/// A lost or an extra field moves all that follow, and so the row's last number. Notes that are
/// left off the end of a row move nothing.
void CsvDoubts::check_shapes() const {
  const auto& [usual, usual_rows] =
      *std::ranges::max_element(shapes_, {}, [](const auto& entry) { return entry.second.count; });
  const std::pair<const Shape, Tally>* odd = nullptr;
  bool last_number_moves = false;
  for (const auto& entry : shapes_) {
    const bool moved = entry.first.second != usual.second;
    last_number_moves = last_number_moves || moved;
    if (entry.first.first != usual.first && (odd == nullptr || moved)) odd = &entry;
  }
  if (odd == nullptr || !last_number_moves) return;
  const std::size_t count = odd->first.first;
  throw fault(
      odd->second.first,
      {"there are `values={}` values, but row `other_row={}` has `columns={}`, so the columns may "
       "have shifted.\n{}. If the rows "
       "differ only at their ends, set {} = true",
       count, usual_rows.first, usual.first,
       count < usual.first ? "A blank needs its separator, or NA between spaces"
                           : "A value with the separator in it, such as 1,250, needs quotes",
       options_.key("ragged")});
}

/// A name with the separator in it counts as two, and moves the names that follow.
void CsvDoubts::check_header_length() const {
  const std::size_t longest = shapes_.rbegin()->first.first;
  const bool by_name = std::ranges::any_of(
      options_.columns, [](const CsvRequest& request) { return !to_number(request.column); });
  const bool skips_a_name = std::find(used_.begin() + 1, used_.end(), false) != used_.end();
  if (layout_.header.size() <= longest || !by_name || !skips_a_name) return;
  throw fault(layout_.header_row,
              {"the header has `names={}` names, but no row has more than `values={}` values.\nA "
               "name with \"{}\" "
               "in it needs quotes. If the last columns are just empty, set {} = true",
               layout_.header.size(), longest, layout_.separator, options_.key("ragged")});
}

/// If every row starts with #, that is part of the rows' names.
void CsvDoubts::check_comments(std::size_t rows) const {
  if (hash_rows_.count == 0 || (hash_rows_.count == rows && comments_with_numbers_.count == 0)) {
    return;
  }
  throw fault(hash_rows_.count < rows ? hash_rows_.first : comments_with_numbers_.first,
              {"the row starts with #, and may be data or a comment.\nSet {} to true to leave out "
               "all such rows, or to false to read them",
               options_.key("comments")});
}

Refusal CsvDoubts::summary_fault(std::size_t row, const Message& why) const {
  return fault(row, {"{0}, and so looks like a total or other summary.\nSet {1} = [{3}] to leave "
                     "it out, or {2} = [{3}] if it is data",
                     why, options_.key(options_.skip_key), options_.key("keep_rows"), row});
}

/// A word such as "mean" that comes often is a category, and no summary.
void CsvDoubts::check_summary_words(std::size_t rows) const {
  for (const auto& [word, tally] : summary_words_) {
    if (tally.count == rows || (word != "total" && tally.count > 1)) continue;
    throw summary_fault(tally.first, {"the row is named `summary=\"{}\"`", word});
  }
}

/// Finds a total in any language, or without a name.
void CsvDoubts::check_last_row(const CsvTable& table) const {
  if (table.rows() < 4 || options_.keep_rows.contains(table.row_numbers.back())) return;
  std::size_t sums = 0;
  bool telling = false;  // small whole numbers add up by chance, as in a truth table
  for (const CsvColumn& column : table.columns) {
    if (!column.classes.empty()) continue;
    const double last = column.values.back();
    long double sum = 0;
    long double size = 0;
    for (std::size_t row = 0; row + 1 < table.rows(); ++row) {
      sum += column.values[row];
      size += std::abs(column.values[row]);
    }
    if (std::abs(sum - last) > 1e-6 * std::abs(last) + 1e-14 * size) return;
    ++sums;
    telling = telling || last != std::floor(last) || std::abs(last) >= 10;
  }
  if (sums < 2 || !telling) return;
  throw summary_fault(table.row_numbers.back(), "the row is the `summary=sum` of those above it");
}

}  // namespace mirrorflow
