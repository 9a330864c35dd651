#include "core/value.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace mirrorflow {
namespace {

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code < 0x20 || code == 0x7F) {
      result += fmt::format("\\u{:04X}", code);
      continue;
    }
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + '"';
}

}  // namespace

Message Origin::describe() const {
  if (!source) return "the case";
  if (line == 0) return *source;
  return Message::Part{source->kind, fmt::format("{}, line {}", source->text, line), source->name,
                       std::to_string(line)};
}

Value Value::of(double number) { return {.kind = Kind::number, .number = number}; }

Value Value::of(std::string_view text) { return {.kind = Kind::text, .text = std::string(text)}; }

Value Value::flag(bool on) { return {.kind = Kind::flag, .number = on ? 1.0 : 0.0}; }

Value* Value::find(std::string_view name) {
  for (Value& item : items) {
    if (item.key == name) return &item;
  }
  return nullptr;
}

Value& Value::set(std::string_view name, Value value) {
  value.key = name;
  if (Value* old = find(name)) return *old = std::move(value);
  return items.emplace_back(std::move(value));
}

void Value::erase(std::string_view name) {
  items.remove_if([&](const Value& item) { return item.key == name; });
}

std::string Value::toml() const {
  if (kind == Kind::flag) return number != 0 ? "true" : "false";
  if (kind == Kind::text) return toml_string(text);
  // "-0" would read back as the integer 0.
  if (kind == Kind::number) {
    return number == 0 && std::signbit(number) ? "-0.0" : fmt::format("{}", number);
  }
  std::vector<std::string> parts;
  for (const Value& item : items) {
    parts.push_back(kind == Kind::table ? item.key + " = " + item.toml() : item.toml());
  }
  if (kind == Kind::array) return fmt::format("[{}]", fmt::join(parts, ", "));
  std::sort(parts.begin(), parts.end());
  return fmt::format("{{ {} }}", fmt::join(parts, ", "));
}

}  // namespace mirrorflow
