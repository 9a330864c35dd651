#include "input/tables/csv_numbers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace mirrorflow {
namespace {

constexpr auto nowhere = std::string_view::npos;

/// Whether the text is a whole number with `mark` between its thousands, as in -1,234,567.
bool in_thousands(std::string_view text, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.size() < 5 || text.size() % 4 == 0 || text[0] == '0') return false;
  for (std::size_t k = 0; k < text.size(); ++k) {
    const bool at_mark = (text.size() - k) % 4 == 0;
    if (at_mark ? text[k] != mark : text[k] < '0' || text[k] > '9') return false;
  }
  return true;
}

std::optional<double> with_mark(std::string_view text, char decimal) {
  const char grouping = decimal == '.' ? ',' : '.';
  if (decimal == '.' && text.find(',') == nowhere) return to_number(text);
  std::string plain(text);
  const std::size_t whole = std::min(text.find(decimal), text.size());
  if (text.find(grouping) != nowhere) {
    if (!in_thousands(text.substr(0, whole), grouping) || text.find(grouping, whole) != nowhere) {
      return std::nullopt;
    }
    std::erase(plain, grouping);
  }
  std::replace(plain.begin(), plain.end(), decimal, '.');
  return to_number(plain);
}

/// "1 234,5" and "1'234.5" without their thousands separators, which are never decimal marks.
std::optional<std::string> without_spacing(std::string_view text) {
  for (const std::string_view space : {" ", "'", "\u00a0", "\u202f", "\u2019"}) {
    if (text.find(space) == nowhere) continue;
    std::string plain(text);
    for (auto at = plain.find(space); at != nowhere; at = plain.find(space, at + 1)) {
      plain.replace(at, space.size(), 1, ' ');
    }
    const std::size_t whole = std::min(plain.find_first_of(".,"), plain.size());
    if (!in_thousands(plain.substr(0, whole), ' ') || plain.find(' ', whole) != nowhere) break;
    std::erase(plain, ' ');
    return plain;
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> CsvNumbers::read(std::string_view text, std::size_t row, std::size_t column) {
  if (const std::optional<double> number = read_plain(text, row, column)) return number;
  constexpr std::string_view minus_sign = "\u2212";
  if (text.starts_with(minus_sign)) {
    return read(fmt::format("-{}", text.substr(minus_sign.size())), row, column);
  }
  if (const std::string_view bare = unquoted(text); bare != text && unquoted(bare) == bare)
    return read(bare, row, column);
  const std::optional<std::string> plain = without_spacing(text);
  return plain ? read_plain(*plain, row, column) : std::nullopt;
}

std::optional<double> CsvNumbers::read_plain(std::string_view text, std::size_t row,
                                             std::size_t column) {
  if (mark_ != DecimalMark::automatic) {
    return with_mark(text, mark_ == DecimalMark::point ? '.' : ',');
  }
  const auto last =
      std::find_if(text.rbegin(), text.rend(), [](char c) { return c == '.' || c == ','; });
  if (last == text.rend()) return to_number(text);
  const std::optional<double> number = with_mark(text, *last);
  if (!number) return std::nullopt;
  Use& use = *last == '.' ? point_ : comma_;
  if (use.text.empty()) use = {std::string(text), row, column};
  use.certain = use.certain || !in_thousands(text, *last);
  return number;
}

std::optional<CsvNumbers::Doubt> CsvNumbers::doubt(char separator) const {
  if (!point_.text.empty() && !comma_.text.empty()) {
    const bool comma_later = comma_.row > point_.row;
    const Use& later = comma_later ? comma_ : point_;
    const Use& earlier = comma_later ? point_ : comma_;
    return Doubt{later.row, later.column,
                 Message("`value=\"{}\"` does not have the decimal mark of `other_value=\"{}\"` in "
                         "row `other_row={}`",
                         later.text, earlier.text, earlier.row)};
  }
  const Use& use = comma_.text.empty() ? point_ : comma_;
  if (use.text.empty() || use.certain || (&use == &point_ && separator != ';')) return std::nullopt;
  return Doubt{use.row, use.column,
               Message("`value=\"{}\"` is ambiguous: its mark could set off decimals or thousands",
                       use.text)};
}

std::string_view unquoted(std::string_view text) {
  using Quotes = std::pair<std::string_view, std::string_view>;
  for (const auto& [open, close] : {Quotes{"'", "'"},
                                    {"b'", "'"},
                                    {"\u2018", "\u2019"},
                                    {"\u201c", "\u201d"},
                                    {"\"", "\""},
                                    {"=\"", "\""}}) {
    const std::size_t marks = open.size() + close.size();
    if (text.size() > marks && text.starts_with(open) && text.ends_with(close))
      return trimmed(text.substr(open.size(), text.size() - marks));
  }
  return text;
}

std::optional<double> truth_value(std::string_view text) {
  if (text.size() > 7 || text.starts_with('-')) return std::nullopt;
  const std::string word = folded(unquoted(text));
  return word == "true" || word == "false" ? std::optional<double>(word == "true") : std::nullopt;
}

std::optional<double> any_number(std::string_view text) {
  if (const std::optional<double> number = to_number(text)) return number;
  return CsvNumbers(DecimalMark::automatic).read(text, 0, 0);
}

bool marks_missing(std::string_view text) {
  static const Names marks{"", "?", ".", "na", "n/a", "#n/a", "nan", "null", "<na>"};
  return text != "-" && std::find(marks.begin(), marks.end(), folded(text)) != marks.end();
}

}  // namespace mirrorflow
