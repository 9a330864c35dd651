#include "input/tables/csv_rows.hpp"

#include "core/failure.hpp"
#include "core/input_file.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace mirrorflow {
namespace {

constexpr auto nowhere = std::string_view::npos;

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

class Splitter {
 public:
  Splitter(const Message& name, char separator, const std::function<void(const CsvRow&)>& visit)
      : name_(name), separator_(separator), visit_(visit) {}

  /// Visits the whole rows at the start of the text, and returns what is left. If the text is not
  /// the `last` of the file, a row that reaches its end may go on.
  std::string_view split(std::string_view text, bool last) {
    while (!text.empty()) {
      const std::size_t end = read_row(text);
      if (std::min(end, text.size()) > limits::csv_row_bytes) {
        throw fault({"the row is longer than the limit of `limit={}` MiB. Is a quote left open?",
                     limits::csv_row_bytes / limits::mebibyte});
      }
      // One more character is needed to tell CR from CRLF.
      if (end == nowhere || (!last && end + 1 >= text.size())) break;
      row_.fields.resize(row_.count);
      while (!row_.fields.empty() && row_.fields.back().empty()) row_.fields.pop_back();
      row_.text = text.substr(0, end);
      visit_(row_);
      ++row_.number;
      text.remove_prefix(end);
      if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
    }
    return text;
  }

 private:
  Refusal fault(const Message& what) const {
    return Refusal(Code::over_limit, "{}, row `row={}`: {}", name_, row_.number, what);
  }

  bool ends_field(std::string_view text, std::size_t at) const {
    return at == text.size() || text[at] == separator_ || is_line_end(text[at]) ||
           (separator_ == ' ' && text[at] == '\t');
  }

  std::size_t after_padding(std::string_view text, std::size_t at) const {
    while (!ends_field(text, at) && (text[at] == ' ' || text[at] == '\t')) ++at;
    return at;
  }

  /// Fills the fields. Returns where the row ends, or `nowhere` if a quote is still open.
  std::size_t read_row(std::string_view text) {
    row_.count = 0;
    for (std::size_t at = 0;; ++at) {
      const std::size_t start = after_padding(text, at);
      at = text.substr(start).starts_with('"') ? read_quoted(text, start) : read_plain(text, start);
      if (at == nowhere || at == text.size() || is_line_end(text[at])) return at;
    }
  }

  std::size_t read_plain(std::string_view text, std::size_t start) {
    std::size_t end = start;
    while (!ends_field(text, end)) ++end;
    const std::string_view field = trimmed(text.substr(start, end - start));
    if (separator_ != ' ' || !field.empty()) add_field(field);
    return end;
  }

  /// A quote that is not doubled and does not end the field is kept, as in "a 5" pipe". Such a
  /// field must end on its own line: otherwise its first quote is plain text too, so that no row
  /// is swallowed.
  std::size_t read_quoted(std::string_view text, std::size_t start) {
    unquoted_.clear();
    bool stray_quote = false;
    bool line_break = false;
    for (std::size_t at = start + 1; at < text.size(); ++at) {
      if (text.substr(at).starts_with("\"\"")) {
        ++at;
      } else if (text[at] == '"') {
        if (const std::size_t end = after_padding(text, at + 1); ends_field(text, end)) {
          add_field(trimmed(unquoted_));
          return end;
        }
        stray_quote = true;
      }
      line_break = line_break || is_line_end(text[at]);
      if (stray_quote && line_break) break;
      unquoted_ += text[at];
    }
    return stray_quote ? read_plain(text, start) : nowhere;
  }

  void add_field(std::string_view text) {
    if (row_.count == limits::csv_columns) {
      throw fault({"the row has more than the limit of `limit={}` columns", row_.count});
    }
    if (row_.count == row_.fields.size()) row_.fields.emplace_back();
    row_.fields[row_.count++] = text;
  }

  const Message& name_;
  char separator_;
  const std::function<void(const CsvRow&)>& visit_;
  CsvRow row_;  // kept from row to row, to reuse its storage
  std::string unquoted_;
};

}  // namespace

bool CsvRow::starts_with_hash() const {
  const std::string& first = fields[0];
  const bool is_error = first == "#N/A" || (first.find(' ') == nowhere &&
                                            (first.ends_with('!') || first.ends_with('?')));
  return first.starts_with('#') && !is_error;
}

bool for_each_csv_row(std::istream& text, const Message& name, char separator,
                      const std::function<void(const CsvRow&)>& visit) {
  constexpr std::string_view byte_order_mark = "\ufeff";
  Splitter splitter(name, separator, visit);
  std::vector<char> buffer(1 << 16);
  std::string pending;
  for (bool first = true; text.read(buffer.data(), buffer.size()).gcount() > 0; first = false) {
    std::string_view block(buffer.data(), text.gcount());
    check_is_text(name, block);
    if (first && block.starts_with(byte_order_mark)) block.remove_prefix(byte_order_mark.size());
    pending += block;
    pending.erase(0, pending.size() - splitter.split(pending, false).size());
  }
  if (text.bad()) throw Refusal(Code::unreadable_file, "cannot read all of {}", name);
  return splitter.split(pending, true).empty();
}

}  // namespace mirrorflow
