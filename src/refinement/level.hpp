// One solution of a case on the way from coarse to fine, and the one that should follow it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "refinement/accuracy.hpp"

namespace mirrorflow {

/// Work is in the seconds of `Method::work`, with the estimate of the errors counted in.
struct TriedLevel {
  Case solved;            ///< with what its set-up chose, unless that failed
  bool finished = false;  ///< or else it failed, or was given up
  /// What put it in doubt, or ended it: the name of a diagnostic, or one of the causes below.
  std::string cause{};
  double work = 0;
  double set_up_work = 0;
  double whole_work = 0;  ///< to the end time, which is a forecast if it did not finish
  Accuracy accuracy{};
  /// With the settings that its results call for, apart from its size.
  Case better = solved;
  /// On the mesh: with those settings, the cells along each axis that would be as accurate as it
  /// was.
  std::vector<double> like_cells{};

  bool met() const { return finished && cause.empty() && accuracy.met(); }
};

namespace cause {
inline constexpr const char* too_slow = "too-slow";
inline constexpr const char* failed = "failed";
/// In a long run with noise, a tail at the wall may have led on to another well.
inline constexpr const char* leak = "leak";
}  // namespace cause

/// Whether it starts from a point without noise, or from the points that an earlier run left.
bool has_fixed_points(const Case& level);

/// Whether a wider box is the cure.
bool calls_for_box(const std::string& cause);
/// Whether narrower cells are.
bool calls_for_cells(const std::string& cause);

/// Whether the density was too thin for its errors to be stated, so that there is no telling how
/// many more cells it takes.
bool is_blind(const TriedLevel& level);

/// The part of the error that keys of the case hold up.
double error_of_given_keys(const Case& problem, const Accuracy& accuracy);

void to_json(Json& stored, const TriedLevel& level);
/// The inverse, for a level of that case.
TriedLevel stored_level(const Case& problem, const Json& stored);

struct Plan {
  Case level;
  double work = 0;
  /// That of the level that is expected to meet the tolerance, which may be a later one.
  double last_work = 0;
  bool informed = false;  ///< whether that rests on errors that were stated
};

/// The coarsest level of the case, whose method and coordinates are set.
Case first_level(Case problem);

/// Whether its frames are fine enough for a figure.
bool suits_figures(const Case& level);

/// The level to try after the given one of the case, with at most `most_work`. Empty if none would
/// do better.
std::optional<Plan> plan_after(const Case& problem, const TriedLevel& last, double most_work);

}  // namespace mirrorflow
