#include "formats/output_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>
#include <utility>

#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_name = "manifest.txt";
constexpr std::string_view heading = "# The files that mirrorflow wrote here. Format 1\n";

std::set<std::string> read_manifest(const fs::path& folder) {
  const std::string text = stored_text(folder / manifest_name);
  if (heading.starts_with(text)) return {};
  if (!text.starts_with(heading)) {
    throw InputError(
        (folder / manifest_name).string() +
        " was not written by this version of mirrorflow: choose another folder with -o");
  }
  std::set<std::string> names;
  std::istringstream lines(text.substr(heading.size()));
  // A last line without its end was cut short, before its file was written.
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    const fs::path name = fs::path(line).lexically_normal();
    if (name.is_relative() && !name.empty() && *name.begin() != ".." && *name.begin() != ".")
      names.insert(line);
  }
  return names;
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

/// The summary goes first: should this be cut short, nothing then vouches for what is left.
void remove_results(const fs::path& folder, const std::set<std::string>& names) {
  if (names.contains(summary_name)) remove_result(folder, summary_name);
  for (const std::string& name : names) remove_result(folder, name);
}

}  // namespace

OutputFolder::OutputFolder(fs::path path, Existing existing, const Communicator& ranks)
    : path_(std::move(path)), ranks_(ranks) {
  try {
    ranks_.on_root([&] { open(existing); });
  } catch (...) {
    close();
    throw;
  }
}

void OutputFolder::open(Existing existing) {
  std::error_code error;
  for (fs::path folder = path_;
       folder.has_relative_path() && !fs::exists(fs::symlink_status(folder, error));
       folder = folder.parent_path()) {
    made_.push_back(folder);
  }
  fs::create_directories(path_, error);
  if (!error && lock_.emplace(path_ / manifest_name, O_RDWR | O_CREAT).number() < 0)
    error.assign(errno, std::generic_category());
  if (error) {
    lock_.reset();
    throw InputError("cannot write in the output folder " + path_.string() + ": " +
                     error.message());
  }
  // The system drops the lock when the process ends, however it ends. Some cluster file systems
  // have no locks, and a run must still be possible there.
  const bool taken = flock(lock_->number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  // A run that has just given up may have removed the file that is now locked.
  struct stat locked {};
  if (taken || (fstat(lock_->number(), &locked) == 0 && locked.st_nlink == 0)) {
    lock_.reset();
    throw InputError("another run is writing to " + path_.string() +
                     ": wait for it, or choose another folder with -o");
  }
  claimed_ = read_manifest(path_);
  if (!claimed_.empty() && existing == Existing::refuse) {
    throw InputError("the output folder " + path_.string() +
                     " already holds a run: use --overwrite to replace it, or another -o. "
                     "--resume continues a run or a study that stopped");
  }
  // The next name must not be joined to a line that was cut short.
  const std::string text = stored_text(path_ / manifest_name);
  if (!text.empty() && !text.ends_with('\n'))
    fs::resize_file(path_ / manifest_name, text.rfind('\n') + 1);
}

void OutputFolder::close() {
  std::error_code ignored;
  if (lock_ && fs::is_empty(path_ / manifest_name, ignored))
    fs::remove(path_ / manifest_name, ignored);
  for (const fs::path& folder : made_) rmdir(folder.c_str());  // which leaves any that is in use
}

OutputFolder::~OutputFolder() { close(); }

void OutputFolder::require_free(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    if (!name.ends_with('/') && !claimed_.contains(name) &&
        fs::exists(fs::symlink_status(path_ / name))) {
      throw InputError((path_ / name).string() +
                       " is in the way, and mirrorflow did not write it: move it, or choose "
                       "another folder with -o");
    }
  }
}

void OutputFolder::start_afresh(const std::vector<std::string>& names) {
  ranks_.on_root([&] {
    require_free(names);
    remove_results(path_, claimed_);
    claimed_.clear();
    if (ftruncate(lock_->number(), 0) != 0) fail_to_write(path_ / manifest_name);
  });
  claim(names);
}

void OutputFolder::claim(const std::vector<std::string>& names) {
  ranks_.on_root([&] {
    require_free(names);
    std::string lines(fs::is_empty(path_ / manifest_name) ? heading : "");
    std::set<fs::path> parents;
    for (const std::string& name : names) {
      if (claimed_.insert(name).second) lines += name + '\n';
      parents.insert((path_ / name).parent_path());
    }
    if (!lines.empty()) {
      FileWriter manifest(path_ / manifest_name, FileWriter::append);
      manifest.write(lines);
      manifest.sync();
    }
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
    for (const std::string& name : claimed_) {
      if (unwanted(name)) remove_result(path_, name);
    }
  });
}

void OutputFolder::write(const std::string& name, const std::string& text) {
  claim({name});
  ranks_.on_root([&] { write_atomically(path_ / name, text); });
}

std::string OutputFolder::read(const std::string& name) const {
  std::string text = ranks_.is_root() ? stored_text(path_ / name) : "";
  ranks_.broadcast(text);
  return text;
}

}  // namespace mirrorflow
