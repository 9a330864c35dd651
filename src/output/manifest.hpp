// manifest.txt, the list of what the program wrote in a folder, which is also the folder's lock.
// Nothing here communicates between ranks.
#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "output/files.hpp"

namespace mirrorflow {

inline constexpr const char* manifest_name = "manifest.txt";

/// The paths that a folder's manifest lists. One that ends in '/' is a result folder of its own.
/// Throws InputError if the file is not this program's.
std::set<std::string> read_manifest(const std::filesystem::path& folder);

/// A folder's manifest, locked until the process ends, however it ends. Some cluster file systems
/// have no locks, and there it works without.
class Manifest {
 public:
  /// Changes no byte of a manifest that exists. Throws InputError if another process has the lock.
  explicit Manifest(std::filesystem::path folder);
  /// An empty one is removed.
  ~Manifest();
  Manifest(const Manifest&) = delete;
  Manifest& operator=(const Manifest&) = delete;

  const std::set<std::string>& names() const { return names_; }
  /// They are on the disk when it returns.
  void add(const std::vector<std::string>& names);
  void clear();

 private:
  void prepare_to_write();

  std::filesystem::path folder_;
  std::unique_ptr<Descriptor> lock_;
  std::set<std::string> names_;
  bool writable_ = false;
};

/// Takes shared locks on the studies of which the folder is a member, so that a study and another
/// command never work in it at once. Throws InputError if such a study is running.
std::vector<std::unique_ptr<Descriptor>> lock_enclosing_studies(
    const std::filesystem::path& folder);

}  // namespace mirrorflow
