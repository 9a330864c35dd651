#include "method/warnings.hpp"

#include <algorithm>

namespace mirrorflow {

bool Warnings::given(std::string_view kind) const {
  return std::any_of(given_.begin(), given_.end(), [&](const auto& warning) {
    return kind == (warning.first.empty() ? warning.second : warning.first);
  });
}

void Warnings::add(const std::string& text, const std::string& kind) {
  if (given(kind.empty() ? text : kind)) return;
  given_.emplace_back(kind, text);
  if (!silent_) console_.warning(text);
}

std::vector<std::string> Warnings::all() const {
  std::vector<std::string> texts;
  texts.reserve(given_.size());
  for (const auto& warning : given_) texts.push_back(warning.second);
  return texts;
}

}  // namespace mirrorflow
