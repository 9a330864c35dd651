#include "input/input_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include "core/failure.hpp"
#include "core/input_file.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

/// Equal for two readings of a file that give the same table.
std::string reading_key(const fs::path& path, const CsvOptions& options) {
  const auto answer = [](std::optional<bool> given) { return given ? *given : -1; };
  std::string key = fmt::format(
      "{}\n{} {} {} {} {} {} {} {} {}", path.string(), options.other_columns, options.drop_missing,
      static_cast<int>(options.decimal), answer(options.header), answer(options.row_names),
      answer(options.comments), options.ragged, options.skip_rows, options.keep_rows);
  for (const CsvRequest& each : options.columns)
    key += fmt::format("\n{} {} {}", each.may_name_classes, each.typed_as_number, each.column);
  if (!options.like) return key;
  for (const KnownColumns::Column& each : options.like->columns)
    key += fmt::format("\n{} {} {}", each.may_name_classes, each.position, each.name);
  return key + fmt::format("\n{} {}", options.like->fewest, options.like->most);
}

/// Gives every rank as many items as the root has.
template <class Container>
void match_size(Container& items, const Communicator& ranks) {
  items.resize(static_cast<std::size_t>(ranks.max(ranks.is_root() ? 1.0 * items.size() : 0)));
}

void broadcast_table(CsvTable& table, const Communicator& ranks) {
  ranks.broadcast(table.file_name);
  ranks.broadcast(table.row_numbers);
  match_size(table.columns, ranks);
  std::vector<TableCounts> counts{table};
  ranks.broadcast(counts);
  static_cast<TableCounts&>(table) = counts[0];
  for (CsvColumn& column : table.columns) {
    column.position = static_cast<std::size_t>(ranks.max(1.0 * column.position));
    ranks.broadcast(column.name);
    ranks.broadcast(column.values);
    match_size(column.classes, ranks);
    for (std::string& word : column.classes) ranks.broadcast(word);
  }
}

}  // namespace

std::string hash_of_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string chunk(1 << 20, '\0');
  XXH64_hash_t hash = 0;
  while (file.read(chunk.data(), static_cast<std::streamsize>(chunk.size())).gcount() > 0) {
    hash = XXH64(chunk.data(), file.gcount(), hash);
  }
  return fmt::format("a file with the hash {:016x}", hash);
}

const std::string& InputFiles::shared(const std::string& key,
                                      const std::function<std::string()>& find) {
  if (!texts_.contains(key)) {
    texts_.emplace(key, find());
    new_texts_.push_back(key);
  }
  return texts_.at(key);
}

const std::string& InputFiles::text(const fs::path& path, std::string_view kind,
                                    std::size_t most_bytes) {
  return shared("text " + path.string(), [&] { return read_input(path, kind, most_bytes); });
}

const std::string& InputFiles::hash(const fs::path& path) {
  return shared("hash " + path.string(), [&] { return hash_of_file(path); });
}

CsvTable InputFiles::table(const fs::path& path, const CsvOptions& options) {
  const std::string key = reading_key(path, options);
  if (!tables_.contains(key)) {
    // Other columns of a file that is already known must be of the same file.
    const bool known = texts_.contains("hash " + path.string());
    tables_.emplace(key, read_table(path, options));
    new_tables_.push_back(key);
    if (known && hash(path) != hash_of_file(path))
      throw Refusal(Code::unreadable_file, "{} has changed while it was being read", cited(path));
    hash(path);
  }
  if (keeps_tables) return tables_.at(key);
  std::erase(new_tables_, key);
  return std::move(tables_.extract(key).mapped());
}

void InputFiles::broadcast(const Communicator& ranks) {
  if (ranks.size() == 1) return;
  match_size(new_texts_, ranks);
  for (std::string& key : new_texts_) {
    ranks.broadcast(key);
    ranks.broadcast(texts_[key]);
  }
  match_size(new_tables_, ranks);
  for (std::string& key : new_tables_) {
    ranks.broadcast(key);
    broadcast_table(tables_[key], ranks);
  }
  new_texts_.clear();
  new_tables_.clear();
}

}  // namespace mirrorflow
