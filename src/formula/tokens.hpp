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

/// Throws InputError for a sign that has no meaning, or has another than it was meant to.
std::vector<Token> tokens_of(std::string_view plain);

}  // namespace mirrorflow::formula
