#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostic.hpp"
#include "core/point.hpp"
#include "core/text.hpp"
#include "core/value.hpp"

namespace mirrorflow {

/// Checked access to one table of settings. Every fault is a Refusal that names the key and
/// where it was written. A default that is used is added to the table, which so becomes the record
/// of what was built.
class Section {
 public:
  using Key = std::string_view;
  template <class T>
  using Default = const std::optional<T>&;  ///< without one, the key is required

  /// `name` is the table's dotted name, and empty for a whole file.
  Section(Value& table, std::string name);

  Value& table() const { return *table_; }
  bool has(Key key) const { return table_->find(key) != nullptr; }
  bool overridden(Key key) const;
  Value& at(Key key) const;

  /// Throws "WHERE: TABLE.KEY " followed by `complaint`. An empty key blames the table.
  [[noreturn]] void fail(Code code, Key key, const Message& complaint) const;
  /// The same for a bad value.
  [[noreturn]] void fail(Key key, const Message& complaint) const;
  template <class First, class... More>
  [[noreturn]] void fail(Key key, fmt::format_string<First, More...> marked, First&& first,
                         More&&... more) const {
    fail(key, {marked, std::forward<First>(first), std::forward<More>(more)...});
  }
  /// That "WHERE: TABLE.KEY".
  Message place(Key key) const;
  /// Unless `holds`, throws "WHERE: TABLE.KEY must be RULE, not VALUE".
  void require(bool holds, Key key, const Message& rule) const;

  /// Refuses every key but these.
  void allow(const Names& keys) const;
  /// Refuses `keys`, which do not apply to the value of `selector`. If an override changed the
  /// selector, the file's keys belonged to its old value and are dropped instead.
  void rule_out(const Names& keys, Key selector) const;
  /// Refuses keys from both groups at once, except that an override displaces the file's keys.
  void either(const Names& first, const Names& second) const;

  double number(Key key, Default<double> fallback = {}) const;
  double positive(Key key, Default<double> fallback = {}) const;
  double non_negative(Key key, Default<double> fallback = {}) const;
  double between(Key key, double lowest, double highest) const;
  long integer(Key key, long lowest, long highest, Default<long> fallback = {}) const;
  bool flag(Key key, bool fallback) const;
  /// A number or a flag is taken as its own spelling.
  std::string text(Key key) const;
  /// The index of the value among `names`, whatever its letter case, hyphens and underscores.
  std::size_t choice(Key key, const Names& names, Default<std::size_t> fallback = {}) const;
  /// The same for each of an array of words.
  std::vector<std::size_t> choices(Key key, const Names& names) const;

  /// An array of any length. One value stands for an array of one.
  std::vector<double> numbers(Key key) const;
  std::vector<std::string> texts(Key key) const;
  /// `size` numbers, or one that stands for them all.
  std::vector<double> coordinates(Key key, std::size_t size, Default<double> fallback = {}) const;
  /// A symmetric positive-definite matrix of `size` rows, row by row.
  std::vector<double> positive_definite(Key key, std::size_t size) const;

  /// A table within this one, which is added empty if it is missing.
  Section section(Key key) const;
  /// An array of 1 to `most` tables.
  std::vector<Section> sections(Key key, std::size_t most) const;

 private:
  std::string dotted(Key key) const;
  std::size_t index_among(const Names& names, Key key, const std::string& typed) const;
  void fill(Key key, Value value) const;

  Value* table_;
  std::string name_;
};

}  // namespace mirrorflow
