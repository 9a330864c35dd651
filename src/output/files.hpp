// Writing that checks every step. A failure throws RunError with the path and the system's reason.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace mirrorflow {

/// Throws for the error that `errno` holds.
[[noreturn]] void fail_to_write(const std::filesystem::path& path);

/// Whether writing to the file would change another: it is a symbolic link, or has hard links.
bool is_shared(const std::filesystem::path& path);

class FileWriter {
 public:
  /// The last two write through a link. The others first give the name a file of its own.
  enum Mode { replace, append, append_in_place, update };
  FileWriter(std::filesystem::path path, Mode mode);

  /// For `update`: where the next write goes.
  void seek(std::size_t byte);
  /// Hands the text to the system at once, so that it outlives a killed process.
  void write(std::string_view text);
  /// Lets the disk begin on what was written, so that `sync` has less to wait for.
  void start_sync();
  /// Waits until it is on the disk. Network file systems may report a full quota no sooner.
  void sync();

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Close> file_;
};

/// An open file descriptor.
class Descriptor {
 public:
  /// Takes the flags of open(2). If that fails, the number is negative and `errno` says why.
  Descriptor(const std::filesystem::path& path, int flags);
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

/// The name under which a file is written before it is put in place.
std::filesystem::path draft_of(const std::filesystem::path& path);

/// At every moment the file is either the old one or the whole new one.
void write_atomically(const std::filesystem::path& path, std::string_view text);

/// A file that this program wrote. Empty if there is none.
std::string stored_text(const std::filesystem::path& path);

}  // namespace mirrorflow
