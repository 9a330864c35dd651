#include "core/events.hpp"

#include <array>

namespace mirrorflow {

NLOHMANN_JSON_SERIALIZE_ENUM(Message::Kind, {{Message::Kind::words, "words"},
                                             {Message::Kind::cure, "cure"},
                                             {Message::Kind::key, "key"},
                                             {Message::Kind::option, "option"},
                                             {Message::Kind::override, "override"},
                                             {Message::Kind::command, "command"},
                                             {Message::Kind::file, "file"},
                                             {Message::Kind::array, "array"},
                                             {Message::Kind::field, "field"}})

Json json_of(const Message& message, const char* label) {
  Json json{{label, message}};
  if (std::ranges::all_of(message.parts,
                          [](auto& part) { return part.kind == Message::Kind::words; }))
    return json;
  for (const auto& [kind, text, name, value] : message.parts)
    json["parts"].push_back({{"kind", kind}, {"text", text}, {"name", name}, {"value", value}});
  return json;
}

Json json_of(const Diagnostic& diagnostic) {
  constexpr std::array concerns{"nothing", "entropy", "everything", "everything"};
  Json json{{"code", diagnostic.name()},
            {"severity", diagnostic.concerns() == Concerns::failure ? "error"
                         : diagnostic.is_note()                     ? "note"
                                                                    : "warning"},
            {"concerns", concerns.at(static_cast<std::size_t>(diagnostic.concerns()))}};
  json.update(json_of(diagnostic.words(), "message"));
  Json& fields = json["fields"] = Json::object();
  for (const auto& [name, field] : diagnostic.fields) {
    const double* number = std::get_if<double>(&field);
    fields[name] = number != nullptr ? Json(*number) : Json(std::get<std::string>(field));
  }
  if (!diagnostic.member.empty()) fields["member"] = diagnostic.member;
  return json;
}

Diagnostic diagnostic_from(const Json& stored) {
  Diagnostic found{code_named(stored.at("code").get<std::string>())};
  for (const auto& [name, field] : stored.at("fields").items()) {
    if (field.is_string()) found.fields[name] = field.get<std::string>();
    if (field.is_number()) found.fields[name] = field.get<double>();
  }
  if (!stored.contains("parts")) found.own_words = stored.at("message").get<std::string>();
  for (const Json& part : stored.value("parts", Json::array()))
    found.own_words.parts.push_back({part["kind"], part["text"], part["name"], part["value"]});
  return found;
}

std::string event_line(const char* kind, const Json& content) {
  Json event{{"event", kind}};
  event.update(content);
  return event.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace mirrorflow
