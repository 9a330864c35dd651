#pragma once

#include <fmt/core.h>

#include <initializer_list>
#include <string>
#include <vector>

namespace mirrorflow {

/// Words for the user. What they name is kept apart, since each front end has its own spelling: the
/// shell's --overwrite is Python's overwrite=True.
struct Message {
  enum class Kind { words, cure, key, option, override, command, file, array, field };
  struct Part {
    Kind kind;
    std::string text;     ///< as the shell spells it
    std::string name{};   ///< of the key, option, command, file or field
    std::string value{};  ///< an option's value, a file's line, or an array's name in its file
  };

  Message() = default;
  Message(Part part) : parts{std::move(part)} {}
  /// Text from anywhere, which is taken as it is.
  Message(std::string plain) : Message(Part{Kind::words, std::move(plain)}) {}
  /// The program's own words. Backticks mark a `table.key`, an `--option VALUE`, a `mirrorflow
  /// command`, or a `field=VALUE` of the diagnostic, which reads as its value. A line break, which
  /// reads as a space, leads from the fault to its cure.
  Message(const char* marked) { add(marked, {}); }
  /// The same with arguments, as for fmt::format. One that is a Message keeps its parts.
  template <class First, class... More>
  Message(fmt::format_string<First, More...> marked, First&& first, More&&... more) {
    const auto arguments = fmt::make_format_args(first, more...);
    add(marked, arguments, {inner(first), inner(more)...});
  }
  /// With the arguments of fmt::vformat.
  void add(fmt::string_view marked, fmt::format_args arguments,
           std::initializer_list<const Message*> inners = {});

  std::string text() const;

  std::vector<Part> parts;

 private:
  static const Message* inner(const Message& message) { return &message; }
  static const Message* inner(const auto& /*other*/) { return nullptr; }
};

/// The name of a file or a folder.
inline Message cited(const std::string& path) {
  return Message::Part{Message::Kind::file, path, path};
}

/// In JSON it is its text.
void to_json(auto& json, const Message& message) { json = message.text(); }

}  // namespace mirrorflow

template <>
struct fmt::formatter<mirrorflow::Message> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const mirrorflow::Message& message, format_context& context) const {
    return fmt::format_to(context.out(), "{}", message.text());
  }
};
