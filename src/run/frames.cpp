#include "run/frames.hpp"

#include <fmt/core.h>

#include "formats/vtk_files.hpp"
#include "upwind/density_frame.hpp"

namespace mirrorflow {
namespace {

std::string stem(std::string_view series, std::size_t index) {
  return fmt::format("frames/{}_{:06}", series, index);
}

std::string prediction_name(std::size_t index) { return stem("prediction", index) + ".vti"; }

}  // namespace

std::vector<std::string> Frames::names(const Case& problem) {
  if (!problem.output.frames) return {};
  if (!problem.model.data) return {"density.pvd"};
  return {"density.pvd", "prediction.pvd", "examples.csv"};
}

Frames::Frames(const Case& problem, OutputFolder& folder, std::vector<double> times)
    : problem_(problem), folder_(folder), times_(std::move(times)) {
  if (!problem.output.frames) return;
  if (problem.model.data) {
    grid_.emplace(*problem.model.data);
    folder.write("examples.csv", grid_->examples_text());
  }
  write_series();
  folder.remove_if([&](const std::string& name) {
    for (const std::string_view series : {"density", "prediction"}) {
      // The numbers have a fixed width, so names sort as the frames do.
      if (name.starts_with(fmt::format("frames/{}_", series)))
        return name >= stem(series, times_.size());
    }
    return false;
  });
}

void Frames::add(Solver& solver) {
  if (!problem_.output.frames || (!times_.empty() && times_.back() == solver.clock().time)) return;
  write_density_frame(solver, folder_, stem("density", times_.size()));
  if (grid_) {
    const std::vector<double> predictions = solver.field().predict(grid_->inputs());
    const std::string name = prediction_name(times_.size());
    folder_.claim({name});
    folder_.ranks().on_root([&] { grid_->write(predictions, folder_.path() / name); });
  }
  times_.push_back(solver.clock().time);
  // Writing the whole list for every frame would cost the square of their number.
  if (times_.size() > listed_ + listed_ / 100) write_series();
}

void Frames::list_all() {
  if (problem_.output.frames && listed_ < times_.size()) write_series();
}

void Frames::write_series() {
  const auto write = [&](const char* name, auto file) {
    std::vector<std::pair<double, std::string>> frames;
    for (std::size_t k = 0; k < times_.size() && folder_.ranks().is_root(); ++k)
      frames.emplace_back(times_[k], file(k));
    folder_.write(name, series_document(frames));
  };
  write("density.pvd",
        [&](std::size_t k) { return density_frame_name(problem_, stem("density", k)); });
  if (grid_) write("prediction.pvd", prediction_name);
  listed_ = times_.size();
}

}  // namespace mirrorflow
