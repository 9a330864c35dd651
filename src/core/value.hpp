// A tree of settings in which every value knows where the user wrote it.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "core/message.hpp"

namespace mirrorflow {

struct Origin {
  std::shared_ptr<const Message::Part> source;  ///< a file or an override
  int line = 0;                                 ///< zero where there is none
  bool overridden = false;

  /// "case.toml, line 12" or "--set time.end=2".
  Message describe() const;
};

struct Value {
  enum class Kind { flag, number, text, array, table };

  Kind kind = Kind::table;
  double number = 0;  ///< 0 or 1 for a flag
  std::string text{};
  /// A list, so that filling in a default leaves references to its neighbours valid.
  std::list<Value> items{};
  std::string key{};  ///< its name, if it is in a table
  Origin origin{};

  static Value of(double number);
  static Value of(std::string_view text);
  static Value flag(bool on);
  template <class Range>
  static Value array(const Range& range) {
    Value result{.kind = Kind::array};
    for (const auto& item : range) result.items.push_back(of(item));
    return result;
  }

  /// A table's entry, or null.
  Value* find(std::string_view name);
  /// Adds or replaces a table's entry.
  Value& set(std::string_view name, Value value);
  void erase(std::string_view name);

  /// As one line of TOML that reads back exactly. Equal values give equal text.
  std::string toml() const;
};

}  // namespace mirrorflow
