#include "core/message.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace mirrorflow {
namespace {

Message::Part part_named(const std::string& text) {
  using enum Message::Kind;
  const std::size_t space = std::min(text.find(' '), text.size());
  const std::string rest = text.substr(std::min(space + 1, text.size()));
  if (const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
      end < space && text[end] == '=')
    return {field, text.substr(end + 1), text.substr(0, end)};
  if (text.starts_with("--")) return {option, text, text.substr(2, space - 2), rest};
  if (text.starts_with("-o")) return {option, text, "output", rest};
  if (text.starts_with("mirrorflow ")) return {command, '`' + text + '`', rest};
  return text.find('.') < space ? Message::Part{key, text, text}
                                : Message::Part{words, '`' + text + '`'};
}

}  // namespace

void Message::add(fmt::string_view marked, fmt::format_args arguments,
                  std::initializer_list<const Message*> inners) {
  std::string pending;
  bool within_mark = false;
  const auto end_part = [&] {
    if (!pending.empty())
      parts.push_back(within_mark ? part_named(pending) : Part{Kind::words, pending});
    pending.clear();
  };
  std::size_t next = 0;
  for (std::string_view rest(marked.data(), marked.size()); !rest.empty(); rest.remove_prefix(1)) {
    if (rest[0] == '`' || rest[0] == '\n') {
      end_part();
      within_mark = within_mark != (rest[0] == '`');
      if (rest[0] == '\n') parts.push_back({Kind::cure, " "});
    } else if (rest[0] != '{' || rest.starts_with("{{") || !arguments.get(0)) {
      pending += rest[0];
      if (arguments.get(0) && (rest[0] == '{' || rest[0] == '}')) rest.remove_prefix(1);
    } else {
      std::string field(rest.substr(1, rest.find('}') - 1));
      rest.remove_prefix(field.size() + 1);
      if (field.empty() || field[0] == ':') field.insert(0, std::to_string(next++));
      const std::size_t index = std::strtoul(field.c_str(), nullptr, 10);
      if (const Message* nested = index < inners.size() ? inners.begin()[index] : nullptr;
          nested != nullptr && !within_mark) {
        end_part();
        parts.insert(parts.end(), nested->parts.begin(), nested->parts.end());
      } else {
        pending += fmt::vformat('{' + field + '}', arguments);
      }
    }
  }
  end_part();
}

std::string Message::text() const {
  std::string whole;
  for (const Part& part : parts) whole += part.text;
  return whole;
}

}  // namespace mirrorflow
