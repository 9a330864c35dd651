#include "formula/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/failure.hpp"
#include "core/text.hpp"

namespace mirrorflow::formula {
namespace {

using Spellings = std::vector<std::pair<std::string_view, std::string_view>>;

const Spellings typeset{
    {"\u2212", "-"}, {"\u2013", "-"}, {"\u2010", "-"}, {"\u2011", "-"}, {"×", "*"},
    {"\u00b7", "*"}, {"\u22c5", "*"}, {"\u2219", "*"}, {"\u2217", "*"}, {"÷", "/"},
    {"\u2215", "/"}, {"≤", "<="},     {"≥", ">="},     {"⩽", "<="},     {"⩾", ">="},
    {"≠", "!="},     {"π", "pi"},     {"𝜋", "pi"},     {"θ", "theta"},  {"𝜃", "theta"},
    {"ϑ", "theta"},  {"√", " sqrt "}, {"₀", "0"},      {"₁", "1"},      {"₂", "2"},
    {"₃", "3"},      {"₄", "4"},      {"₅", "5"},      {"₆", "6"},      {"₇", "7"},
    {"₈", "8"},      {"₉", "9"},      {"\u00a0", " "}, {"\u2009", " "}, {"\u202f", " "},
    {"\t", " "},     {"\n", " "},     {"\r", " "}};
const Spellings superscripts{{"⁰", "0"}, {"¹", "1"}, {"²", "2"}, {"³", "3"}, {"⁴", "4"}, {"⁵", "5"},
                             {"⁶", "6"}, {"⁷", "7"}, {"⁸", "8"}, {"⁹", "9"}, {"⁻", "-"}};

/// Moves one of the spellings from the start of `text` to the end of `plain`, if it is there.
bool translate(const Spellings& spellings, std::string_view& text, std::string& plain) {
  for (const auto& [from, to] : spellings) {
    if (!text.starts_with(from)) continue;
    text.remove_prefix(from.size());
    plain += to;
    return true;
  }
  return false;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_among(std::string_view text, const Names& names) {
  return std::ranges::count(names, text) > 0;
}

Token first_token(std::string_view text, bool spaced) {
  const auto at = [&](std::size_t k) { return k < text.size() ? text[k] : '\0'; };
  std::size_t end = 1;
  if (is_letter(at(0))) {
    while (is_letter(at(end)) || is_digit(at(end))) ++end;
    return {Token::Kind::name, text.substr(0, end), spaced};
  }
  if (is_digit(at(0)) || at(0) == '.') {
    while (is_digit(at(end)) || at(end) == '.') ++end;
    const std::size_t exponent = end + (at(end + 1) == '+' || at(end + 1) == '-' ? 2 : 1);
    if ((at(end) == 'e' || at(end) == 'E') && is_digit(at(exponent))) {
      for (end = exponent; is_digit(at(end));) ++end;
    }
    return {Token::Kind::number, text.substr(0, end), spaced};
  }
  if (is_among(text.substr(0, 2), {"<=", ">=", "==", "!=", "&&", "||", "**"})) end = 2;
  while ((at(end) & 0xC0) == 0x80) ++end;  // the rest of a character in UTF-8
  return {Token::Kind::sign, text.substr(0, end), spaced};
}

void check_sign(std::string_view sign) {
  static const std::map<std::string_view, const char*> mistakes{
      {"=", "`found=\"=\"` assigns.\nGive the right-hand side alone, or compare by `expected===`"},
      {"**", "write powers with `expected=^`, not `found=**`"},
      {"|", "write `expected=abs`(x) for `found=|`x|, and || for \"or\""},
      {"&", "write `expected=&&` for \"and\", not `found=&`"}};
  if (mistakes.contains(sign)) throw Refusal(Code::bad_formula, mistakes.at(sign));
  if (is_among(sign, {"+", "-", "*", "/", "^", "(", ")", ",", "?", ":", "<", ">",
                      "<=", ">=", "==", "!=", "&&", "||"})) {
    return;
  }
  throw Refusal(Code::bad_formula, "`found=\"{}\"` has no meaning here", excerpt(sign));
}

}  // namespace

std::string plain_formula(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    std::string exponent;
    while (translate(superscripts, text, exponent)) {
    }
    if (!exponent.empty()) {
      plain +=
          exponent.size() == 1 ? fmt::format("^{} ", exponent) : fmt::format("^({})", exponent);
    } else if (!translate(typeset, text, plain)) {
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

std::vector<Token> tokens_of(std::string_view plain) {
  std::vector<Token> tokens;
  for (std::size_t start = 0; (start = plain.find_first_not_of(' ')) != std::string_view::npos;) {
    tokens.push_back(first_token(plain.substr(start), start > 0));
    if (tokens.back().kind == Token::Kind::sign) check_sign(tokens.back().text);
    plain.remove_prefix(start + tokens.back().text.size());
  }
  return tokens;
}

}  // namespace mirrorflow::formula
