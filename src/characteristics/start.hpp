#pragma once

#include <optional>

#include "case/case.hpp"
#include "characteristics/point_set.hpp"
#include "core/communicator.hpp"
#include "particles/start_proposal.hpp"

namespace mirrorflow {

/// The start as scrambled Sobol points. Those where no particle may start are passed over, and
/// those of a formula are weighted.
class SobolStart {
 public:
  /// Keeps a reference to the case. Throws InputError.
  explicit SobolStart(const Case& problem);

  struct Sample {
    Points thetas;
    std::vector<double> masses;
    std::vector<double> log_densities;  ///< in θ; empty if the start has no density
    double log_total = 0;               ///< of the density before it was normalised
    /// The start's exact entropy less that of the sample, if it is known: this rank's part.
    double entropy_correction = 0;
  };
  /// This rank's share of the first `size` points of a scrambling. It does not communicate.
  Sample operator()(int scrambling, std::size_t size, const Communicator& ranks) const;

 private:
  Sample screened(int scrambling, std::size_t size, const Communicator& ranks) const;

  const Case& problem_;
  std::optional<StartProposal> proposal_;
  std::optional<double> entropy_;
};

}  // namespace mirrorflow
