#include "formats/checkpoint.hpp"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>

#include "formats/files.hpp"
#include "mirrorflow/error.hpp"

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

std::vector<std::uint64_t> big_endian(std::span<const double> numbers) {
  std::vector<std::uint64_t> words(numbers.size());
  std::ranges::transform(numbers, words.begin(),
                         [](double x) { return htobe64(std::bit_cast<std::uint64_t>(x)); });
  return words;
}

/// Repeats pread or pwrite until all the words from place `first` on are done. False if the call
/// fails or the file ends.
template <class Call>
bool transfer(Call call, const Descriptor& file, std::size_t first,
              std::span<std::uint64_t> words) {
  const std::span<std::byte> bytes = std::as_writable_bytes(words);
  errno = 0;
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(call(file.number(), &bytes[done], bytes.size() - done,
                                static_cast<off_t>(first * sizeof(double) + done)));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

/// Calls visit(place in the file, numbers) for each chunk.
template <class Number, class Visit>
void for_each_chunk(std::size_t first, std::span<Number> numbers, Visit visit) {
  for (std::size_t k = 0; k < numbers.size(); k += chunk)
    visit(first + k, numbers.subspan(k, std::min(chunk, numbers.size() - k)));
}

/// Tries for the room first, so that a full disk shows here, plainly, before any rank writes.
/// Not every file system can reserve room.
void reserve(const fs::path& path, std::size_t bytes) {
  unlink_if_shared(path);
  const Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (file.number() < 0) fail_to_write(path);
  const int error = fallocate(file.number(), 0, 0, static_cast<off_t>(bytes)) == 0 ? 0 : errno;
  if (error == 0 || error == EOPNOTSUPP) return;
  fs::remove(path);
  errno = error;
  fail_to_write(path);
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
  const auto bytes = static_cast<std::size_t>(ranks.sum(static_cast<double>(mine.size_bytes())));
  ranks.on_root([&] { reserve(path, bytes); });
  ranks.agree([&] {
    const Descriptor file(path, O_WRONLY);
    if (file.number() < 0) fail_to_write(path);
    for_each_chunk(first, mine, [&](std::size_t place, std::span<const double> numbers) {
      std::vector<std::uint64_t> words = big_endian(numbers);
      if (!transfer(pwrite, file, place, words)) fail_to_write(path);
    });
    // A rank that is alone writes the description too, and then syncs the whole file.
    if (ranks.size() > 1 && fsync(file.number()) != 0) fail_to_write(path);
  });
  if (ranks.size() == 1) return;
  // On a network file system one node's write may undo its neighbour's in a page that they share.
  ranks.agree([&] {
    const Descriptor file(path, O_RDONLY);
    if (file.number() < 0) fail_to_read(path);
    posix_fadvise(file.number(), static_cast<off_t>(first * sizeof(double)),
                  static_cast<off_t>(mine.size_bytes()), POSIX_FADV_DONTNEED);
    for_each_chunk(first, mine, [&](std::size_t place, std::span<const double> numbers) {
      std::vector<std::uint64_t> words(numbers.size());
      if (transfer(pread, file, place, words) && words == big_endian(numbers)) return;
      throw RunError("cannot write " + path.string() +
                     ": it does not read back as written, so the disk may be full");
    });
  });
}

bool read_numbers(const fs::path& path, std::span<double> mine, const Communicator& ranks) {
  const std::size_t first = count_before(mine.size(), ranks);
  bool too_short = false;
  ranks.agree([&] {
    const Descriptor file(path, O_RDONLY);
    if (file.number() < 0) fail_to_read(path);
    for_each_chunk(first, mine, [&](std::size_t place, std::span<double> numbers) {
      std::vector<std::uint64_t> words(numbers.size());
      if (!transfer(pread, file, place, words)) {
        if (errno != 0) fail_to_read(path);
        too_short = true;
      }
      std::ranges::transform(words, numbers.begin(), [](std::uint64_t word) {
        return std::bit_cast<double>(be64toh(word));
      });
    });
  });
  return !ranks.any(too_short);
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
    throw InputError(
        fmt::format("{} has format {}, and this version of mirrorflow reads format {}: upgrade it",
                    path.string(), description.at("format").dump(), format));
  }
  return description;
}

}  // namespace mirrorflow
