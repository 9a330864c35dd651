#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/console.hpp"

namespace mirrorflow {

/// A run's warnings. Each kind is printed once, and kept for the summary.
class Warnings {
 public:
  explicit Warnings(Console& console, bool silent = false) : console_(console), silent_(silent) {}

  /// Without a kind, the text is its own.
  void add(const std::string& text, const std::string& kind = {});
  bool given(std::string_view kind) const;

  std::vector<std::string> all() const;
  const std::vector<std::pair<std::string, std::string>>& by_kind() const { return given_; }

 private:
  Console& console_;
  bool silent_;
  std::vector<std::pair<std::string, std::string>> given_;
};

}  // namespace mirrorflow
