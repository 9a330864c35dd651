// The arrays in a file of numpy.savez or numpy.savez_compressed: a zip archive with a member
// NAME.npy for each, in the format that NumPy's NEP 1 defines.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/message.hpp"

struct zip;
struct zip_file;

namespace mirrorflow {

/// Every failure is an InputError that names the array and the file.
class NpyArray {
 public:
  NpyArray(const std::filesystem::path& archive, const std::string& name);

  bool exists() const { return member_ != nullptr; }
  const Message& title() const { return title_; }  ///< as in "X of data.npz"
  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  bool holds_words() const { return kind_ == 'U' || kind_ == 'S'; }
  bool holds_truth_values() const { return kind_ == 'b'; }

  /// Either of these may be called once.
  std::vector<std::vector<double>> read_columns();
  std::vector<std::string> read_words();

 private:
  void read_header();
  void read(std::span<char> bytes);
  /// Hands each item's bytes to `take`, with its place in the file.
  template <class Take>
  void for_each_item(const Take& take);
  template <class Number>
  bool read_as(char kind, std::vector<std::vector<double>>& columns);

  Message title_;
  std::shared_ptr<zip> archive_;
  std::shared_ptr<zip_file> member_;
  char kind_ = 'f';
  std::size_t item_bytes_ = 8;
  bool by_columns_ = false;
  std::size_t rows_ = 0;
  std::size_t columns_ = 1;
};

}  // namespace mirrorflow
