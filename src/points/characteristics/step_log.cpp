#include "points/characteristics/step_log.hpp"

#include <algorithm>

#include "method/quantity.hpp"

namespace mirrorflow {
namespace {

constexpr long most_with_values = 32;
constexpr long marks_between = 16;

bool is_marked(long step, long stride) { return step % std::max(stride / marks_between, 1L) == 0; }

}  // namespace

std::vector<double> bounded_values(const Record& record) {
  std::vector<double> values;
  for (const auto& column : bounded_columns(record)) values.push_back(column.second);
  return values;
}

StepLog::StepLog(const Json& stored) : stride_(stored.at("stride")) {
  for (const Json& row : stored.at("rows")) {
    Mark& mark = marks_.emplace_back(Mark{row.at(0), row.at(1), row.at(3) == true});
    for (const Json& entry : row.at(2))
      mark.values.push_back(entry.is_number() ? entry.get<double>() : NAN);
  }
}

Json StepLog::to_json() const {
  Json rows = Json::array();
  for (const Mark& mark : marks_)
    rows.push_back(Json::array({mark.step, mark.time, mark.values, mark.implicit}));
  return {{"stride", stride_}, {"rows", rows}};
}

void StepLog::note(const IntegratorState& state, const Record& record) {
  if (!marks_.empty() && marks_.back().step == state.step) marks_.pop_back();
  if (state.step == most_with_values * stride_) {
    stride_ *= 2;
    std::erase_if(marks_, [&](const Mark& mark) { return !is_marked(mark.step, stride_); });
    for (Mark& mark : marks_) {
      if (mark.step % stride_ != 0) mark.values = {};
    }
  }
  if (!is_marked(state.step, stride_)) return;
  marks_.push_back({state.step, state.time, state.was_implicit});
  if (state.step % stride_ == 0) marks_.back().values = bounded_values(record);
}

std::vector<Mark> StepLog::ending_with(const IntegratorState& state, const Record& record) const {
  std::vector<Mark> marks = marks_;
  if (marks.back().step == state.step) marks.pop_back();
  marks.push_back({state.step, state.time, state.was_implicit, bounded_values(record)});
  for (Mark& mark : marks) {
    // A resumed run may observe other columns than it did.
    if (mark.values.size() != marks.back().values.size()) mark.values = {};
  }
  return marks;
}

}  // namespace mirrorflow
