#pragma once

#include <map>
#include <optional>
#include <vector>

#include "output/prediction_frame.hpp"
#include "output/vtk_files.hpp"
#include "run/observer.hpp"

namespace mirrorflow {

/// Writes the method's frames and the prediction's at the output times. A frame is listed only once
/// all its files are whole, so that ParaView can follow a run. All ranks call every function.
class FrameObserver final : public Observer {
 public:
  /// The files that it will claim beside the frames themselves.
  static std::vector<std::string> names(const Case& problem, const Method& method);

  /// Carries on after the frames at the given times, and removes any later ones.
  FrameObserver(const Case& problem, const Method& method, OutputFolder& folder,
                std::vector<double> times);

  void observe(Method& method) override;

  /// Lists every frame. `observe` lets the lists of a long series lag by up to a hundredth.
  void list_all();

  const std::vector<double>& times() const { return times_; }

 private:
  void write_lists();

  const Case& problem_;
  OutputFolder& folder_;
  std::vector<Method::Series> series_;
  std::vector<double> times_;
  std::map<std::string, FrameList> lists_;
  std::size_t listed_ = 0;
  std::optional<InputGrid> grid_;
};

}  // namespace mirrorflow
