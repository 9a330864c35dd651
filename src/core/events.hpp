// With --events, each thing that a command says is one line of JSON. docs/output.md lists them.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/diagnostic.hpp"

namespace mirrorflow {

using Json = nlohmann::ordered_json;

/// Its text under `label`, and its `parts` too if it is more than plain words.
Json json_of(const Message& message, const char* label);

Json json_of(const Diagnostic& diagnostic);
/// The inverse. It keeps its words.
Diagnostic diagnostic_from(const Json& stored);

std::string event_line(const char* kind, const Json& content);

}  // namespace mirrorflow
