#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/command.hpp"
#include "core/text.hpp"
#include "output/files.hpp"

namespace mirrorflow::cli {
namespace {

namespace fs = std::filesystem;

fs::path example_folder() {
  return fs::read_symlink("/proc/self/exe").parent_path() / MIRRORFLOW_SHARED / "configs";
}

std::vector<std::string> example_names() {
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(example_folder(), error)) {
    if (entry.path().extension() == ".toml") names.push_back(entry.path().stem());
  }
  if (names.empty()) {
    throw RunError(fmt::format("the example cases are not in {}: install mirrorflow again",
                               example_folder().lexically_normal().string()));
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string chosen_example(const Invocation& call, const std::string& name) {
  const std::vector<std::string> examples = example_names();
  const bool given = call.has("from");
  std::string wanted = given ? call.text("from") : name;
  if (std::binary_search(examples.begin(), examples.end(), wanted)) return wanted;
  if (!given) return "starter";
  const Names names(examples.begin(), examples.end());
  throw Refusal(Code::bad_usage, "unknown example \"{}\"; did you mean \"{}\"? The examples are {}",
                excerpt(wanted), nearest(wanted, names), listed(names));
}

/// The texts by their new paths: the case, and beside it the data and mesh files that it names.
std::map<fs::path, std::string> copies_of(const std::string& example, const fs::path& target) {
  std::map<fs::path, std::string> copies;
  std::string text = stored_text(example_folder() / (example + ".toml"));
  constexpr std::string_view key = "\nfile = \"";
  for (std::size_t at = text.find(key); at != std::string::npos; at = text.find(key, at)) {
    at += key.size();
    const std::size_t length = text.find('"', at) - at;
    const fs::path named = text.substr(at, length);
    copies[target.parent_path() / named.filename()] = stored_text(example_folder() / named);
    text.replace(at, length, named.filename());
  }
  if (!copies.emplace(target, text).second)
    throw Refusal(Code::in_the_way, "the example needs {} itself:\nchoose another NAME",
                  cited(target));
  return copies;
}

void write_starter(const Invocation& call) {
  fs::path target = call.file;
  if (!target.has_filename())
    throw Refusal(Code::bad_usage, "NAME must end in the name of the new case");
  if (target.extension() != ".toml") target += ".toml";
  const std::string example = chosen_example(call, target.stem());
  const std::map<fs::path, std::string> copies = copies_of(example, target);
  for (const auto& [path, text] : copies) {
    // Two cases may share one copy of their data.
    if (fs::exists(fs::symlink_status(path)) && (path == target || stored_text(path) != text))
      throw Refusal(Code::folder_taken,
                    "{} already exists:\nmove it, or choose another NAME or folder", cited(path));
  }
  if (target.has_parent_path()) fs::create_directories(target.parent_path());
  for (const auto& [path, text] : copies) {
    if (fs::exists(path)) continue;
    FileWriter(path, FileWriter::replace).write(text);
    call.job.console.line(fmt::format("Wrote {}, from the example {}", path.string(), example));
  }
}

}  // namespace

Command init_command() {
  return {.name = "init",
          .operand = "NAME",
          .summary = "Write NAME.toml, a commented case to start from",
          .resumable = false,
          .describe =
              [](po::options_description_easy_init add) {
                const std::vector<std::string> examples = example_names();
                add("from", takes("EXAMPLE"),
                    ("the example to copy (default: the one called NAME, or else starter): " +
                     listed({examples.begin(), examples.end()}))
                        .c_str());
              },
          .execute =
              [](const Invocation& call) {
                call.job.ranks.on_root([&] { write_starter(call); });
                return true;
              },
          .writes_results = false};
}

}  // namespace mirrorflow::cli
