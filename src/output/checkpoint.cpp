#include "output/checkpoint.hpp"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>

#include "core/failure.hpp"
#include "input/migration.hpp"
#include "output/files.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

constexpr int format = 1;
/// The numbers in one call to the system.
constexpr std::size_t chunk = 1 << 19;

std::string last_line(const std::string& description) {
  return fmt::format("\n{:016x} {:016x}\n", description.size(),
                     XXH64(description.data(), description.size(), 0));
}

[[noreturn]] void fail_to_read(const fs::path& path) {
  throw RunError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
}

/// The numbers that the lower ranks hold.
std::size_t count_before(std::size_t mine, const Communicator& ranks) {
  std::uint64_t through_mine = mine;
  MPI_Scan(MPI_IN_PLACE, &through_mine, 1, MPI_UINT64_T, MPI_SUM, ranks.handle());
  return through_mine - mine;
}

/// Big-endian bytes from native ones, and the other way.
double swapped(double number) {
  return std::bit_cast<double>(htobe64(std::bit_cast<std::uint64_t>(number)));
}

/// Reads the numbers from place `first` on. False if the file ends before they do.
bool read_at(const fs::path& path, std::size_t first, std::span<double> numbers) {
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(first * sizeof(double)))) fail_to_read(path);
  file.read(reinterpret_cast<char*>(numbers.data()), std::ssize(std::as_bytes(numbers)));
  if (file.bad()) fail_to_read(path);
  std::ranges::transform(numbers, numbers.begin(), swapped);
  return file.good();
}

/// The JSON text, or nothing if the last line does not vouch for it.
std::string description_text(const fs::path& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  // A file that cannot be opened may be whole, so it must not pass for a damaged one.
  if (!file) fail_to_read(path);
  const auto before_end = [&](std::size_t skip, std::size_t count) {
    std::string text(count, '\0');
    file.seekg(-static_cast<std::streamoff>(skip + count), std::ios::end);
    file.read(text.data(), static_cast<std::streamsize>(count));
    return text;
  };
  const std::string line = before_end(0, last_line("").size());
  const std::size_t length = std::strtoull(line.c_str(), nullptr, 16);
  if (!file || length > std::min<std::size_t>(fs::file_size(path), 1 << 30)) return {};
  std::string text = before_end(line.size(), length);
  return last_line(text) == line ? text : "";
}

}  // namespace

void write_numbers(const fs::path& path, std::span<const double> mine, const Communicator& ranks) {
  const std::size_t first = count_before(mine.size(), ranks);
  const auto part = [&](std::size_t k) {
    return mine.subspan(k, std::min(chunk, mine.size() - k));
  };
  ranks.on_root([&] { const FileWriter empty(path, FileWriter::replace); });
  ranks.agree([&] {
    FileWriter file(path, FileWriter::update);
    file.seek(first * sizeof(double));
    for (std::size_t k = 0; k < mine.size(); k += chunk) {
      std::vector<double> stored(part(k).size());
      std::ranges::transform(part(k), stored.begin(), swapped);
      file.write({reinterpret_cast<const char*>(stored.data()), part(k).size_bytes()});
    }
    // A rank that is alone writes the description too, and then syncs the whole file.
    if (ranks.size() > 1) file.sync();
  });
  if (ranks.size() == 1) return;
  // On a network file system one node's write may undo its neighbour's in a page that they share.
  ranks.agree([&] {
    posix_fadvise(Descriptor(path, O_RDONLY).number(), 0, 0, POSIX_FADV_DONTNEED);
    for (std::size_t k = 0; k < mine.size(); k += chunk) {
      std::vector<double> stored(part(k).size());
      if (!read_at(path, first + k, stored) ||
          std::memcmp(stored.data(), part(k).data(), part(k).size_bytes()) != 0) {
        throw RunError("cannot write " + path.string() +
                       ": it does not read back as written, so the disk may be full");
      }
    }
  });
}

bool read_numbers(const fs::path& path, std::span<double> mine, const Communicator& ranks) {
  const std::size_t first = count_before(mine.size(), ranks);
  bool whole = false;
  ranks.agree([&] { whole = read_at(path, first, mine); });
  return !ranks.any(!whole);
}

void append_description(const fs::path& path, Json description) {
  description["format"] = format;
  description["version"] = MIRRORFLOW_VERSION;
  const std::string text = description.dump(1, ' ', false, Json::error_handler_t::replace);
  FileWriter file(path, FileWriter::append);
  file.write(text + last_line(text));
  file.sync();
}

void write_checkpoint(OutputFolder& folder, const std::function<Json(const fs::path&)>& save) {
  const fs::path path = folder.path() / checkpoint_names[0];
  const fs::path draft = draft_of(path);
  Json description = save(draft);
  folder.ranks().on_root([&] {
    append_description(draft, std::move(description));
    if (fs::exists(path)) fs::rename(path, folder.path() / checkpoint_names[1]);
    fs::rename(draft, path);
  });
}

std::optional<Json> read_description(const fs::path& path, const Communicator& ranks) {
  std::string text;
  ranks.on_root([&] { text = description_text(path); });
  ranks.broadcast(text);
  if (text.empty()) return std::nullopt;
  Json description = Json::parse(text);
  if (description.at("format") > format) {
    throw Refusal(Code::later_format,
                  "{} has format {}, and this version of mirrorflow reads format {}:\nupgrade it",
                  cited(path), description.at("format").dump(), format);
  }
  migrate_description(description);
  return description;
}

}  // namespace mirrorflow
