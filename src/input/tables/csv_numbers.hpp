#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/message.hpp"

namespace mirrorflow {

enum class DecimalMark { automatic, point, comma };

/// The numbers of one file, which all have the same decimal mark. A number such as 1,234 does not
/// show which mark that is, so the question is settled only after the last one.
class CsvNumbers {
 public:
  explicit CsvNumbers(DecimalMark mark) : mark_(mark) {}

  /// Empty if the text is not a finite number.
  std::optional<double> read(std::string_view text, std::size_t row, std::size_t column);

  struct Doubt {
    std::size_t row;
    std::size_t column;
    Message what;
  };
  /// Why the numbers that were read cannot be trusted, if so. In a file with semicolons, 1.234 is
  /// as doubtful as 1,234.
  std::optional<Doubt> doubt(char separator) const;

 private:
  /// The first number that was read with a given decimal mark.
  struct Use {
    std::string text;
    std::size_t row = 0;
    std::size_t column = 0;
    bool certain = false;  ///< whether any of them could be read in no other way
  };

  std::optional<double> read_plain(std::string_view text, std::size_t row, std::size_t column);

  DecimalMark mark_;
  Use point_;
  Use comma_;
};

/// Without quotes that are not CSV's own, as in '1', or b'1' from an ARFF file.
std::string_view unquoted(std::string_view text);

/// 1 for true and 0 for false, in any letter case.
std::optional<double> truth_value(std::string_view text);

/// The value of a field with either decimal mark, to tell numbers from text.
std::optional<double> any_number(std::string_view text);

/// Whether a field is empty, or is how spreadsheets, R and pandas write a value that is not there.
bool marks_missing(std::string_view text);

}  // namespace mirrorflow
