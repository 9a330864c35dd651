#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/output_folder.hpp"
#include "formats/prediction_frame.hpp"
#include "formats/vtk_files.hpp"
#include "particles/ensemble_diagnostics.hpp"

namespace mirrorflow {

/// Further numbers at each point, by name.
using PointValues = std::map<std::string, std::vector<double>>;

/// STEM.pvtp and each rank's piece of it. All ranks call it.
void write_point_frame(OutputFolder& folder, const std::string& stem, const Points& thetas,
                       const Points& omegas, const PointValues& values = {});

/// particles.pvd and prediction.pvd of a training. A frame is listed only once all its files are
/// whole. All ranks call every function.
class ParticleFrames {
 public:
  /// The files that it will claim beside the frames themselves.
  static std::vector<std::string> names(const Case& problem);

  ParticleFrames(const Case& problem, OutputFolder& folder);

  void add(double time, const Ensemble& ensemble, const EnsembleDiagnostics& diagnostics);

 private:
  OutputFolder& folder_;
  std::optional<InputGrid> grid_;
  std::size_t count_ = 0;
  FrameList particles_;
  FrameList predictions_;
};

}  // namespace mirrorflow
