#include "tables/csv_rows.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <exception>
#include <vector>

#include "core/input_file.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

class Splitter {
 public:
  Splitter(const std::string& name, char separator, const std::function<void(const CsvRow&)>& visit)
      : name_(name), separator_(separator), visit_(visit) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
    csv_set_blk_size(&parser_, 1 << 16);
  }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  void feed(std::string_view text) {
    row_bytes_ += text.size();
    const std::size_t taken = csv_parse(&parser_, text.data(), text.size(), on_field, on_row, this);
    if (failure_) std::rethrow_exception(failure_);
    if (taken != text.size()) throw fault(csv_strerror(csv_error(&parser_)));
    if (row_bytes_ > limits::csv_row_bytes) {
      throw fault(fmt::format("the row is longer than the limit of {} MiB. Is a quote left open?",
                              limits::csv_row_bytes / limits::mebibyte));
    }
  }

  /// Stray quotes are let through, but not one that would swallow the rest of the file.
  bool finish() {
    csv_set_opts(&parser_, CSV_STRICT | CSV_STRICT_FINI);
    const bool closed = csv_fini(&parser_, on_field, on_row, this) == 0;
    if (failure_) std::rethrow_exception(failure_);
    return closed;
  }

 private:
  InputError fault(const std::string& what) const {
    return InputError{fmt::format("{}, row {}: {}", name_, row_, what)};
  }

  /// An exception must not pass through libcsv, which is C.
  template <class Action>
  void guarded(const Action& action) noexcept {
    try {
      if (!failure_) action();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  static void on_field(void* text, std::size_t size, void* self) {
    auto& splitter = *static_cast<Splitter*>(self);
    splitter.guarded([&] { splitter.add_field(trimmed({static_cast<char*>(text), size})); });
  }
  static void on_row(int ending, void* self) {
    auto& splitter = *static_cast<Splitter*>(self);
    splitter.guarded([&] { splitter.end_row(ending); });
  }

  void add_field(std::string_view text) {
    if (separator_ == ' ' && text.empty()) return;
    if (count_ == limits::csv_columns) {
      throw fault(fmt::format("the row has more than the limit of {} columns", count_));
    }
    if (count_ == fields_.size()) fields_.emplace_back();
    fields_[count_++] = text;
  }

  void end_row(int ending) {
    const bool second_half_of_crlf = ending == '\n' && last_ending_ == '\r' && count_ == 0;
    last_ending_ = ending;
    row_bytes_ = 0;
    if (second_half_of_crlf) return;
    while (count_ > 0 && fields_[count_ - 1].empty()) --count_;
    if (count_ > 0) visit_({row_, {fields_.data(), count_}});
    count_ = 0;
    ++row_;
  }

  const std::string& name_;
  char separator_;
  const std::function<void(const CsvRow&)>& visit_;
  csv_parser parser_{};
  std::vector<std::string> fields_;  ///< kept from row to row, to reuse their storage
  std::size_t count_ = 0;
  std::size_t row_ = 1;
  std::size_t row_bytes_ = 0;
  int last_ending_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

bool for_each_csv_row(std::istream& text, const std::string& name, char separator,
                      const std::function<void(const CsvRow&)>& visit) {
  constexpr std::string_view byte_order_mark = "\ufeff";
  Splitter splitter(name, separator, visit);
  std::vector<char> buffer(1 << 16);
  for (bool first = true; text.read(buffer.data(), buffer.size()).gcount() > 0; first = false) {
    std::string_view block(buffer.data(), text.gcount());
    check_is_text(name, block);
    if (first && block.starts_with(byte_order_mark)) block.remove_prefix(byte_order_mark.size());
    splitter.feed(block);
  }
  if (text.bad()) throw InputError(fmt::format("cannot read all of {}", name));
  return splitter.finish();
}

}  // namespace mirrorflow
