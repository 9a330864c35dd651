#include "core/diagnostic.hpp"

#include "core/failure.hpp"
#include "core/text.hpp"

namespace mirrorflow {
namespace {

/// What stands in quotes is a text, even if it looks like a number.
Diagnostic::Field field_of(const std::string& text) {
  if (const std::optional<double> number = to_number(text)) return *number;
  return text.size() > 1 && text.starts_with('"') ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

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
    const bool cures = fields.contains("cure");
    if (cures) std::get<std::string>(fields["cure"]) += text;
    if (kind == cure) fields.emplace("cure", "");
    if (kind == key) fields.emplace(cures ? "cure_key" : "key", name);
    if (kind == field) fields.emplace(name, field_of(text));
    if (cures) continue;
    if (kind == option) fields.emplace("option", name);
    if ((kind == file || kind == array) && fields.emplace("file", name).second && !value.empty())
      fields.emplace(kind == file ? "line" : "array", field_of(value));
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
