#pragma once

#include <any>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/communicator.hpp"
#include "input/tables/csv_table.hpp"

namespace mirrorflow {

/// The files from which cases are read. Each is read when it is first asked for, and never again,
/// so that an edit does not reach a command that has begun.
class InputFiles {
 public:
  /// Whether a table stays here once it is handed out, for another case or another rank.
  bool keeps_tables = false;
  /// The command's own results, from which a later case may start. They change, and are not kept.
  std::filesystem::path results;

  const std::string& text(const std::filesystem::path& path, std::string_view kind,
                          std::size_t most_bytes);
  /// A description of the file's content, which is part of a case's identity.
  const std::string& hash(const std::filesystem::path& path);
  CsvTable table(const std::filesystem::path& path, const CsvOptions& options);

  /// What `find` gave when that key was first asked for, on this rank or on the root.
  const std::string& shared(const std::string& key, const std::function<std::string()>& find);
  /// The same for anything that each rank reads for itself.
  template <class Read>
  auto own(const std::string& key, const Read& read) {
    if (!own_.contains(key)) own_[key] = read();
    return std::any_cast<decltype(read())>(own_.at(key));
  }

  /// Gives all ranks the texts and tables that the root has read since the last call.
  void broadcast(const Communicator& ranks);

 private:
  std::map<std::string, std::string> texts_;
  std::map<std::string, CsvTable> tables_;
  std::map<std::string, std::any> own_;
  std::vector<std::string> new_texts_;
  std::vector<std::string> new_tables_;
};

/// As `InputFiles::hash`, from the file as it is now.
std::string hash_of_file(const std::filesystem::path& path);

}  // namespace mirrorflow
