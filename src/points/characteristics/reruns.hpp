// The smaller runs from which the errors of a run on points are found: see docs/method.md.
#pragma once

#include <functional>
#include <optional>

#include "output/history.hpp"
#include "points/characteristics/sampling_error.hpp"
#include "points/characteristics/step_log.hpp"

namespace mirrorflow {

/// Independent sets that repeat the run's steps. They have a row for each mark with values.
struct Rerun {
  struct Row {
    std::vector<std::vector<double>> sets;  ///< the bounded values of each
    Columns beyond{};                       ///< see `error_beyond_points`
  };
  std::vector<Row> rows;
  double ratio = 1;  ///< the points of the run over those of a set

  /// Of column c in row k.
  Deviations about(double centre, std::size_t k, std::size_t c) const {
    return k >= rows.size() ? Deviations() : Deviations(column(k, c), centre);
  }
  /// What its sets differ by from the first sets of another.
  Deviations change_from(const Rerun& other, std::size_t k, std::size_t c) const {
    if (rows.empty()) return {};
    std::vector<double> values = column(k, c);
    for (std::size_t r = 0; r < values.size(); ++r) values[r] -= other.rows[k].sets[r][c];
    return {values, 0};
  }
  /// Of the other sets from the first.
  Deviations about_first(std::size_t k, std::size_t c) const {
    if (rows.empty()) return {};
    const std::vector<double> values = column(k, c);
    return {std::span(values).subspan(1), values.front()};
  }
  std::vector<double> column(std::size_t k, std::size_t c) const {
    std::vector<double> values;
    values.reserve(rows[k].sets.size());
    for (const std::vector<double>& set : rows[k].sets) values.push_back(set[c]);
    return values;
  }
};

/// Those that a run does not need have no rows.
struct Reruns {
  std::vector<double> times;  ///< of the run's rows
  std::size_t known = 0;      ///< the rows that every rerun has
  double work = 0;            ///< as `Method::work` counts it

  Rerun own;
  /// All the points as one set, which is the run unless an earlier release began it.
  Rerun coupled;
  Rerun small;
  Rerun smaller;
  Rerun other_steps;  ///< halved, or with noise doubled
  Rerun finer_rule;
  Rerun other_examples;
};

/// Empty if `stop` ended the work. All ranks call it.
std::optional<Reruns> solve_reruns(const Dynamics& dynamics, const Sampler& start,
                                   const std::vector<Mark>& marks,
                                   const std::function<bool()>& stop);

/// The `error_beyond_points` of each observed formula.
Columns errors_beyond(const Dynamics& dynamics, const PointSets& sets);

/// Whether the least change may send single points another way: at a cusp, or where θ(ω) is so
/// steep a power that one coordinate takes nearly all.
bool is_sensitive(const Dynamics& dynamics);

}  // namespace mirrorflow
