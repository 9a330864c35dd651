#pragma once

#include <functional>
#include <optional>

#include "core/communicator.hpp"
#include "input/case.hpp"
#include "model/distributions.hpp"
#include "points/normal_sample.hpp"
#include "points/start_proposal.hpp"
#include "points/start_table.hpp"

namespace mirrorflow {

/// Draws from the start as the PDE sees it: cut off where no particle may start, and normalised.
class Sampler {
 public:
  /// Keeps a reference to the case. Throws InputError.
  explicit Sampler(const Case& problem);

  /// `fill` gives fresh uniform numbers for the attempts 0, 1, 2 and so on.
  void draw(const std::function<void(int attempt, Vector uniforms)>& fill, Vector theta) const;

  // These give this rank's even share of `size` points, and do not communicate.

  /// Independent draws. The units of an earlier training of that width are carried on as they are.
  Points random(std::uint64_t seed, std::size_t size, const Communicator& ranks) const;

  struct Sample {
    Points thetas;
    std::vector<double> masses;
    std::vector<double> log_densities;  ///< in θ; empty if the start has no density
    double log_total = 0;               ///< of the density before it was normalised
    /// The start's exact entropy less that of the sample, if it is known: this rank's part.
    double entropy_correction = 0;
  };
  /// The first points of a scrambled Sobol sequence. They may have unequal weights.
  Sample sobol(int scrambling, std::size_t size, const Communicator& ranks) const;

  /// Whether the points are those of an earlier run's limit, and the scramblings are parts of them.
  bool carries_on() const;

  bool matches_moments() const { return matches_moments_; }
  void set_matches_moments(bool matches) { matches_moments_ = matches; }
  RareParts rare_parts() const { return rare_; }
  void set_rare_parts(RareParts rare);

 private:
  Sample plain(int scrambling, std::size_t size, const Communicator& ranks) const;
  Sample screened(int scrambling, std::size_t size, const Communicator& ranks) const;

  const Case& problem_;
  NormalSample normals_;
  bool matches_moments_ = true;
  RareParts rare_ = RareParts::sought;
  InitialDensity::Components strata_;  // of a mixture, if one of them is rare
  // For a start that has no sampler of its own. With few parameters it has a table too.
  std::optional<StartProposal> proposal_;
  std::optional<StartTable> table_;
  std::optional<Chooser> chooser_;
  std::optional<double> entropy_;  // if it is known
};

}  // namespace mirrorflow
