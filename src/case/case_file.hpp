// Case files: TOML in, and the resolved case back out. Nothing here communicates between ranks.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "case/case.hpp"
#include "case/case_readers.hpp"

namespace mirrorflow {

/// Reads and checks a case. Each override is KEY=VALUE. Throws InputError.
Case load_case(const std::filesystem::path& path, const std::vector<std::string>& overrides = {},
               const CustomParts& parts = {}, const CaseReaders& readers = {});

/// The same from text, as if it were the content of `path`.
Case parse_case(const std::string& text, const std::filesystem::path& path = "case.toml",
                const std::vector<std::string>& overrides = {}, const CustomParts& parts = {},
                const CaseReaders& readers = {});

/// Every key of the case as it now stands.
Settings settings_of(const Case& problem);

/// A case file that, loaded from any folder, gives the same case.
std::string to_toml(const Case& problem);

/// The files from which the case was read, which its results must not replace. The case file is
/// left out if it is `rewritten`, where `to_toml` is about to go, and would lose no line by that.
std::vector<std::filesystem::path> inputs_of(const Case& problem,
                                             const std::filesystem::path& rewritten = {});

}  // namespace mirrorflow
