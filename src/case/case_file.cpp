#include "case/case_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "case/case_sections.hpp"
#include "case/toml_document.hpp"
#include "core/input_file.hpp"
#include "core/limits.hpp"

namespace mirrorflow {

namespace fs = std::filesystem;

fs::path locate_file(const Section& section, const Case& problem, std::string_view key) {
  const fs::path path = named_path(section, problem, key);
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {
    section.fail(key, fmt::format("names {}, which {}", fs::absolute(path, error).string(),
                                  fs::exists(path, error) ? "is not a file" : "does not exist"));
  }
  // The name itself is kept, since a link's target may lack the extension that tells its format.
  fs::path absolute = fs::canonical(fs::absolute(path).parent_path()) / path.filename();
  section.at(key).kind = Value::Kind::text;
  section.at(key).text = absolute.string();
  return absolute;
}

fs::path named_path(const Section& section, const Case& problem, std::string_view key) {
  const fs::path given = section.text(key);
  std::error_code error;
  const bool from_here = section.overridden(key) && fs::exists(given, error);
  return from_here ? given : problem.path.parent_path() / given;
}

std::vector<fs::path> inputs_of(const Case& problem, const fs::path& rewritten) {
  std::vector<fs::path> inputs;
  for (const auto& entry : problem.files) inputs.push_back(entry.second);
  std::error_code error;
  if (fs::equivalent(problem.path, rewritten, error)) {
    const std::vector<std::string> lines = split(to_toml(problem), '\n');
    const std::set<std::string> kept(lines.begin(), lines.end());
    if (std::ranges::all_of(
            split(read_input(problem.path, "case file", limits::case_file_bytes), '\n'),
            [&](const std::string& line) { return kept.contains(line); })) {
      return inputs;
    }
  }
  inputs.push_back(problem.path);
  return inputs;
}

Case load_case(const fs::path& path, const std::vector<std::string>& overrides,
               const CustomParts& parts, const CaseReaders& readers) {
  return parse_case(read_input(path, "case file", limits::case_file_bytes), path, overrides, parts,
                    readers);
}

Case parse_case(const std::string& text, const fs::path& path,
                const std::vector<std::string>& overrides, const CustomParts& parts,
                const CaseReaders& readers) {
  check_size(path.string(), "case file", text.size(), limits::case_file_bytes);
  Value tree = parse_toml(text, path.string());
  for (const std::string& assignment : overrides) apply_override(tree, assignment);

  const Section document(tree, "");
  check_format(document);
  Names tables = model_tables;
  tables.insert(tables.end(), numerical_tables.begin(), numerical_tables.end());
  tables.emplace_back("format");
  document.allow(tables);

  Case problem;
  problem.path = path;
  read_model(document, parts, readers, problem);
  read_mesh(document.section("mesh"), problem);
  read_numerics(document, problem);
  read_experiment(document, problem);
  return problem;
}

}  // namespace mirrorflow
