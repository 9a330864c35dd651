// Random tables, saved in every form that docs/case-file.md lists, whole and with one row damaged.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "input/tables/csv_table.hpp"
#include "support/cases.hpp"
#include "support/scratch.hpp"

namespace mirrorflow {
namespace {

class RandomTable {
 public:
  explicit RandomTable(unsigned seed) : random_(seed) {
    separator_ = pick({",", ",", ";", "\t", "|", " ", "   "});
    comma_ = chance(3);
    grouping_ = pick({"", "", comma_ ? "." : ",", " ", "'", "\u00a0"});
    line_end_ = pick({"\n", "\r\n", "\r"});
    quote_all_ = chance(6);
    header_ = static_cast<Header>(below(5));
    if (header_ == r) {  // which quotes no number
      quote_all_ = false;
      comma_ = comma_ && separator_ != ",";
      grouping_ = "";
    }
    for (std::size_t k = 0; k < 3; ++k) kinds_.push_back(wanted);
    for (std::size_t k = below(4); k > 0; --k) kinds_.push_back(chance(2) ? number : text);
    std::ranges::shuffle(kinds_, random_);
    if (header_ == pandas || header_ == r) kinds_.insert(kinds_.begin(), index);
    if (!spaced() && chance(3)) kinds_.push_back(note);
    for (std::size_t row = 0, rows = 5 + below(8); row < rows; ++row) add_row(row);
    request_columns(header_ == none || chance(3));
  }

  const CsvOptions& options() const { return options_; }

  bool matches(const CsvTable& table) const {
    return std::ranges::equal(table.columns, values_, {}, &CsvColumn::values);
  }

  std::string save() {
    Strings lines;
    if (chance(3))
      lines = {pick({"Field trial", "Run 7 of the trial that we made in May", "# saved today"}),
               ""};
    if (header_ != none) lines.push_back(header_line());
    for (const Strings& row : rows_) {
      if (chance(10)) lines.push_back(pick({"", "# a remark"}));
      lines.push_back(fmt::to_string(fmt::join(row, separator_)));
    }
    return fmt::format("{}{}{}", pick({"", "\ufeff"}), fmt::join(lines, line_end_),
                       pick({"", line_end_}));
  }

  /// Does what a slip of the hand does. The right numbers stay what they were.
  void damage() {
    const std::size_t at = chance(3) ? 0 : below(rows_.size());
    Strings& row = rows_[at];
    // A row that both gains a field and leaves off its note is as good a row as any.
    row.resize(kinds_.size());
    const auto field = row.begin() + below(row.size());
    switch (below(10)) {
      case 0:
        row.erase(field);
        break;
      case 1:
        *field = pick({"", "NA", "oops", "#REF!"});
        break;
      case 2:
        row.insert(field, pick({"1", "250", "", "x"}));
        break;
      case 3:
        row.resize(std::max<std::size_t>(field - row.begin(), first_wanted() + 1));
        break;
      case 4:
        field->insert(0, "\"");
        break;
      case 5:
        *field += '"';
        break;
      case 6:
        *field += pick({"x", " kg", "%"});
        break;
      case 7:  // ditto marks in two rows
        *field = rows_[(at + 1) % rows_.size()].back() = "\"";
        break;
      case 8: {  // a copy that is struck out
        // The second line of a field would stay, as a valid row.
        if (row[0].find('\n') != std::string::npos) return damage();
        Strings copy = row;
        copy[0].insert(0, pick({"# ", "#"}));
        rows_.insert(rows_.begin() + at, copy);
        break;
      }
      default:  // a lost line break
        if (at + 1 == rows_.size()) return damage();
        row.insert(row.end(), rows_[at + 1].begin(), rows_[at + 1].end());
        rows_.erase(rows_.begin() + at + 1);
    }
  }

 private:
  enum Kind { wanted, number, text, note, index };
  enum Header { none, plain, numpy, pandas, r };

  std::size_t below(std::size_t count) { return random_() % count; }
  bool chance(std::size_t one_in) { return below(one_in) == 0; }
  std::string pick(const Strings& choices) { return choices[below(choices.size())]; }
  bool spaced() const { return separator_[0] == ' '; }
  std::size_t first_wanted() const { return std::ranges::find(kinds_, wanted) - kinds_.begin(); }

