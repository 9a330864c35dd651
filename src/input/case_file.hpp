// Case files: TOML in, and the resolved case back out. Nothing here communicates between ranks.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "input/case.hpp"
#include "input/case_readers.hpp"

namespace mirrorflow {

/// Reads and checks a case. Each override is KEY=VALUE. Throws InputError.
Case load_case(const std::filesystem::path& path, const std::vector<std::string>& overrides = {},
               const CustomParts& parts = {}, const CaseReaders& readers = {});

/// The same from text, as if it were the content of `path`.
Case parse_case(const std::string& text, const std::filesystem::path& path = "case.toml",
                const std::vector<std::string>& overrides = {}, const CustomParts& parts = {},
                CaseReaders readers = {});

/// Every key of the case as it now stands.
Settings settings_of(const Case& problem);

/// The lines of TOML below the heading of one table.
std::string table_text(const Settings& settings, std::string_view table);

/// Where a case file is to be written.
struct CasePlace {
  std::filesystem::path file;
  /// The folder that it moves with: its own, or that of the study of which it is a member.
  std::filesystem::path home;
};

/// A case file that gives the same case. It names the files within its home by relative paths, so
/// that the folder may be moved, and all others by absolute ones.
std::string to_toml(const Case& problem, const CasePlace& place = {});

/// The files from which the case was read, which its results must not replace. The case file is
/// left out if it is `rewritten`, where `to_toml` is about to go, and would lose no line by that.
std::vector<std::filesystem::path> inputs_of(const Case& problem, const CasePlace& rewritten = {});

}  // namespace mirrorflow
