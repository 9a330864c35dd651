// The reference of keys, for the terminal and as the manual's page.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "cli/command.hpp"
#include "input/keys.hpp"
#include "model/catalogue.hpp"

namespace mirrorflow::cli {
namespace {

constexpr std::string_view introduction =
    "A case file is made of the tables below. A key that some types list applies to those types "
    "alone. Where the type is \"numbers\", give one for each parameter or input, or one for all. "
    "A column is given by its name, or by its position counted from 1.";

/// The same words in either form.
class Page {
 public:
  explicit Page(bool markdown) : markdown_(markdown) {}

  void heading(std::string_view table) {
    const std::string name = table.empty() ? "Top level" : fmt::format("`[{}]`", table);
    paragraph(markdown_ ? "## " + name : name);
  }

  void paragraph(std::string_view words) {
    if (!text_.empty()) text_ += '\n';
    add(words, "", "");
    in_list_ = false;
  }

  void item(std::string_view words) {
    if (!in_list_) text_ += '\n';
    add(words, markdown_ ? "- " : "  ", markdown_ ? "  " : "      ");
    in_list_ = true;
  }

  /// The manual leaves these to the terminal.
  void example(std::string_view toml) {
    if (!markdown_ && !toml.empty()) text_ += fmt::format("      Example: {}\n", toml);
  }

  const std::string& text() const { return text_; }

 private:
  /// Breaks lines only before a letter, since Markdown takes other signs for markup there.
  void add(std::string_view words, std::string_view first_indent, std::string_view indent) {
    constexpr std::size_t width = 92;
    std::string line(first_indent);
    for (std::string word : split(words, ' ')) {
      const bool may_break = !word.empty() && (word[0] >= 'A' && word[0] != '|');
      if (!markdown_) std::erase(word, '`');
      if (may_break && line.size() + word.size() > width) {
        line.back() = '\n';
        text_ += line;
        line = indent;
      }
      line += word + ' ';
    }
    line.back() = '\n';
    text_ += line;
  }

  bool markdown_;
  bool in_list_ = false;
  std::string text_;
};

template <class Row>
void add_choices(Page& page, std::string_view title, const std::vector<Row>& rows) {
  page.paragraph(title);
  for (const Row& row : rows) {
    std::string words = fmt::format("`{}`: {}.", row.name, row.formula);
    if constexpr (requires { row.keys; }) {
      if (!row.keys.empty()) words += fmt::format(" It takes `{}`.", listed(row.keys));
      page.item(words);
      page.example(row.example);
    } else {
      page.item(words);
    }
  }
}

/// Returns whether the table has any.
bool add_parts(Page& page, std::string_view table) {
  const std::size_t before = page.text().size();
  if (table == "potential") add_choices(page, "Types:", potential_types());
  if (table == "unit") add_choices(page, "Types:", unit_types());
  if (table == "unit") add_choices(page, "Activations:", activation_options());
  if (table == "loss") add_choices(page, "Types:", loss_types());
  if (table == "data") add_choices(page, "Types:", data_types());
  if (table == "velocity") add_choices(page, "Types:", flow_types());
  if (table == "initial") add_choices(page, "Types:", initial_types());
  if (table == "scheme") add_choices(page, "Limiters φ(r):", limiter_options());
  return page.text().size() > before;
}

void add_table(Page& page, const CaseTable& table) {
  page.heading(table.name);
  page.paragraph(table.about);
  if (add_parts(page, table.name)) page.paragraph("Keys:");
  for (const CaseKey& key : table.keys) {
    const std::string fallback = key.fallback.empty() ? ""
                                 : key.fallback == CaseKey::required
                                     ? ", required"
                                     : fmt::format(", default `{}`", key.fallback);
    page.item(fmt::format("`{}` ({}{}). {}", key.name, key.type, fallback, key.meaning));
  }
}

const CaseTable& table_named(const std::string& name) {
  Names names;
  for (const CaseTable& table : case_tables()) {
    if (table.name == name) return table;
    if (!table.name.empty()) names.push_back(table.name);
  }
  throw Refusal(Code::bad_usage, "unknown table \"{}\"; did you mean \"{}\"? The tables are {}",
                excerpt(name), nearest(name, names), listed(names));
}

bool execute(const Invocation& call) {
  const bool markdown = call.has("markdown");
  Page page(markdown);
  if (call.file.empty()) {
    if (markdown) {
      page.paragraph("# Keys");
      page.paragraph(
          "This page is the output of `mirrorflow list --markdown`. In a terminal, `mirrorflow "
          "list TABLE` shows one table, with examples. [Case files](case-file.md) has the rules "
          "for overrides, formulas and data.");
    }
    page.paragraph(introduction);
    for (const CaseTable& table : case_tables()) add_table(page, table);
  } else {
    // A key stands for its table.
    const std::string name = call.file.string();
    add_table(page, table_named(name.substr(0, name.find('.'))));
  }
  if (call.job.ranks.is_root()) std::fputs(page.text().c_str(), stdout);
  return true;
}

}  // namespace

Command list_command() {
  return {"list",
          "[TABLE]",
          "Explain the keys of a case, and its potentials, units and losses",
          false,
          [](po::options_description_easy_init add) {
            add("markdown", "print the manual's page of keys");
          },
          execute,
          /*writes_results=*/false};
}

}  // namespace mirrorflow::cli
