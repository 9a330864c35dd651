#include "input/tables/npy_array.hpp"

#include <zip.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <regex>

#include "core/failure.hpp"
#include "core/input_file.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace mirrorflow {

NpyArray::NpyArray(const std::filesystem::path& archive, const std::string& name)
    : title_({Message::Kind::array, name + " of " + archive.string(), archive, name}) {
  open_input(archive, "NumPy file", limits::csv_bytes);
  zip_t* opened = zip_open(archive.c_str(), ZIP_RDONLY, nullptr);
  if (opened == nullptr)
    throw Refusal(Code::damaged_file, "{} is no file of `expected=numpy.savez`", cited(archive));
  archive_.reset(opened, zip_discard);
  zip_stat_t member;
  if (zip_stat(opened, (name + ".npy").c_str(), 0, &member) != 0) return;
  check_size(title_, "NumPy array", member.size, limits::csv_bytes);
  zip_file_t* stream = zip_fopen_index(opened, member.index, 0);
  if (stream == nullptr)
    throw Refusal(Code::damaged_file, "{} cannot be read: {}", title_, zip_strerror(opened));
  member_.reset(stream, zip_fclose);
  read_header();
  if (1.0 * rows_ * columns_ * item_bytes_ > member.size)
    throw Refusal(Code::damaged_file, "{} is damaged", title_);
}

void NpyArray::read(std::span<char> bytes) {
  if (zip_fread(member_.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
    throw Refusal(Code::damaged_file, "{} is damaged", title_);
}

void NpyArray::read_header() {
  std::string magic(8, '\0');  // and the version, which gives the size of the length
  read(magic);
  std::uint32_t length = 0;
  read({reinterpret_cast<char*>(&length), magic[6] == 1 ? 2U : 4U});
  std::string header(std::min(length, 4096U), '\0');
  read(header);
  static const std::regex form(
      R"(\{'descr': '[<|]([biufSU])([1-9]\d{0,5})', 'fortran_order': (True|False), )"
      R"('shape': \((\d{1,15}),(?: (\d{1,15}))?\))");
  std::smatch found;
  if (!magic.starts_with("\x93NUMPY") || length > header.size() ||
      !std::regex_search(header, found, form)) {
    throw Refusal(
        Code::bad_array,
        "{} must be a vector or a matrix of real numbers or of strings, and not "
        "`found={}`.\nConvert it, "
        "as with astype(float) or astype(str)",
        title_,
        header.find("'|O'") == std::string::npos ? excerpt(trimmed(header)) : "Python objects");
  }
  kind_ = found.str(1)[0];
  item_bytes_ = std::stoul(found[2]) * (kind_ == 'U' ? sizeof(char32_t) : 1);
  by_columns_ = found[3] == "True";
  rows_ = std::stoul(found[4]);
  if (found[5].matched) columns_ = std::stoul(found[5]);
  if (rows_ > limits::csv_rows || columns_ > limits::csv_columns || rows_ * columns_ == 0) {
    throw Refusal(
        Code::over_limit,
        "{} has `rows={}` rows and `columns={}` columns, and must have 1 to {} and 1 to {}", title_,
        rows_, columns_, limits::csv_rows, limits::csv_columns);
  }
}

template <class Take>
void NpyArray::for_each_item(const Take& take) {
  const std::size_t most = limits::mebibyte / item_bytes_ + 1;
  std::vector<char> block;
  for (std::size_t first = 0; first < rows_ * columns_; first += most) {
    const std::size_t count = std::min(most, rows_ * columns_ - first);
    block.resize(count * item_bytes_);
    read(block);
    for (std::size_t k = 0; k < count; ++k) take(first + k, &block[k * item_bytes_]);
  }
  // The checksum is compared when the end is met.
  if (char more = 0; zip_fread(member_.get(), &more, 1) != 0)
    throw Refusal(Code::damaged_file, "{} is damaged", title_);
}

template <class Number>
bool NpyArray::read_as(char kind, std::vector<std::vector<double>>& columns) {
  if (kind != kind_ || sizeof(Number) != item_bytes_) return false;
  columns.assign(columns_, std::vector<double>(rows_));
  for_each_item([&](std::size_t k, const char* bytes) {
    Number value;
    std::memcpy(&value, bytes, sizeof value);
    (by_columns_ ? columns[k / rows_][k % rows_] : columns[k % columns_][k / columns_]) = value;
  });
  return true;
}

std::vector<std::vector<double>> NpyArray::read_columns() {
  std::vector<std::vector<double>> columns;
  const auto as_any = [&](char kind, auto... types) {
    return (read_as<decltype(types)>(kind, columns) || ...);
  };
  if (as_any('f', double(), float()) || as_any('b', std::uint8_t()) ||
      as_any('i', std::int64_t(), std::int32_t(), std::int16_t(), std::int8_t()) ||
      as_any('u', std::uint64_t(), std::uint32_t(), std::uint16_t(), std::uint8_t()))
    return columns;
  throw Refusal(Code::bad_array,
                "{} must hold integers, or floats of 32 or 64 bits.\nUse astype(float)", title_);
}

std::vector<std::string> NpyArray::read_words() {
  if (!holds_words())
    throw Refusal(Code::bad_array, "{} must hold strings.\nUse astype(str)", title_);
  std::vector<std::string> words;
  std::u32string wide(item_bytes_ / sizeof(char32_t), 0);
  for_each_item([&](std::size_t /*k*/, const char* bytes) {
    std::string word(bytes, item_bytes_);
    if (kind_ == 'U') {
      std::memcpy(wide.data(), bytes, item_bytes_);
      word = std::filesystem::path(wide).string();  // as UTF-8
    }
    words.emplace_back(trimmed(word.c_str()));
  });
  return words;
}

}  // namespace mirrorflow