  std::string quoted(const std::string& field, bool always = false) const {
    const bool needed = field.find_first_of(separator_ + "\"\r\n") != std::string::npos;
    if (!always && !quote_all_ && !needed) return field;
    std::string result = "\"";
    for (const char c : field) result += c == '"' ? "\"\"" : std::string(1, c);
    return result + '"';
  }

  /// Two decimals show which mark is the decimal one.
  std::string spelled(long hundredths) {
    const long size = std::abs(hundredths);
    const char mark = comma_ ? ',' : '.';
    const std::string sign = hundredths < 0 ? pick({"-", "-", "\u2212"}) : pick({"", "", "+"});
    if (chance(8)) return fmt::format("{}{}{}{}e-1", sign, size / 10, mark, size % 10);
    std::string whole = std::to_string(size / 100);
    if (whole.size() > 3) whole.insert(whole.size() - 3, grouping_);
    return fmt::format("{}{}{}{:02}", sign, whole, mark, size % 100);
  }

  void add_row(std::size_t number_of_row) {
    Strings& row = rows_.emplace_back();
    std::size_t column = 0;
    for (const Kind kind : kinds_) {
      const long reach = chance(4) ? 900'000 : 300;
      const long hundredths = static_cast<long>(below(2 * reach)) - reach;
      if (kind == wanted) values_[column++].push_back(hundredths / 100.0);
      if (kind == wanted || kind == number) row.push_back(quoted(spelled(hundredths)));
      if (kind == index) row.push_back(quoted(std::to_string(number_of_row + 1), header_ == r));
      if (kind == text)
        row.push_back(quoted(pick({"oat", "a, b; c", "5\" pipe", "two\nlines", "été"})));
      if (kind == note) row.push_back(pick({"", "", "late"}));
    }
    if (kinds_.back() == note && row.back().empty() && header_ != r && number_of_row > 0 &&
        chance(2))
      row.pop_back();
  }

  static std::string name_of(std::size_t position) { return fmt::format("Column{}", position); }

  std::string header_line() const {
    Strings names;
    for (std::size_t k = 0; k < kinds_.size(); ++k) {
      if (kinds_[k] != index) names.push_back(quoted(name_of(k), header_ == r));
      if (kinds_[k] == index && header_ == pandas) names.push_back(quoted("", spaced()));
    }
    const bool comment = header_ == numpy && !quote_all_;
    return fmt::format("{}{}", comment ? "# " : "", fmt::join(names, separator_));
  }

  void request_columns(bool by_position) {
    for (std::size_t k = 0; k < kinds_.size(); ++k) {
      if (kinds_[k] != wanted) continue;
      options_.columns.push_back({by_position ? std::to_string(k + 1) : name_of(k)});
    }
    options_.columns.back().may_name_classes = true;
  }

  std::mt19937 random_;
  std::string separator_;
  std::string grouping_;
  std::string line_end_;
  bool comma_;
  bool quote_all_;
  Header header_;
  std::vector<Kind> kinds_;
  std::vector<Strings> rows_;
  std::vector<std::vector<double>> values_{3};
  CsvOptions options_;
};

constexpr unsigned tables = 2000;

/// The message of the refusal, or nothing if the table was read. Wrong numbers fail the test.
std::optional<std::string> read_back(RandomTable& table, unsigned seed) {
  const Scratch scratch;
  const std::string text = table.save();
  const std::string story =
      fmt::format("seed {}, first column {}:\n{}", seed, table.options().columns[0].column, text);
  try {
    EXPECT_TRUE(table.matches(read_csv(scratch.write("d.csv", text), table.options()))) << story;
  } catch (const InputError& error) {
    return fmt::format("{}\n{}", error.what(), story);
  }
  return std::nullopt;
}

TEST(CsvProperty, EveryDocumentedFormGivesItsNumbersBack) {
  for (unsigned seed = 0; seed < tables; ++seed) {
    RandomTable table(seed);
    if (const auto refusal = read_back(table, seed)) ADD_FAILURE() << *refusal;
  }
}

TEST(CsvProperty, ADamagedRowGivesTheRightNumbersOrARefusal) {
  unsigned refusals = 0;
  for (unsigned seed = 0; seed < tables; ++seed) {
    RandomTable table(seed);
    table.damage();
    refusals += read_back(table, seed).has_value();
  }
  // Damage to a column that is not read is often harmless.
  EXPECT_GT(refusals, tables / 2);
  EXPECT_LT(refusals, tables);
}

}  // namespace
}  // namespace mirrorflow
