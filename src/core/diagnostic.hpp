// What a command has found amiss, as a value. wording.cpp puts it into words.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/message.hpp"

namespace mirrorflow {

enum class Code : int;  // in codes.hpp

/// The numbers that a diagnostic puts in doubt. A failure ends the run.
enum class Concerns { nothing, entropy, everything, failure };

struct Diagnostic {
  /// A count or a flag is a number too.
  struct Field : std::variant<double, std::string> {
    Field(double number = 0) : variant(number) {}
    Field(const char* text) : variant(std::string(text)) {}
    Field(std::string text) : variant(std::move(text)) {}
  };

  using Fields = std::map<std::string, Field>;

  Code code;
  /// What its words call for. A field whose name starts with "time" is a moment of the run.
  Fields fields{};
  std::string member{};  ///< the run within a study that it is about, if any
  Message own_words{};   ///< in place of its code's: those of one check, or those that were stored

  std::string_view name() const;  ///< of the code, as in "too-thin"
  Concerns concerns() const;
  /// Whether it only explains a column that is left empty. Then it is no warning.
  bool is_note() const;
  Message words() const;
  std::string message() const { return words().text(); }

  /// The same on another clock.
  Diagnostic retimed(const std::function<double(double)>& time_at) const;
};

using Diagnostics = std::vector<Diagnostic>;

/// For a check with words of its own. Its fields are those that the words mark, the first `key`,
/// `option`, `file` and `line` that the fault names, the `cure`, and the first key in that,
/// `cure_key`.
Diagnostic diagnosis(Code code, Message own);

/// `Code::from_earlier_release` if no code has that name.
Code code_named(std::string_view name);

/// Adds a member's diagnostics to its study's. One that measures no entropy leaves those on it out.
void add_of_member(Diagnostics& study, const std::string& member, const Diagnostics& found,
                   bool with_entropy = true);

}  // namespace mirrorflow
