#include "model/learning_rate.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "formula/breaks.hpp"

namespace mirrorflow {
namespace {

constexpr int first_pieces = 4096;
constexpr std::size_t most_pieces = 4'000'000;
constexpr std::size_t most_breaks = most_pieces / 32;  // each takes more pieces than that

/// The integral of a rate that is infinite at t = 0 begins at this time.
constexpr double first_instant = 1e-290;

[[noreturn]] void refuse_after(std::size_t pieces, double time) {
  throw Refusal(Code::bad_value,
                "jumps or oscillates too often to be integrated: {} pieces reach only t = {:.6g}",
                pieces, time);
}

}  // namespace

LearningRate::LearningRate(Formula rate, double end) : rate_(std::move(rate)) {
  // What comes before that instant must be below rounding, as it is for 1/sqrt(t) and not for 1/t.
  if (end > first_instant && rate_({0.0}) == HUGE_VAL &&
      first_instant * rate_({first_instant}) < 1e-14 * end * std::max(rate_({end}), 1.0))
    times_.front() = first_instant;
  std::vector<double> ends{times_.front()};
  while (ends.back() < end) {
    if (ends.size() > most_breaks) refuse_after(most_breaks, ends.back());
    ends.push_back(next_break({&rate_, 1}, ends.back(), end).time);
  }
  // The offsets vary, so that the ends fall in step with no periodic formula.
  for (int k = 1; k < first_pieces; ++k)
    ends.push_back(end * (k + std::fmod(0.6180339887498949 * k, 1.0)) / first_pieces);
  // One piece for each doubling of the time follows such a rate down from its pole.
  for (double time = 2 * times_.front(); time > 0 && time < end; time *= 2) ends.push_back(time);
  std::ranges::sort(ends);
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  std::vector<double> wholes{0};
  double total = 0;
  for (std::size_t k = 1; k < ends.size(); ++k)
    total += wholes.emplace_back(integral(ends[k - 1], ends[k]));
  for (std::size_t k = 1; k < ends.size(); ++k)
    add_pieces(ends[k - 1], ends[k], wholes[k], 1e-16 * total / end);
  if (end > 0 && !std::isnormal(flows_.back())) {
    throw Refusal(Code::bad_value,
                  "adds up to `integral={}` by `time.end`, and that must be positive and finite",
                  flows_.back());
  }
}

double LearningRate::operator()(double time) const {
  const double value = rate_({time});
  if (time < times_.front()) return value;
  // 1 + cos(πt) may round to just below zero.
  if (std::isfinite(value) && value > -1e-14) return std::max(value, 0.0);
  throw Refusal(Code::undefined_value,
                "is `value={:.6g}` at t = `at={:.6g}`, and must be finite and not negative", value,
                time);
}

/// Lobatto's rule of five points. It includes the ends, so that no jump hides beside one.
double LearningRate::integral(double from, double to) const {
  const double middle = (from + to) / 2;
  const double half = (to - from) / 2;
  const double inner = half * std::sqrt(3.0 / 7);
  const LearningRate& rate = *this;
  return half *
         (9 * (rate(from) + rate(to)) + 49 * (rate(middle - inner) + rate(middle + inner)) +
          64 * rate(middle)) /
         90;
}

void LearningRate::add_pieces(double from, double to, double whole, double negligible) {
  if (times_.size() > most_pieces) refuse_after(most_pieces, from);
  const double middle = (from + to) / 2;
  const double left = integral(from, middle);
  const double right = integral(middle, to);
  if (middle > from && middle < to &&
      std::abs(left + right - whole) > 1e-13 * whole + negligible * to) {
    add_pieces(from, middle, left, negligible);
    add_pieces(middle, to, right, negligible);
    return;
  }
  total_ += whole;
  times_.push_back(to);
  flows_.push_back(static_cast<double>(total_));
}

double LearningRate::flow_time(double time) const {
  if (time >= times_.back()) return flows_.back();
  if (time < times_.front()) return 0;
  const std::size_t k = std::ranges::upper_bound(times_, time) - times_.begin() - 1;
  return std::min(flows_[k] + integral(times_[k], time), flows_[k + 1]);
}

/// By Newton's method, and by bisection where that leaves the bracket.
double LearningRate::time_at(double flow) const {
  if (flow == last_flow_) return last_time_;
  if (flow <= 0) return 0;
  if (flow > flows_.back()) return times_.back();
  const std::size_t k = std::ranges::lower_bound(flows_, flow) - flows_.begin() - 1;
  double lower = times_[k];
  double upper = times_[k + 1];
  double time = std::lerp(lower, upper, (flow - flows_[k]) / (flows_[k + 1] - flows_[k]));
  for (int iteration = 0; iteration < 60; ++iteration) {
    const double excess = flows_[k] + integral(times_[k], time) - flow;
    if (std::abs(excess) <= 4e-16 * flow) break;
    (excess > 0 ? upper : lower) = time;
    const double newton = time - excess / (*this)(time);
    time = newton > lower && newton < upper ? newton : (lower + upper) / 2;
  }
  last_flow_ = flow;
  return last_time_ = time;
}

}  // namespace mirrorflow
