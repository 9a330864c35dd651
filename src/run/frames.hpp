#pragma once

#include <optional>
#include <vector>

#include "formats/output_folder.hpp"
#include "formats/prediction_frame.hpp"
#include "upwind/solver.hpp"

namespace mirrorflow {

/// density.pvd and prediction.pvd. A frame is listed only once all its files are whole, so that
/// ParaView can follow a run. All ranks call every function.
class Frames {
 public:
  /// The files that it will claim beside the frames themselves.
  static std::vector<std::string> names(const Case& problem);

  /// Carries on after the frames at the given times, and removes any later ones.
  Frames(const Case& problem, OutputFolder& folder, std::vector<double> times);

  /// Adds the solver's state, unless there is a frame for its time.
  void add(Solver& solver);

  /// Lists every frame. `add` lets the lists of a long series lag by up to a hundredth.
  void list_all();

  const std::vector<double>& times() const { return times_; }

 private:
  void write_series();

  const Case& problem_;
  OutputFolder& folder_;
  std::vector<double> times_;
  std::size_t listed_ = 0;
  std::optional<InputGrid> grid_;
};

}  // namespace mirrorflow
