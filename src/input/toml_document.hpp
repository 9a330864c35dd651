// TOML text into a tree of values, to be read through a `Section`.
#pragma once

#include <string>
#include <string_view>

#include "core/section.hpp"
#include "core/value.hpp"

namespace mirrorflow {

/// `name` is what messages call the text. Throws InputError.
Value parse_toml(std::string_view text, const std::string& name);

/// Applies KEY=VALUE. The key is dotted, and may index arrays from 0: data.components[1].std. The
/// value is TOML, or values with commas between them for an array, or else a bare string.
void apply_override(Value& document, const std::string& assignment);

/// The version of the case and mesh formats that this program reads and writes.
inline constexpr int file_format = 1;

/// Refuses a document whose key `format` is later than that.
void check_format(const Section& document);

}  // namespace mirrorflow
