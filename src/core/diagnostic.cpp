#include "core/diagnostic.hpp"

namespace mirrorflow {

Diagnostic Diagnostic::retimed(const std::function<double(double)>& time_at) const {
  Diagnostic result = *this;
  for (auto& [name, field] : result.fields) {
    if (name.starts_with("time")) field = time_at(std::get<double>(field));
  }
  return result;
}

void add_of_member(Diagnostics& study, const std::string& member, const Diagnostics& found,
                   bool with_entropy) {
  for (const Diagnostic& diagnostic : found) {
    if (with_entropy || diagnostic.concerns() != Concerns::entropy)
      study.emplace_back(diagnostic).member = member;
  }
}

}  // namespace mirrorflow
