#include "method/warnings.hpp"

#include <algorithm>

namespace mirrorflow {

bool Warnings::given(Code code) const {
  return std::ranges::count(given_, code, &Diagnostic::code) > 0;
}

void Warnings::add(const Diagnostic& diagnostic) {
  if (!given(diagnostic.code)) add_another(diagnostic);
}

void Warnings::add_another(const Diagnostic& diagnostic) {
  if (std::ranges::count(given_, diagnostic.message(), &Diagnostic::message) > 0) return;
  given_.push_back(diagnostic);
  if (!silent_) console_.warning(diagnostic);
}

}  // namespace mirrorflow
