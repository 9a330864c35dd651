#include "core/diagnostic.hpp"

#include "core/failure.hpp"

namespace mirrorflow {

Diagnostic Diagnostic::retimed(const std::function<double(double)>& time_at) const {
  Diagnostic result = *this;
  for (auto& [name, field] : result.fields) {
    if (name.starts_with("time")) field = time_at(std::get<double>(field));
  }
  return result;
}

Diagnostic diagnosis(Code code, Message own) {
  using enum Message::Kind;
  Diagnostic found{code, {}, {}, std::move(own)};
  auto& fields = found.fields;
  for (const auto& [kind, text, name, value] : found.own_words.parts) {
    if (fields.contains("cure")) {
      std::get<std::string>(fields["cure"]) += text;
    } else if (kind == cure) {
      fields["cure"] = "";
    } else if (kind == key || kind == option) {
      fields.emplace(kind == key ? "key" : "option", name);
    } else if ((kind == file || kind == array) && fields.emplace("file", name).second) {
      if (kind == file && !value.empty()) fields["line"] = std::stod(value);
    }
  }
  return found;
}

Diagnostic cause_of(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return refusal->cause;
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) return failure->cause;
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return diagnosis(Code::out_of_memory, "out of memory:\nuse more nodes or fewer cells");
  const bool of_input = dynamic_cast<const InputError*>(&error) != nullptr;
  return diagnosis(of_input ? Code::bad_input : Code::failed, std::string(error.what()));
}

void add_of_member(Diagnostics& study, const std::string& member, const Diagnostics& found,
                   bool with_entropy) {
  for (const Diagnostic& diagnostic : found) {
    if (with_entropy || diagnostic.concerns() != Concerns::entropy)
      study.emplace_back(diagnostic).member = member;
  }
}

}  // namespace mirrorflow
