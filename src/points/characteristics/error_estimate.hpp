// The errors that a run along the characteristics states.
#pragma once

#include <functional>
#include <optional>

#include "method/error_bounds.hpp"
#include "method/warnings.hpp"
#include "points/characteristics/measure.hpp"

namespace mirrorflow {

/// What the errors at one time are made from. Each list has an entry for each bounded column.
struct ErrorSample {
  long step = 0;
  double time = 0;
  std::vector<double> pooled{};
  std::vector<double> means{};            ///< of the sets' own values
  std::vector<double> standard_errors{};  ///< of those means; zero if there is one set
  std::vector<double> first_set{};
  /// For each of `output.observe`: see `error_beyond_points`. A run stores none.
  Columns beyond{};
};

/// Samples that are evenly spread over a run's steps, however many those become.
class ErrorSamples {
 public:
  ErrorSamples() = default;
  explicit ErrorSamples(const Json& stored);
  Json to_json() const;

  /// Keeps the measurement if its step is due, in place of an earlier one of the same step.
  void note(const Measurement& measurement);
  std::vector<ErrorSample> ending_with(const Measurement& last) const;

 private:
  long stride_ = 1;
  std::vector<ErrorSample> samples_;
};

/// The sum of three parts, which docs/characteristics.md explains: the scatter of the sets, the
/// bias of a finite set, and what a run of one set with finer steps and data shows. Empty if `stop`
/// ended the work. All ranks call it.
std::optional<ErrorBounds> estimate_point_errors(const Dynamics& dynamics, const Sampler& start,
                                                 const ErrorSamples& samples,
                                                 const Measurement& last, const PointSets& sets,
                                                 Warnings& warnings,
                                                 const std::function<bool()>& stop);

}  // namespace mirrorflow
