#include "output/output_folder.hpp"

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "core/failure.hpp"
#include "core/text.hpp"
#include "input/case_file.hpp"
#include "output/manifest.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// Throws InputError unless the results can go without harm to an input, to what lies behind a
/// link, or to a run at work. The folder and the inputs are canonical paths.
void require_removable(const fs::path& folder, const std::set<std::string>& names,
                       const std::set<fs::path>& inputs) {
  for (const std::string& name : names) {
    const fs::path path = folder / name;
    if (!is_there(name.ends_with('/') ? path / manifest_name : path)) continue;
    for (fs::path inner = fs::path(name).parent_path(); !inner.empty();
         inner = inner.parent_path()) {
      if (!fs::is_symlink(folder / inner)) continue;
      throw Refusal(Code::through_link,
                    "{} is a symbolic link, and mirrorflow removes nothing through one:\nremove "
                    "the link, or choose another folder with `-o`",
                    cited(folder / inner));
    }
    if (inputs.contains(path)) {
      throw Refusal(Code::input_at_risk,
                    "{} is an input of this command, and would be removed with the earlier "
                    "results:\ncopy it out of the folder, or choose another folder with `-o`",
                    cited(path));
    }
    if (name.ends_with('/'))
      require_removable(path.parent_path(), Manifest(path.parent_path()).names(), inputs);
  }
}

void remove_results(const fs::path& folder, const std::set<std::string>& names);

/// Also removes the folders that this leaves empty.
void remove_result(const fs::path& folder, const std::string& name) {
  const fs::path path = folder / name;
  std::error_code not_empty;
  if (name.ends_with('/')) {
    if (fs::is_symlink(path.parent_path())) return;
    remove_results(path, read_manifest(path));
    fs::remove(path / manifest_name);
  } else {
    fs::remove(path);
    fs::remove(draft_of(path));
  }
  for (fs::path inner = fs::path(name).parent_path(); !inner.empty(); inner = inner.parent_path()) {
    if (!fs::is_symlink(folder / inner)) fs::remove(folder / inner, not_empty);
  }
}

/// The summary first becomes a draft, which goes last. Should this be cut short, nothing vouches
/// for what is left, and the draft shows that it was given up.
void remove_results(const fs::path& folder, const std::set<std::string>& names) {
  const fs::path summary = folder / summary_name;
  if (names.contains(summary_name) && is_there(summary)) fs::rename(summary, draft_of(summary));
  for (const std::string& name : names) {
    if (name != summary_name) remove_result(folder, name);
  }
  if (names.contains(summary_name)) remove_result(folder, summary_name);
}

}  // namespace

OutputFolder::OutputFolder(fs::path path, Existing existing, const Communicator& ranks)
    : path_(std::move(path)), ranks_(ranks), member_(existing == Existing::resume_member) {
  try {
    ranks_.on_root([&] { open(existing); });
  } catch (...) {
    close();
    throw;
  }
}

void OutputFolder::open(Existing existing) {
  if (existing != Existing::resume_member) study_locks_ = lock_enclosing_studies(path_);
  for (fs::path folder = path_; folder.has_relative_path() && !is_there(folder);
       folder = folder.parent_path()) {
    made_.push_back(folder);
  }
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) {
    throw Refusal(Code::unwritable, "cannot write in the output folder {}: {}", cited(path_),
                  error.message());
  }
  manifest_ = std::make_unique<Manifest>(path_);
  if (!manifest_->names().empty() && existing == Existing::refuse) {
    throw Refusal(Code::folder_taken,
                  "the output folder {} already holds a run:\nuse `--overwrite` to replace it, or "
                  "another `-o`. `--resume` continues a run or a study that stopped",
                  cited(path_));
  }
}

CasePlace OutputFolder::case_place() const {
  return {path_ / case_name, member_ ? path_.parent_path() : path_};
}

void OutputFolder::close() {
  manifest_.reset();
  for (const fs::path& folder : made_) rmdir(folder.c_str());  // which leaves any that is in use
}

OutputFolder::~OutputFolder() { close(); }

void OutputFolder::require_free_on_root(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    const bool ours = manifest_->names().contains(name);
    fs::path obstacle;
    if (!name.ends_with('/') && !ours && is_there(path_ / name)) obstacle = path_ / name;
    const fs::path parent = (path_ / name).parent_path();
    if (is_there(parent) && !fs::is_directory(parent)) obstacle = parent;
    if (obstacle.empty()) continue;
    throw Refusal(Code::in_the_way,
                  "{} is in the way, and mirrorflow did not write it:\nmove it, or choose another "
                  "folder with `-o`",
                  cited(obstacle));
  }
}

void OutputFolder::require_free(const std::vector<std::string>& names) const {
  ranks_.on_root([&] { require_free_on_root(names); });
}

void OutputFolder::start_afresh(const std::vector<std::string>& names,
                                const std::vector<fs::path>& inputs) {
  ranks_.on_root([&] {
    require_free_on_root(names);
    for (const std::string& name : names) {
      if (!name.ends_with('/') || manifest_->names().contains(name) ||
          read_manifest(path_ / name).empty()) {
        continue;
      }
      throw Refusal(Code::in_the_way,
                    "{} is in the way, and holds the results of another command:\nmove it, or "
                    "choose another folder with `-o`",
                    cited(path_ / name));
    }
    std::set<fs::path> kept;
    for (const fs::path& input : inputs) {
      std::error_code no_such_file;  // as for a pipe
      kept.insert(fs::canonical(input, no_such_file));
      kept.insert(fs::canonical(fs::absolute(input).parent_path(), no_such_file) /
                  input.filename());
    }
    require_removable(fs::canonical(path_), manifest_->names(), kept);
    remove_results(path_, manifest_->names());
    manifest_->clear();
  });
  claim(names);
}

void OutputFolder::claim(const std::vector<std::string>& names) {
  ranks_.on_root([&] {
    require_free_on_root(names);
    manifest_->add(names);
    std::set<fs::path> parents;
    for (const std::string& name : names) parents.insert((path_ / name).parent_path());
    for (const fs::path& parent : parents) {
      std::error_code error;
      fs::create_directories(parent, error);
      errno = error.value();
      if (error) fail_to_write(parent);
    }
  });
}

void OutputFolder::remove_if(const std::function<bool(const std::string&)>& unwanted) {
  ranks_.on_root([&] {
    for (const std::string& name : manifest_->names()) {
      if (unwanted(name)) remove_result(path_, name);
    }
  });
}

void OutputFolder::write(const std::string& name, const std::string& text) {
  claim({name});
  ranks_.on_root([&] { write_atomically(path_ / name, text); });
}

std::vector<std::string> OutputFolder::claimed() const {
  std::string lines;
  if (ranks_.is_root()) {
    for (const std::string& name : manifest_->names()) lines += name + '\n';
  }
  ranks_.broadcast(lines);
  std::vector<std::string> names = split(lines, '\n');
  std::erase(names, "");
  return names;
}

bool OutputFolder::has(const std::string& name) const {
  return ranks_.any(ranks_.is_root() && is_there(path_ / name));
}

std::string OutputFolder::read(const std::string& name) const {
  std::string text = ranks_.is_root() ? stored_text(path_ / name) : "";
  ranks_.broadcast(text);
  return text;
}

}  // namespace mirrorflow
