// What is checked in a formula's text before it is parsed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mirrorflow {

/// In ASCII: typeset signs such as − × π θ₁ ² ≤ become - * pi theta1 ^2 <=.
std::string plain_formula(std::string_view text);

struct Token {
  enum class Kind { number, name, sign };
  Kind kind;
  std::string_view text;
  bool spaced;  ///< whether white space comes before it
};

std::vector<Token> tokens_of(std::string_view plain);

/// Throws InputError for what a parser of C's expressions would read, but not as it was meant: an
/// assignment, a chain of comparisons, or a decimal comma among arguments. Also words some common
/// mistakes better than a parser would.
void check_tokens(const std::vector<Token>& tokens);

/// However short a pulse is, its formula names its ends or its middle: t > 3 && t < 3.001. These
/// are the numbers in the text, and those halfway between two that follow in size.
std::vector<double> times_named_in(std::string_view text);

}  // namespace mirrorflow
