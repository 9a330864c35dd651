#pragma once

#include <cstddef>

#include "output/output_folder.hpp"

namespace mirrorflow {

/// Hands each of some members to the first rank that asks for it, which is the one that makes its
/// file in the study's folder. MPI's one-sided counters would stall while the rank that holds them
/// is busy, on a network without remote atomics.
class MemberQueue {
 public:
  /// All ranks call it.
  MemberQueue(OutputFolder& folder, std::size_t members);

  /// Whether this rank is the first to ask. It does not communicate.
  bool take(std::size_t member) const;

  /// Removes the files. All ranks call it, once none asks any more.
  void clear();

 private:
  OutputFolder& folder_;
};

}  // namespace mirrorflow
