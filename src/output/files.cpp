#include "output/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "core/failure.hpp"

namespace mirrorflow {

void fail_to_write(const std::filesystem::path& path) {
  const std::string reason = errno != 0 ? std::strerror(errno) : "the disk may be full";
  throw Failure(Code::unwritable, "cannot write {}: {}", cited(path), reason);
}

bool is_shared(const std::filesystem::path& path) {
  struct stat file {};
  return lstat(path.c_str(), &file) == 0 &&
         (S_ISLNK(file.st_mode) || (S_ISREG(file.st_mode) && file.st_nlink > 1));
}

FileWriter::FileWriter(std::filesystem::path path, Mode mode) : path_(std::move(path)) {
  if (mode == replace && is_shared(path_) && unlink(path_.c_str()) != 0) fail_to_write(path_);
  if (mode == append && is_shared(path_)) write_atomically(path_, stored_text(path_));
  file_.reset(std::fopen(path_.c_str(), mode == replace ? "wb" : mode == update ? "r+b" : "ab"));
  if (!file_) fail_to_write(path_);
}

void FileWriter::seek(std::size_t byte) {
  if (fseeko(file_.get(), static_cast<off_t>(byte), SEEK_SET) != 0) fail_to_write(path_);
}

void FileWriter::write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size() ||
      std::fflush(file_.get()) != 0) {
    fail_to_write(path_);
  }
}

/// It is only a hint, and `sync` reports any failure.
void FileWriter::start_sync() { sync_file_range(fileno(file_.get()), 0, 0, SYNC_FILE_RANGE_WRITE); }

void FileWriter::sync() {
  if (fsync(fileno(file_.get())) != 0) fail_to_write(path_);
}

Descriptor::Descriptor(const std::filesystem::path& path, int flags)
    : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::filesystem::path draft_of(const std::filesystem::path& path) {
  return path.string() + ".draft";
}

void write_atomically(const std::filesystem::path& path, std::string_view text) {
  FileWriter draft(draft_of(path), FileWriter::replace);
  draft.write(text);
  draft.sync();
  if (std::rename(draft_of(path).c_str(), path.c_str()) != 0) fail_to_write(path);
}

std::string stored_text(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace mirrorflow
