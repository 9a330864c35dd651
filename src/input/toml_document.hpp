// TOML text into a tree of values, to be read through a `Section`.
#pragma once

#include <string>
#include <string_view>

#include "core/section.hpp"
#include "core/value.hpp"

namespace mirrorflow {

/// `name` is what messages call the text. Throws InputError.
Value parse_toml(std::string_view text, const std::string& name);

/// The version of the case and mesh formats that this program reads and writes.
inline constexpr int file_format = 1;

/// The same with overrides. A document whose key `format` is later than that version is refused.
///
/// An override is KEY=VALUE. The key is dotted, and may index arrays from 0:
/// data.components[1].std. The value is TOML, or values with commas between them for an array, or
/// else a bare string.
Value read_document(std::string_view text, const std::string& name,
                    const std::vector<std::string>& overrides = {});

}  // namespace mirrorflow
