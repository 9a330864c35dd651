#include "core/input_file.hpp"

#include <cerrno>
#include <system_error>

#include "core/failure.hpp"
#include "core/limits.hpp"

namespace mirrorflow {
namespace {

Refusal unreadable(const std::filesystem::path& path, std::string_view kind, int code) {
  return Refusal(Code::unreadable_file, "cannot read the {} {}: `reason={}`", kind, cited(path),
                 std::generic_category().message(code));
}

}  // namespace

bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  const auto real = [](const std::filesystem::path& given) {
    std::error_code unknown;
    return weakly_canonical(absolute(given, unknown), unknown);
  };
  const std::filesystem::path way = real(path.parent_path() / ".").lexically_relative(real(folder));
  return !way.empty() && *way.begin() != "..";
}

void check_size(const Message& name, std::string_view kind, std::size_t bytes,
                std::size_t most_bytes) {
  if (bytes <= most_bytes) return;
  throw Refusal(Code::over_limit, "{} is too large: the limit for a {} is `limit={}` MiB", name,
                kind, most_bytes / limits::mebibyte);
}

void check_is_text(const Message& name, std::string_view content) {
  if (content.find('\0') == std::string_view::npos) return;
  throw Refusal(Code::not_text,
                "{} is not UTF-8 text: it may be UTF-16 or binary.\nSave it as UTF-8", name);
}

std::ifstream open_input(const std::filesystem::path& path, std::string_view kind,
                         std::size_t most_bytes) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) throw unreadable(path, kind, EISDIR);
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw unreadable(path, kind, errno);
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (!error) check_size(cited(path), kind, bytes, most_bytes);
  return stream;
}

std::string read_input(const std::filesystem::path& path, std::string_view kind,
                       std::size_t most_bytes) {
  std::ifstream stream = open_input(path, kind, most_bytes);
  std::string content;
  char block[1 << 14];
  while (stream.read(block, sizeof block).gcount() > 0) {
    content.append(block, stream.gcount());
    check_size(cited(path), kind, content.size(), most_bytes);
  }
  if (stream.bad()) throw unreadable(path, kind, EIO);
  return content;
}

}  // namespace mirrorflow
