#pragma once

#include <functional>

#include "method/job.hpp"
#include "points/training.hpp"
#include "study/variants.hpp"

namespace mirrorflow {

struct SweepPlan {
  Variants variants;
  /// Loads the case, on all the given ranks, with some more overrides.
  std::function<Case(const std::vector<std::string>& overrides, const Communicator& ranks)> load;
  /// How a member with these options is trained. Empty if it solves the PDE.
  std::function<std::optional<Training>(const Variants::TrainingOptions&)> training;
  bool share_ranks = false;  ///< whether all ranks work on each member, however small
};

/// The whole of `mirrorflow sweep`. False if it stopped early. All ranks call it.
bool sweep(const SweepPlan& plan, Job job);

}  // namespace mirrorflow
