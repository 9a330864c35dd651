#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/output_folder.hpp"
#include "formats/prediction_frame.hpp"
#include "particles/ensemble_diagnostics.hpp"

namespace mirrorflow {

/// particles.pvd and prediction.pvd of a training. A frame is listed only once all its files are
/// whole. All ranks call every function.
class ParticleFrames {
 public:
  /// The files that it will claim beside the frames themselves.
  static std::vector<std::string> names(const Case& problem);

  ParticleFrames(const Case& problem, OutputFolder& folder);

  void add(double time, const Ensemble& ensemble, const EnsembleDiagnostics& diagnostics);

 private:
  using Series = std::vector<std::pair<double, std::string>>;

  OutputFolder& folder_;
  std::optional<InputGrid> grid_;
  Series particles_;
  Series predictions_;
};

}  // namespace mirrorflow
