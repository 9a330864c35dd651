#include "input/case_file.hpp"

#include <algorithm>
#include <set>

#include "core/codes.hpp"
#include "core/input_file.hpp"
#include "core/limits.hpp"
#include "input/case_sections.hpp"
#include "input/input_files.hpp"
#include "input/keys.hpp"
#include "input/migration.hpp"
#include "input/toml_document.hpp"

namespace mirrorflow {

namespace fs = std::filesystem;

fs::path locate_file(const Section& section, InputFiles& files, const Case& problem,
                     std::string_view key) {
  const fs::path named = named_path(section, files, problem, key);
  section.at(key).text = files.shared("file " + named.string(), [&] {
    const fs::path path = migrated_path(named, problem.path);
    std::error_code error;
    if (!fs::is_regular_file(path, error)) {
      section.fail(Code::unreadable_file, key,
                   {"names {}, which {}", cited(fs::absolute(path, error)),
                    fs::exists(path, error) ? "is not a file" : "does not exist"});
    }
    // The name itself is kept, since a link's target may lack the extension that tells its format.
    return (fs::canonical(fs::absolute(path).parent_path()) / path.filename()).string();
  });
  section.at(key).kind = Value::Kind::text;
  return section.at(key).text;
}

fs::path named_path(const Section& section, InputFiles& files, const Case& problem,
                    std::string_view key) {
  const fs::path given = section.text(key);
  fs::path beside = problem.path.parent_path() / given;
  if (!section.overridden(key)) return beside;
  std::error_code error;
  return files.shared("override " + given.string(),
                      [&] { return (fs::exists(given, error) ? given : beside).string(); });
}

std::vector<fs::path> inputs_of(const Case& problem, const CasePlace& rewritten) {
  std::vector<fs::path> inputs;
  for (const auto& entry : problem.files) inputs.push_back(entry.second);
  std::error_code error;
  if (fs::equivalent(problem.path, rewritten.file, error)) {
    const auto lines = split(to_toml(problem) + to_toml(problem, rewritten), '\n');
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
  InputFiles afresh;
  InputFiles& files = readers.files != nullptr ? *readers.files : afresh;
  return parse_case(files.text(path, "case file", limits::case_file_bytes), path, overrides, parts,
                    readers);
}

Case parse_case(const std::string& text, const fs::path& path,
                const std::vector<std::string>& overrides, const CustomParts& parts,
                CaseReaders readers) {
  InputFiles afresh;
  if (readers.files == nullptr) readers.files = &afresh;
  check_size(cited(path), "case file", text.size(), limits::case_file_bytes);
  Value tree = read_document(text, path, overrides);
  const Section document(tree, "");
  Names tables = model_tables;
  tables.insert(tables.end(), numerical_tables.begin(), numerical_tables.end());
  tables.emplace_back("format");
  document.allow(tables);
  for (const std::string_view table : tables) {
    // Which keys a table with a type takes is the catalogue's to say.
    if (table == "format" || !document.has(table)) continue;
    if (const Names keys = keys_of(table); keys[0] != "type") document.section(table).allow(keys);
  }

  CaseDraft problem;
  problem.path = path;
  read_model(document, parts, readers, problem);
  problem.refine = read_refine(document);
  read_mesh(document.section("mesh"), *readers.files, problem);
  read_numerics(document, problem);
  read_experiment(document, problem);
  return problem;
}

}  // namespace mirrorflow
