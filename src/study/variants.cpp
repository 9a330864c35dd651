#include "study/variants.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <set>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

/// Splits at the commas that are outside all brackets and quotes.
std::vector<std::string> split_values(std::string_view text) {
  std::vector<std::string> values(1);
  int depth = 0;
  char quote = 0;
  bool escaped = false;
  for (const char c : text) {
    if (quote != 0) {
      if (c == quote && !escaped) quote = 0;
      escaped = !escaped && quote == '"' && c == '\\';
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '[' || c == '{' || c == '(') {
      ++depth;
    } else if (c == ']' || c == '}' || c == ')') {
      --depth;
    } else if (c == ',' && depth == 0) {
      values.emplace_back();
      continue;
    }
    values.back() += c;
  }
  for (std::string& value : values) value = std::string(trimmed(value));
  return values;
}

std::string folder_for(const std::vector<std::string>& overrides) {
  const std::string whole = fmt::format("{}", fmt::join(overrides, ","));
  std::string name = whole.substr(0, 100);
  const auto unsafe = [](char c) {
    return std::string_view("abcdefghijklmnopqrstuvwxyz0123456789.,=+-_").find(c) ==
           std::string_view::npos;
  };
  std::replace_if(name.begin(), name.end(), unsafe, '_');
  if (name == whole) return name;
  return fmt::format("{}-{:012x}", name, XXH64(whole.data(), whole.size(), 0) >> 16);
}

}  // namespace

bool Variants::is_abridged(const std::string& folder) {
  constexpr std::size_t digits = 12;
  return folder.size() > digits &&
         folder.find_last_not_of("0123456789abcdef") == folder.size() - digits - 1 &&
         folder[folder.size() - digits - 1] == '-';
}

Variants::Variants(const std::vector<std::string>& options) : all(1) {
  for (const std::string& option : options) {
    const auto fault = [&](const std::string& what) {
      return InputError(fmt::format("--vary {}: {}", excerpt(option), what));
    };
    const std::size_t equals = std::min(option.find('='), option.size());
    const std::string key(trimmed(option.substr(0, equals)));
    const std::vector<std::string> values =
        split_values(option.substr(std::min(equals + 1, option.size())));
    const std::set distinct(values.begin(), values.end());
    if (key.empty() || distinct.contains("")) {
      throw fault("write KEY=VALUE,VALUE,..., as in potential.p=1.2,1.5,2");
    }
    if (distinct.size() < values.size()) throw fault("a value is given twice");
    if (std::find(keys.begin(), keys.end(), key) != keys.end()) {
      throw fault("the key is varied twice");
    }
    if (all.size() * values.size() > limits::swept_runs) {
      throw fault(fmt::format("that makes {} runs, and the limit is {}", all.size() * values.size(),
                              limits::swept_runs));
    }
    keys.push_back(key);
    std::vector<Variant> longer;
    for (const Variant& variant : all) {
      for (const std::string& value : values) {
        Variant& next = longer.emplace_back(variant);
        next.values.push_back(value);
        next.overrides.push_back(fmt::format("{}={}", key, value));
        next.label += fmt::format("{}{} = {}", next.label.empty() ? "" : ", ", key, value);
        next.folder = folder_for(next.overrides);
      }
    }
    all = std::move(longer);
  }
}

}  // namespace mirrorflow
