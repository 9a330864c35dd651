#include "output/manifest.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sstream>
#include <utility>

#include "core/failure.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view heading = "# The files that mirrorflow wrote here. Format 1\n";

bool held_by_another(const Descriptor& file, int kind) {
  return flock(file.number(), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

/// A run that has just ended may have removed or replaced the file since it was opened.
bool still_at(const Descriptor& file, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(file.number(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

bool stays_inside(const fs::path& name) {
  return name.is_relative() && !name.empty() &&
         std::ranges::none_of(name,
                              [](const fs::path& part) { return part == ".." || part == "."; });
}

}  // namespace

std::set<std::string> read_manifest(const fs::path& folder) {
  const std::string text = stored_text(folder / manifest_name);
  if (heading.starts_with(text)) return {};
  if (!text.starts_with(heading)) {
    throw Refusal(
        Code::later_format,
        "{} was not written by this version of mirrorflow:\nchoose another folder with `-o`",
        cited((folder / manifest_name)));
  }
  std::set<std::string> names;
  std::istringstream lines(text.substr(heading.size()));
  // A last line without its end was cut short, before its file was written.
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    if (stays_inside(line)) names.insert(line);
  }
  return names;
}

Manifest::Manifest(fs::path folder) : folder_(std::move(folder)) {
  const fs::path path = folder_ / manifest_name;
  lock_ = std::make_unique<Descriptor>(path, O_RDWR | O_CREAT);
  if (lock_->number() < 0) {
    const char* reason = std::strerror(errno);
    throw Refusal(Code::unwritable, "cannot write in the output folder {}: {}", cited(folder_),
                  reason);
  }
  if (held_by_another(*lock_, LOCK_EX) || !still_at(*lock_, path)) {
    throw Refusal(Code::folder_in_use,
                  "another run is writing to {}:\nwait for it, or choose another folder with `-o`",
                  cited(folder_));
  }
  names_ = read_manifest(folder_);
}

Manifest::~Manifest() {
  std::error_code ignored;
  if (fs::is_empty(folder_ / manifest_name, ignored)) fs::remove(folder_ / manifest_name, ignored);
}

void Manifest::prepare_to_write() {
  if (std::exchange(writable_, true)) return;
  const fs::path path = folder_ / manifest_name;
  const std::string text = stored_text(path);
  if (is_shared(path)) {
    // The folder's own copy is locked before it takes the name.
    FileWriter draft(draft_of(path), FileWriter::replace);
    draft.write(text);
    draft.sync();
    auto lock = std::make_unique<Descriptor>(draft_of(path), O_RDWR);
    flock(lock->number(), LOCK_EX | LOCK_NB);
    fs::rename(draft_of(path), path);
    lock_ = std::move(lock);
  }
  // The next name must not be joined to a line that was cut short.
  if (!text.empty() && !text.ends_with('\n')) fs::resize_file(path, text.rfind('\n') + 1);
}

void Manifest::add(const std::vector<std::string>& names) {
  prepare_to_write();
  std::string lines(fs::is_empty(folder_ / manifest_name) ? heading : "");
  for (const std::string& name : names) {
    if (names_.insert(name).second) lines += name + '\n';
  }
  if (lines.empty()) return;
  FileWriter file(folder_ / manifest_name, FileWriter::append_in_place);
  file.write(lines);
  file.sync();
}

void Manifest::clear() {
  prepare_to_write();
  names_.clear();
  if (ftruncate(lock_->number(), 0) != 0) fail_to_write(folder_ / manifest_name);
}

std::vector<std::unique_ptr<Descriptor>> lock_enclosing_studies(const fs::path& folder) {
  std::vector<std::unique_ptr<Descriptor>> locks;
  std::error_code error;
  for (fs::path member = fs::weakly_canonical(fs::absolute(folder), error);
       member.has_relative_path(); member = member.parent_path()) {
    const fs::path path = member.parent_path() / manifest_name;
    if (!member.has_filename() || !fs::is_regular_file(path, error)) continue;
    const std::string text = stored_text(path);
    if (!text.starts_with(heading) ||
        text.find('\n' + member.filename().string() + "/\n") == std::string::npos) {
      continue;
    }
    if (held_by_another(*locks.emplace_back(std::make_unique<Descriptor>(path, O_RDONLY)),
                        LOCK_SH)) {
      throw Refusal(Code::folder_in_use,
                    "another run is writing to {}, of which {} is a member:\nwait for it, or "
                    "choose another folder with `-o`",
                    cited(member.parent_path()), cited(folder));
    }
  }
  return locks;
}

}  // namespace mirrorflow
