#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mirrorflow::formula {

/// In ASCII: typeset signs such as − × π θ₁ ² ≤ become - * pi theta1 ^2 <=.
std::string plain_formula(std::string_view text);

struct Token {
  enum class Kind { number, name, sign };
  Kind kind;
  std::string_view text;
  bool spaced;  ///< whether white space comes before it
};

/// Throws InputError for what a parser of C's expressions would read, but not as it was meant: an
/// assignment, a chain of comparisons, or a decimal comma among arguments. Also words some common
/// mistakes better than a parser would.
std::vector<Token> tokens_of(std::string_view plain);

}  // namespace mirrorflow::formula
