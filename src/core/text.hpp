// Words and numbers as people type them. Nothing here depends on the locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mirrorflow {

using Names = std::vector<std::string_view>;

/// Without surrounding white space, no-break spaces included.
std::string_view trimmed(std::string_view text);

/// In lower case and without spaces, hyphens and underscores, so that "Van Leer" is "van-leer".
std::string folded(std::string_view text);

/// The pieces between separators, trimmed.
std::vector<std::string> split(std::string_view text, char separator);

/// The whole of `text` as a finite number with a decimal point.
std::optional<double> to_number(std::string_view text);

/// Rounded to one digit, for a number that the program chooses and writes down.
double one_digit(double number);

/// The name that the fewest edits turn `word` into. There must be at least one.
std::string_view nearest(std::string_view word, const Names& names);

/// "a, b, c".
std::string listed(const Names& names);

/// Quoted if need be, as RFC 4180 has it.
std::string csv_field(const std::string& text);

/// The start of `text`, short enough to quote on one line of a message.
std::string excerpt(std::string_view text);

}  // namespace mirrorflow
