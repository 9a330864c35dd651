#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/communicator.hpp"
#include "output/files.hpp"

namespace mirrorflow {

struct CasePlace;
class Manifest;

inline constexpr const char* summary_name = "summary.json";
inline constexpr const char* case_name = "case.toml";

/// What to do with a folder that already holds results.
enum class Existing {
  refuse,
  overwrite,
  resume,
  resume_member,  ///< for the study that has locked the folder around it
};

/// A result folder, locked against other runs. Its manifest lists what the program has written
/// there, and nothing else is ever replaced or removed. All ranks call every function but `path`.
class OutputFolder {
 public:
  /// Throws InputError if the folder cannot be made, is in use, or holds results that must stay.
  OutputFolder(std::filesystem::path path, Existing existing, const Communicator& ranks);
  /// A folder that was made for nothing goes again.
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  const Communicator& ranks() const { return ranks_; }
  CasePlace case_place() const;

  /// Removes the earlier results, and claims the names of the new ones. Call it only once the input
  /// is known to be good, so that a mistake costs nothing. Throws InputError, with nothing changed,
  /// if that would remove one of the command's inputs, or remove through a link or from under a
  /// run.
  void start_afresh(const std::vector<std::string>& names,
                    const std::vector<std::filesystem::path>& inputs);

  /// Notes files, by their paths within the folder, before they are written. A name that ends in
  /// '/' is a result folder of its own. Throws InputError if one is someone else's file.
  void claim(const std::vector<std::string>& names);

  /// Throws as `claim` would, and changes nothing.
  void require_free(const std::vector<std::string>& names) const;

  /// What the manifest lists, on every rank.
  std::vector<std::string> claimed() const;
  /// Whether anything in the folder has this path.
  bool has(const std::string& name) const;

  /// Removes the claimed files for which the test is true.
  void remove_if(const std::function<bool(const std::string&)>& unwanted);

  /// Claims a file, and writes the root's text to it atomically.
  void write(const std::string& name, const std::string& text);

  /// The text of a file in the folder, on every rank. Empty if there is none.
  std::string read(const std::string& name) const;

 private:
  void open(Existing existing);
  void close();
  void require_free_on_root(const std::vector<std::string>& names) const;

  std::filesystem::path path_;
  Communicator ranks_;
  bool member_;  // of a study
  // Only the root has these.
  std::vector<std::unique_ptr<Descriptor>> study_locks_;
  std::unique_ptr<Manifest> manifest_;
  std::vector<std::filesystem::path> made_;  // the folder, and then its new parents
};

}  // namespace mirrorflow
