#include "study/variants.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <set>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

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

bool is_training_key(std::string_view key) {
  return std::ranges::count(Variants::training_keys, key) > 0;
}

/// Gives each combination its overrides and names. Of those that are the same limit, one stays.
std::vector<Variants::Variant> named(std::vector<Variants::Variant> all,
                                     const std::vector<std::string>& keys, bool chained) {
  const std::size_t width = std::ranges::find(keys, "width") - keys.begin();
  std::vector<Variants::Variant> kept;
  std::map<std::vector<std::string>, int> as_typed;
  std::set<std::string> folders;
  for (Variants::Variant& variant : all) {
    std::vector<std::string>& values = variant.values;
    const int visit = ++as_typed[values];
    const bool limit = width < keys.size() && values[width] == "inf";
    for (std::size_t k = 0; k < keys.size(); ++k) {
      if (limit && k != width && is_training_key(keys[k])) {
        values[k].clear();
        continue;
      }
      variant.overrides.push_back(fmt::format("{}={}", keys[k], values[k]));
      variant.label +=
          fmt::format("{}{} = {}", variant.label.empty() ? "" : ", ", keys[k], values[k]);
    }
    std::vector<std::string> parts = variant.overrides;
    if (visit > 1) {
      parts.push_back(fmt::format("visit {}", visit));
      variant.label += ", " + parts.back();
    }
    variant.folder = folder_for(parts);
    if (!folders.insert(variant.folder).second) continue;
    if (chained && !kept.empty() &&
        std::equal(values.begin(), values.end() - 1, kept.back().values.begin()))
      variant.follows = kept.back().folder;
    kept.push_back(std::move(variant));
  }
  return kept;
}

}  // namespace

std::vector<std::string> Variants::Variant::case_overrides() const {
  std::vector<std::string> of_case = overrides;
  std::erase_if(of_case,
                [](const std::string& text) { return is_training_key(split(text, '=').front()); });
  return of_case;
}

Variants::TrainingOptions Variants::Variant::training_options() const {
  TrainingOptions options;
  for (const std::string& text : overrides) {
    const std::string key = split(text, '=').front();
    if (is_training_key(key)) options[key] = text.substr(text.find('=') + 1);
  }
  return options;
}

bool Variants::is_abridged(const std::string& folder) {
  constexpr std::size_t digits = 12;
  return folder.size() > digits &&
         folder.find_last_not_of("0123456789abcdef") == folder.size() - digits - 1 &&
         folder[folder.size() - digits - 1] == '-';
}

Variants::Variants(const std::vector<std::string>& options, bool chained) : all(1) {
  for (const std::string& option : options) {
    const std::size_t equals = std::min(option.find('='), option.size());
    const std::string key(trimmed(option.substr(0, equals)));
    const std::vector<std::string> values =
        split_values(option.substr(std::min(equals + 1, option.size())));
    const Message source({Message::Kind::option, "--vary " + excerpt(option), "vary", key});
    const auto fault = [&](const Message& what) {
      return Refusal(Code::bad_option, "{}: {}", source, what);
    };
    const std::set distinct(values.begin(), values.end());
    if (key.empty() || distinct.contains("")) {
      throw fault("write `expected=KEY=VALUE,VALUE,...`, as in potential.p=1.2,1.5,2");
    }
    if (distinct.size() < values.size() && !(chained && &option == &options.back())) {
      throw fault(
          "a `repeated=value` is given twice, which only the last key may be, with `--warm-start`");
    }
    if (std::find(keys.begin(), keys.end(), key) != keys.end()) {
      throw fault("the `repeated=key` is varied twice");
    }
    if (all.size() * values.size() > limits::swept_runs) {
      throw fault({"that makes `runs={}` runs, and the limit is `limit={}`",
                   all.size() * values.size(), limits::swept_runs});
    }
    keys.push_back(key);
    std::vector<Variant> longer;
    for (const Variant& variant : all) {
      for (const std::string& value : values) longer.emplace_back(variant).values.push_back(value);
    }
    all = std::move(longer);
  }
  all = named(std::move(all), keys, chained);
}

}  // namespace mirrorflow
