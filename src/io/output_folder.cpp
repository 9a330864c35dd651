#include "io/output_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <utility>

#include "io/files.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_name = "manifest.txt";
constexpr std::string_view heading = "# The files that mirrorflow wrote here. Format 1\n";

std::set<std::string> read_manifest(const fs::path& folder) {
  const std::string text = stored_text(folder / manifest_name);
  if (text.empty()) return {};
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

/// Also removes the folders that this leaves empty.
void remove_result(const fs::path& folder, const std::string& name) {
  const fs::path path = folder / name;
  std::error_code not_empty;
  if (name.ends_with('/')) {
    if (fs::is_symlink(path.parent_path())) return;
    for (const std::string& inner : read_manifest(path)) remove_result(path, inner);
    fs::remove(path / manifest_name);
  } else {
    fs::remove(path);
    fs::remove(draft_of(path));
  }
  for (fs::path inner = fs::path(name).parent_path(); !inner.empty(); inner = inner.parent_path()) {
    if (!fs::is_symlink(folder / inner)) fs::remove(folder / inner, not_empty);
  }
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
  made_ = fs::create_directories(path_, error);
  if (!error) lock_ = ::open((path_ / manifest_name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_ < 0) {
    throw InputError("cannot write in the output folder " + path_.string() + ": " +
                     (error ? error.message() : std::strerror(errno)));
  }
  // The system drops the lock when the process ends, however it ends. Some cluster file systems
  // have no locks, and a run must still be possible there.
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(std::exchange(lock_, -1));
    throw InputError("another run is writing to " + path_.string() +
                     ": wait for it, or choose another folder with -o");
  }
  claimed_ = read_manifest(path_);
  if (!claimed_.empty() && existing == Existing::refuse) {
    throw InputError("the output folder " + path_.string() +
                     " already holds a run: use --overwrite to replace it, --resume to continue "
                     "it, or another -o");
  }
}

void OutputFolder::close() {
  if (lock_ < 0) return;
  std::error_code ignored;
  if (fs::is_empty(path_ / manifest_name, ignored)) fs::remove(path_ / manifest_name, ignored);
  if (made_) fs::remove(path_, ignored);
  ::close(lock_);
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
    for (const std::string& name : claimed_) remove_result(path_, name);
    claimed_.clear();
    if (ftruncate(lock_, 0) != 0) fail_to_write(path_ / manifest_name);
  });
  claim(names);
}

void OutputFolder::claim(const std::vector<std::string>& names) {
  ranks_.on_root([&] {
    require_free(names);
    std::string lines(fs::is_empty(path_ / manifest_name) ? heading : "");
    for (const std::string& name : names) {
      if (claimed_.insert(name).second) lines += name + '\n';
    }
    FileWriter(path_ / manifest_name, FileWriter::append).write(lines);
    for (const std::string& name : names) {
      std::error_code error;
      fs::create_directories((path_ / name).parent_path(), error);
      errno = error.value();
      if (error) fail_to_write(path_ / name);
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
