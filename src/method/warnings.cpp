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
  if (!silent_) release();
}

void Warnings::release() {
  for (; printed_ < given_.size(); ++printed_) console_.warning(given_[printed_]);
}

void Warnings::withdraw(Code code) {
  const auto held = given_.begin() + static_cast<std::ptrdiff_t>(printed_);
  const auto found = std::ranges::find(held, given_.end(), code, &Diagnostic::code);
  if (found != given_.end()) given_.erase(found);
}

}  // namespace mirrorflow
