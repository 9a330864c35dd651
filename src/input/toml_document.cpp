#include "input/toml_document.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "core/failure.hpp"
#include "core/input_file.hpp"
#include "core/limits.hpp"

namespace mirrorflow {
namespace {

/// The position of the last character of the string that opens at `start`.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  const char quote = text[start];
  const std::string triple(3, quote);
  const bool multiline = text.substr(start).starts_with(triple);
  for (std::size_t k = start + (multiline ? 3 : 1); k < text.size(); ++k) {
    if (quote == '"' && text[k] == '\\') {
      ++k;
    } else if (multiline && text.substr(k).starts_with(triple)) {
      return std::min(text.find_first_not_of(quote, k), text.size()) - 1;
    } else if (!multiline && (text[k] == quote || text[k] == '\n')) {
      return k;
    }
  }
  return text.size();
}

/// toml++ recurses once for each bracket and each part of a dotted key, so depth is checked first.
void check_nesting(std::string_view text, Origin origin) {
  int brackets = 0;
  int dots = 0;
  for (std::size_t k = 0; k < text.size(); ++k) {
    const char c = text[k];
    if (c == '"' || c == '\'') k = end_of_string(text, k);
    if (c == '#') k = std::min(text.find('\n', k), text.size()) - 1;
    if (c == '[' || c == '{') ++brackets;
    if (c == ']' || c == '}') --brackets;
    if (c == '.') ++dots;
    if (c == ',' || c == '=' || c == '\n') dots = 0;
    if (brackets <= limits::nesting && dots < limits::nesting) continue;
    if (!origin.overridden) origin.line = 1 + std::count(text.begin(), text.begin() + k, '\n');
    throw Refusal(Code::over_limit,
                  "{}: values are nested too deeply. The limit is `limit={}` levels",
                  origin.describe(), limits::nesting);
  }
}

Value convert(const toml::node& node, Origin origin) {
  if (!origin.overridden) origin.line = static_cast<int>(node.source().begin.line);
  Value value;
  if (const auto* table = node.as_table()) {
    for (const auto& [key, entry] : *table) {
      value.items.emplace_back(convert(entry, origin)).key = key.str();
    }
  } else if (const auto* array = node.as_array()) {
    value.kind = Value::Kind::array;
    for (const toml::node& item : *array) value.items.push_back(convert(item, origin));
  } else if (const auto* integer = node.as_integer()) {
    value = Value::of(static_cast<double>(integer->get()));
  } else if (const auto* real = node.as_floating_point()) {
    value = Value::of(real->get());
  } else if (const auto* flag = node.as_boolean()) {
    value = Value::flag(flag->get());
  } else if (const auto* text = node.as_string()) {
    value = Value::of(text->get());
  } else {  // no key takes a date or a time, so one is kept as it was spelt
    std::ostringstream spelling;
    spelling << toml::toml_formatter(node);
    value = Value::of(spelling.str());
  }
  value.origin = std::move(origin);
  return value;
}

Value override_value(const std::string& text, const Origin& origin) {
  check_nesting(text, origin);
  for (const std::string& candidate : {text, fmt::format("[{}]", text)}) {
    try {
      const toml::table parsed = toml::parse("value = " + candidate);
      if (parsed.size() == 1) return convert(*parsed.get("value"), origin);
    } catch (const toml::parse_error&) {
      continue;
    }
  }
  // TOML has no ".5" or "2.", but command lines do.
  const std::optional<double> number = to_number(text);
  Value value = number ? Value::of(*number) : Value::of(text);
  value.origin = origin;
  return value;
}

void apply_override(Value& document, const std::string& assignment) {
  const std::size_t equals = std::min(assignment.find('='), assignment.size());
  const std::string key(trimmed(assignment.substr(0, equals)));
  const std::string text(trimmed(assignment.substr(std::min(equals + 1, assignment.size()))));
  const Message::Part source{Message::Kind::override, "--set " + excerpt(assignment), key};
  const Origin origin{std::make_shared<Message::Part>(source), 0, true};
  const auto fault = [&](const Message& what) {
    return Refusal(Code::bad_option, "{}: {}", origin.describe(), what);
  };
  const toml::path path(key);
  if (key.empty() || path.empty() || text.empty())
    throw fault("write `expected=KEY=VALUE`, as in potential.p=1.5");
  check_nesting(key, origin);

  Value* target = &document;
  for (const toml::path_component& part : path) {
    if (part.type() == toml::path_component_type::array_index) {
      if (target->kind != Value::Kind::array || part.index() >= target->items.size()) {
        throw fault({"\"{}\" has no entry [`entry={}`]. Entries are counted from 0", target->key,
                     part.index()});
      }
      target = &*std::next(target->items.begin(), static_cast<long>(part.index()));
    } else if (target->kind != Value::Kind::table) {
      throw fault(
          {"\"{}\" is not a table, so it has no key `entry=\"{}\"`", target->key, part.key()});
    } else if (Value* entry = target->find(part.key())) {
      target = entry;
    } else {
      target = &target->set(part.key(), Value{});
      target->origin = origin;
    }
    // A fault in an array of numbers is reported for the whole array.
    if (target->kind == Value::Kind::array) target->origin = origin;
  }
  Value value = override_value(text, origin);
  value.key = target->key;
  *target = std::move(value);
}

}  // namespace

Value parse_toml(std::string_view text, const std::string& name) {
  Origin origin{std::make_shared<Message::Part>(cited(name).parts.front())};
  check_is_text(cited(name), text);
  check_nesting(text, origin);
  try {
    Value document = convert(toml::parse(text), origin);
    document.origin = origin;
    return document;
  } catch (const toml::parse_error& error) {
    origin.line = static_cast<int>(error.source().begin.line);
    throw Refusal(Code::bad_toml, "{}, column `column={}`: not valid TOML. {}", origin.describe(),
                  error.source().begin.column, error.description());
  }
}

Value read_document(std::string_view text, const std::string& name,
                    const std::vector<std::string>& overrides) {
  Value tree = parse_toml(text, name);
  for (const std::string& assignment : overrides) apply_override(tree, assignment);
  const Section document(tree, "");
  const long format = document.has("format") ? document.integer("format", 1, 1'000'000) : 1;
  if (format <= file_format) return tree;
  document.fail(
      Code::later_format, "format",
      {"is {}, but mirrorflow {} reads formats up to {}.\nUse a later release of mirrorflow",
       format, MIRRORFLOW_VERSION, file_format});
}

}  // namespace mirrorflow
