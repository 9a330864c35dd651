// Where the table lies in a file whose columns are given by their positions.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/text.hpp"
#include "input/tables/csv_reading.hpp"

namespace mirrorflow::csv {
namespace {

class ByPosition {
 public:
  ByPosition(const Reading& reading, const CsvOptions& options)
      : reading_(reading),
        options_(options),
        wanted_(reading.width, options.all_columns()),
        usual_numbers_(usual_numbers(reading)) {
    for (const CsvRequest& request : options.columns) {
      const double position = to_number(request.column).value_or(0);
      if (position < 1 || position > wanted_.size()) continue;
      const auto k = static_cast<std::size_t>(position) - 1;
      wanted_[k] = !request.may_name_classes;
      if (request.may_name_classes) label_ = k;
    }
    if (std::ranges::count(wanted_, true) == 0) wanted_.flip();
  }

  CsvLayout layout() const {
    const auto& rows = reading_.rows;
    auto first = std::ranges::find_if(rows, [&](const Row& row) { return is_whole(row); });
    if (first == rows.end()) return {};
    // A faulty first row must not pass for a title or a header, and so be lost.
    for (auto row = first; row != rows.begin();) {
      --row;
      if (row->comment) continue;
      if (!may_be_data(*row)) break;
      first = row;
    }
    if (options_.header != false) {
      if (const Row* header = header_above(first)) return below(*header);
      if (options_.header || is_pandas_header(*first)) return below(*first);
      if (numbers_the_columns(first)) {
        throw Refusal(Code::doubtful_row,
                      "{}: \"{}\" may be a header that numbers the columns.\nSet {} to "
                      "true if it is, and to false if the row is data",
                      options_.row(first->number), excerpt(first->text), options_.key("header"));
      }
    } else if (first != rows.begin() && is_full(first[-1]) && !first[-1].comment) {
      --first;
    }
    CsvLayout layout{reading_.separator,
                     {},
                     0,
                     first->number,
                     reading_.width,
                     options_.row_names.value_or(false)};
    // Rows that start with # are judged one by one, also before the first that does not.
    while (first != rows.begin() && (--first)->comment) {
      if (is_full(*first)) layout.first_row = first->number;
    }
    for (const Row& row : rows) {
      if (options_.all_columns() || row.number < layout.first_row || !row.has_number()) continue;
      layout.width = std::max(layout.width, row.fields.size());
    }
    return layout;
  }

 private:
  using Rows = std::vector<Row>::const_iterator;

  /// How many of the wanted columns have a field that passes the test.
  template <class Test>
  std::size_t count_wanted(const Row& row, const Test& test) const {
    std::size_t count = 0;
    for (std::size_t k = 0; k < wanted_.size(); ++k) {
      count += wanted_[k] && test(row.field(k));
    }
    return count;
  }

  bool is_full(const Row& row) const { return row.fields.size() >= reading_.width; }

  bool is_whole(const Row& row) const {
    const std::size_t numbers = count_wanted(row, is_number);
    if (row.comment || numbers == 0) return false;
    if (row.fields.size() == reading_.width) return true;
    return (row.count == reading_.count || numbers == std::ranges::count(wanted_, true)) &&
           may_be_data(row);
  }

  bool has_label(const Row& row) const {
    if (label_ >= row.fields.size()) return false;
    const std::string& label = row.fields[label_];
    return is_number(label) || std::ranges::any_of(reading_.rows, [&](const Row& other) {
             return other.has_number() && label_ < other.fields.size() &&
                    other.fields[label_] == label && &other != &row;
           });
  }

  bool stray_quote_hides_numbers(const Row& row) const {
    const auto has_quote = [](const std::string& field) {
      return field.find('"') != std::string::npos;
    };
    if (std::ranges::none_of(row.fields, has_quote)) return false;
    std::size_t numbers = 0;
    for (const std::string& piece : split(row.text, '"')) {
      numbers +=
          is_number(piece) ? 1 : std::ranges::count_if(split(piece, reading_.separator), is_number);
    }
    return numbers > 0 && numbers + 1 >= usual_numbers_;
  }

  /// Whether one slip could have made it from a row of data.
  bool may_be_data(const Row& row) const {
    if (stray_quote_hides_numbers(row)) return true;
    const std::size_t numbers = count_wanted(row, is_number);
    const std::size_t gaps = count_wanted(row, marks_missing);
    const std::size_t words = std::ranges::count(wanted_, true) - numbers - gaps;
    if (!row.has_number()) return has_label(row) || (is_full(row) && words == 0);
    if (words == 0 || row.numbers() + 1 >= usual_numbers_) return true;
    return row.fields.size() == reading_.width && (numbers > 0 || has_label(row));
  }

  const Row* header_above(Rows first) const {
    while (first != reading_.rows.begin()) {
      const Row& row = *--first;
      const bool struck_out = row.comment && count_wanted(row, is_number) > 0;
      if (!struck_out && (is_full(row) || has_row_names(reading_, row, options_))) return &row;
      if (!row.comment) break;
    }
    return nullptr;
  }

  CsvLayout below(const Row& header) const {
    return below_header(reading_, header, headers_in(reading_, header).front(), options_);
  }

  static bool counts_from(double start, const Fields& fields, std::size_t skipped = 0) {
    for (std::size_t k = skipped; k < fields.size(); ++k) {
      if (fields[k] != fmt::format("{:.0f}", start + (k - skipped))) return false;
    }
    return true;
  }

  /// ",0,1,2": an unnamed index, and columns that have no names either.
  static bool is_pandas_header(const Row& row) {
    return row.fields[0].empty() && counts_from(0, row.fields, 1);
  }

  /// Whether it is 0, 1, 2 and so on, or counts up from another number above rows with fractions.
  bool numbers_the_columns(Rows first) const {
    const Fields& fields = first->fields;
    const std::size_t skipped = is_number(fields[0]) ? 0 : 1;
    if (fields.size() < skipped + 2) return false;
    const std::optional<double> start = to_number(fields[skipped]);
    if (!start || !counts_from(*start, fields, skipped)) return false;
    const auto is_fraction = [](std::string_view field) {
      const double number = any_number(field).value_or(0);
      return number != std::floor(number);
    };
    return (*start == 0 && fields.size() > 2) ||
           std::any_of(first + 1, reading_.rows.end(),
                       [&](const Row& row) { return count_wanted(row, is_fraction) > 0; });
  }

  const Reading& reading_;
  const CsvOptions& options_;
  std::vector<bool> wanted_;   ///< whether each column must hold numbers
  std::size_t usual_numbers_;  ///< in a row
  std::size_t label_ = std::string::npos;
};

}  // namespace

CsvLayout layout_by_position(const Reading& reading, const CsvOptions& options) {
  return ByPosition(reading, options).layout();
}

}  // namespace mirrorflow::csv
