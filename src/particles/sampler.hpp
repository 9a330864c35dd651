#pragma once

#include <functional>
#include <optional>

#include "case/case.hpp"
#include "model/distributions.hpp"
#include "particles/start_proposal.hpp"
#include "particles/start_table.hpp"

namespace mirrorflow {

/// Draws from the start as the PDE sees it: cut off where no particle may start, and normalised.
class Sampler {
 public:
  /// Keeps a reference to the case. Throws InputError.
  explicit Sampler(const Case& problem);

  /// `fill` gives fresh uniform numbers for the attempts 0, 1, 2 and so on.
  void draw(const std::function<void(int attempt, Vector uniforms)>& fill, Vector theta) const;

 private:
  const Case& problem_;
  // For a start that has no sampler of its own.
  std::optional<StartTable> table_;
  std::optional<Chooser> chooser_;
  std::optional<StartProposal> proposal_;  // if it has too many parameters for a table
};

}  // namespace mirrorflow
