// With --events, each thing that a command says is one line of JSON. docs/output.md lists them.
#pragma once

#include <array>
#include <nlohmann/json.hpp>
#include <string>

#include "core/diagnostic.hpp"

namespace mirrorflow {

inline nlohmann::ordered_json json_of(const Diagnostic& diagnostic) {
  constexpr std::array concerns{"nothing", "entropy", "everything", "everything"};
  nlohmann::ordered_json fields = nlohmann::ordered_json::object();
  for (const auto& [name, field] : diagnostic.fields) {
    if (name == "message") continue;
    const double* number = std::get_if<double>(&field);
    fields[name] = number != nullptr ? nlohmann::ordered_json(*number)
                                     : nlohmann::ordered_json(std::get<std::string>(field));
  }
  if (!diagnostic.member.empty()) fields["member"] = diagnostic.member;
  return {{"code", diagnostic.name()},
          {"severity", diagnostic.concerns() == Concerns::failure ? "error"
                       : diagnostic.is_note()                     ? "note"
                                                                  : "warning"},
          {"concerns", concerns.at(static_cast<std::size_t>(diagnostic.concerns()))},
          {"message", diagnostic.message()},
          {"fields", fields}};
}

inline std::string event_line(const char* kind, const nlohmann::ordered_json& content) {
  nlohmann::ordered_json event{{"event", kind}};
  event.update(content);
  return event.dump(-1, ' ', true, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace mirrorflow
