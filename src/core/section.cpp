#include "core/section.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/cholesky.hpp"
#include "core/failure.hpp"

namespace mirrorflow {
namespace {

using Kind = Value::Kind;

bool is_finite_number(const Value& value) {
  return value.kind == Kind::number && std::isfinite(value.number);
}

bool is_scalar(const Value& value) {
  return value.kind != Kind::array && value.kind != Kind::table;
}

std::string spelling(const Value& value) {
  return value.kind == Kind::text ? value.text : value.toml();
}

}  // namespace

Section::Section(Value& table, std::string name) : table_(&table), name_(std::move(name)) {}

std::string Section::dotted(Key key) const {
  return name_ + (name_.empty() || key.empty() ? "" : ".") + std::string(key);
}

void Section::fill(Key key, Value value) const {
  if (has(key)) return;
  value.origin = table_->origin;
  value.origin.overridden = false;
  table_->set(key, std::move(value));
}

bool Section::overridden(Key key) const { return has(key) && at(key).origin.overridden; }

Value& Section::at(Key key) const {
  Value* value = table_->find(key);
  if (value == nullptr) fail(Code::missing_key, key, "is missing");
  return *value;
}

Message Section::place(Key key) const {
  const Value* value = table_->find(key);
  const Message origin = (value != nullptr ? value->origin : table_->origin).describe();
  if (dotted(key).empty()) return {"{}:", origin};
  return {"{}: {}", origin, Message({Message::Kind::key, dotted(key), dotted(key)})};
}

void Section::fail(Code code, Key key, const Message& complaint) const {
  throw Refusal(code, "{} {}", place(key), complaint);
}

void Section::fail(Key key, const Message& complaint) const {
  fail(Code::bad_value, key, complaint);
}

void Section::require(bool holds, Key key, const Message& rule) const {
  if (holds) return;
  const Value& value = at(key);
  const bool quoted_number = value.kind == Kind::text && to_number(value.text);
  fail(key, "must be {}, not `value={}`{}", rule, excerpt(value.toml()),
       Message(quoted_number ? ".\nNumbers are written without quotes" : ""));
}

void Section::allow(const Names& keys) const {
  for (const Value& item : table_->items) {
    if (std::ranges::count(keys, item.key) > 0) continue;
    throw Refusal(
        Code::unknown_key,
        "{}: unknown {} \"{}\".\nThe nearest valid one is `nearest=\"{}\"`. All of them: {}",
        item.origin.describe(), item.kind == Kind::table ? "table" : "key",
        Message({Message::Kind::key, excerpt(dotted(item.key)), dotted(item.key)}),
        dotted(nearest(item.key, keys)), listed(keys));
  }
}

void Section::rule_out(const Names& keys, Key selector) const {
  for (const Key key : keys) {
    if (!has(key)) continue;
    if (!overridden(selector) || overridden(key)) {
      fail(Code::key_conflict, key,
           {"does not apply when `other={}` is {}.\nRemove it", dotted(selector),
            at(selector).toml()});
    }
    table_->erase(key);
  }
}

void Section::either(const Names& first, const Names& second) const {
  for (const Key a : first) {
    for (const Key b : second) {
      if (!has(a) || !has(b)) continue;
      if (overridden(a) == overridden(b)) {
        fail(Code::key_conflict, b,
             {"cannot be given together with `other={}`.\nRemove one of them", dotted(a)});
      }
      table_->erase(overridden(a) ? b : a);
    }
  }
}

double Section::number(Key key, Default<double> fallback) const {
  if (fallback) fill(key, Value::of(*fallback));
  require(is_finite_number(at(key)), key, "`rule=a finite number`");
  return at(key).number;
}

double Section::positive(Key key, Default<double> fallback) const {
  const double value = number(key, fallback);
  require(value > 0, key, "`rule=positive`");
  return value;
}

double Section::non_negative(Key key, Default<double> fallback) const {
  const double value = number(key, fallback);
  require(value >= 0, key, "`rule=zero or positive`");
  return value;
}

double Section::between(Key key, double lowest, double highest) const {
  const double value = number(key);
  require(value >= lowest && value <= highest, key,
          {"from `lowest={}` to `highest={}`", lowest, highest});
  return value;
}

long Section::integer(Key key, long lowest, long highest, Default<long> fallback) const {
  const double value = number(key, fallback);
  require(value == std::floor(value) && value >= lowest && value <= highest, key,
          {"a whole number from `lowest={}` to `highest={}`", lowest, highest});
  return static_cast<long>(value);
}

bool Section::flag(Key key, bool fallback) const {
  fill(key, Value::flag(fallback));
  require(at(key).kind == Kind::flag, key, "`rule=true or false`");
  return at(key).number != 0;
}

std::string Section::text(Key key) const {
  require(is_scalar(at(key)), key, "`rule=a string`");
  return spelling(at(key));
}

std::size_t Section::index_among(const Names& names, Key key, const std::string& typed) const {
  auto match = std::ranges::find(names, typed);
  if (match == names.end()) match = std::ranges::find(names, folded(typed), folded);
  if (match != names.end()) return match - names.begin();
  fail(key,
       "cannot be `value=\"{}\"`.\nThe nearest valid value is `nearest=\"{}\"`. All of them: {}",
       excerpt(typed), nearest(typed, names), listed(names));
}

std::size_t Section::choice(Key key, const Names& names, Default<std::size_t> fallback) const {
  if (fallback) fill(key, Value::of(names[*fallback]));
  if (!has(key)) fail(Code::missing_key, key, {"is missing.\nThe choices are: {}", listed(names)});
  const std::size_t index = index_among(names, key, text(key));
  at(key).kind = Kind::text;
  at(key).text = names[index];
  return index;
}

std::vector<std::size_t> Section::choices(Key key, const Names& names) const {
  std::vector<std::size_t> indices;
  for (const std::string& typed : texts(key)) indices.push_back(index_among(names, key, typed));
  return indices;
}

std::vector<double> Section::numbers(Key key) const {
  const Value& value = at(key);
  if (is_finite_number(value)) return {value.number};
  require(value.kind == Kind::array &&
              std::all_of(value.items.begin(), value.items.end(), is_finite_number),
          key, "`rule=a finite number` or an array of them");
  std::vector<double> result;
  for (const Value& item : value.items) result.push_back(item.number);
  return result;
}

std::vector<std::string> Section::texts(Key key) const {
  Value& value = at(key);
  if (value.kind == Kind::text && value.origin.overridden) {
    // A shell has taken the quotes out of ["a", "b"], or the user typed a,b.
    std::string_view words = value.text;
    if (words.starts_with('[') && words.ends_with(']')) words = words.substr(1, words.size() - 2);
    value.items = Value::array(split(words, ',')).items;
    value.kind = Kind::array;
  }
  if (is_scalar(value)) return {spelling(value)};
  require(
      value.kind == Kind::array && std::all_of(value.items.begin(), value.items.end(), is_scalar),
      key, "`rule=an array of strings`");
  std::vector<std::string> result;
  for (const Value& item : value.items) result.push_back(spelling(item));
  return result;
}

std::vector<double> Section::coordinates(Key key, std::size_t size,
                                         Default<double> fallback) const {
  if (fallback) fill(key, Value::array(std::vector<double>(size, *fallback)));
  std::vector<double> values = numbers(key);
  if (at(key).kind == Kind::number) values.assign(size, at(key).number);
  require(values.size() == size, key,
          size == 1 ? "one number" : Message("one number or an array of `size={}`", size));
  return values;
}

std::vector<double> Section::positive_definite(Key key, std::size_t size) const {
  const Value& value = at(key);
  if (size == 1 && value.kind == Kind::number) return {positive(key)};
  const Message shape = size == 1 ? "one number"
                                  : Message("a matrix of `size={0}` rows of {0} numbers{1}", size,
                                            size == 2 ? ", such as [[2, 0.5], [0.5, 1]]" : "");
  require(value.kind == Kind::array && value.items.size() == size, key, shape);
  std::vector<double> matrix;
  for (const Value& row : value.items) {
    require(row.kind == Kind::array && row.items.size() == size, key, shape);
    require(std::ranges::all_of(row.items, is_finite_number), key,
            "`rule=a matrix of finite numbers`");
    for (const Value& entry : row.items) matrix.push_back(entry.number);
  }
  bool symmetric = true;
  for (std::size_t k = 0; k < matrix.size(); ++k)
    symmetric = symmetric && matrix[k] == matrix[k % size * size + k / size];
  require(symmetric, key, "`rule=symmetric`");
  std::vector<double> factor = matrix;
  require(factor_cholesky(size, factor), key, "`rule=positive definite`");
  return matrix;
}

Section Section::section(Key key) const {
  fill(key, Value{});
  require(at(key).kind == Kind::table, key, {"`rule=a table`, headed [{}]", dotted(key)});
  return {at(key), dotted(key)};
}

std::vector<Section> Section::sections(Key key, std::size_t most) const {
  Value& value = at(key);
  const Message shape = "`rule=an array of one or more tables`, as in [{ ... }, { ... }]";
  require(value.kind == Kind::array && !value.items.empty(), key, shape);
  if (value.items.size() > most) {
    fail(Code::over_limit, key,
         {"has {} entries, and the limit is `limit={}`", value.items.size(), most});
  }
  std::vector<Section> result;
  for (Value& item : value.items) {
    require(item.kind == Kind::table, key, shape);
    result.emplace_back(item, fmt::format("{}[{}]", dotted(key), result.size()));
  }
  return result;
}

}  // namespace mirrorflow
