#include "input/table_options.hpp"

#include <cmath>
#include <utility>

#include "core/codes.hpp"
#include "input/case_sections.hpp"

namespace mirrorflow {
namespace {

// These keys are read only if they are there, so that no default enters the resolved case.

std::optional<bool> read_answer(const Section& section, std::string_view key) {
  return section.has(key) ? std::optional(section.flag(key, false)) : std::nullopt;
}

std::set<std::size_t> read_rows(const Section& section, std::string_view key) {
  std::set<std::size_t> rows;
  if (!section.has(key)) return rows;
  for (const double row : section.numbers(key)) {
    section.require(row >= 1 && row <= 1e15 && row == std::floor(row), key,
                    "`rule=a list of row numbers`, counted from 1");
    rows.insert(static_cast<std::size_t>(row));
  }
  return rows;
}

}  // namespace

CsvOptions read_table_options(const Section& section, std::string name, const std::string& prefix) {
  CsvOptions options;
  options.section = std::move(name);
  options.decimal = read_enum(section, "decimal", {"auto", "point", "comma"}, options.decimal);
  options.drop_missing =
      section.has("missing") && section.choice("missing", {"refuse", "drop"}) == 1;
  options.header = read_answer(section, "header");
  options.row_names = read_answer(section, "row_names");
  options.comments = read_answer(section, "comments");
  options.ragged = read_answer(section, "ragged").value_or(false);
  options.skip_key = prefix + "skip_rows";
  options.skip_rows = read_rows(section, options.skip_key);
  options.keep_rows = read_rows(section, "keep_rows");
  for (const std::size_t row : options.keep_rows) {
    if (!options.skip_rows.contains(row) || section.has("test_file")) continue;
    section.fail(Code::key_conflict, "keep_rows",
                 {"has row `row={}`, which is also in `other={}`", row, options.key("skip_rows")});
  }
  return options;
}

CsvRequest read_column(const Section& section, std::string_view key) {
  return {section.text(key), false, section.at(key).kind == Value::Kind::number};
}

std::vector<CsvRequest> read_columns(const Section& section, std::string_view key) {
  const std::vector<std::string> names = section.texts(key);
  const Value& typed = section.at(key);
  if (typed.kind != Value::Kind::array) return {read_column(section, key)};
  std::vector<CsvRequest> columns;
  for (const Value& item : typed.items) {
    columns.push_back({names[columns.size()], false, item.kind == Value::Kind::number});
  }
  return columns;
}

}  // namespace mirrorflow
