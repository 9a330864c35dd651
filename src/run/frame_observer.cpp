#include "run/frame_observer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "run/prediction_picture.hpp"

namespace mirrorflow {
namespace {

const Method::Series predictions{"prediction", ".vti"};

std::string stem(const Method::Series& series, std::size_t index) {
  return fmt::format("frames/{}_{:06}", series.name, index);
}

std::vector<Method::Series> all_series(const Case& problem, const Method& method) {
  if (!problem.output.frames) return {};
  std::vector<Method::Series> series = method.series();
  if (InputGrid::suits(problem.model().data.get())) series.push_back(predictions);
  return series;
}

}  // namespace

std::vector<std::string> FrameObserver::names(const Case& problem, const Method& method) {
  std::vector<std::string> names;
  for (const Method::Series& series : all_series(problem, method)) {
    names.push_back(series.name + ".pvd");
    if (series.name == predictions.name) names.emplace_back("examples.csv");
  }
  return names;
}

FrameObserver::FrameObserver(const Case& problem, const Method& method, OutputFolder& folder,
                             std::vector<double> times)
    : problem_(problem),
      folder_(folder),
      series_(all_series(problem, method)),
      times_(std::move(times)) {
  if (series_.empty()) return;
  if (series_.back().name == predictions.name) {
    grid_.emplace(*problem.model().data);
    folder.write("examples.csv", grid_->examples_text());
  }
  write_lists();
  folder.remove_if([&](const std::string& name) {
    // The numbers have a fixed width, so names sort as the frames do.
    return std::ranges::any_of(series_, [&](const Method::Series& series) {
      return name.starts_with(fmt::format("frames/{}_", series.name)) &&
             name >= stem(series, times_.size());
    });
  });
}

void FrameObserver::observe(Method& method) {
  const double time = method.measure().time;
  const bool due =
      at_end(problem_, method) || std::ranges::binary_search(problem_.times().outputs, time);
  if (series_.empty() || !due || (!times_.empty() && times_.back() == time)) return;
  const auto timer = method.phases().time(Phase::output);
  for (const Method::Series& series : method.series())
    method.write_frame(series, folder_, stem(series, times_.size()));
  if (grid_) {
    const std::vector<double> values =
        prediction_picture(problem_, grid_->inputs(),
                           [&](std::span<const double> inputs) { return method.predict(inputs); });
    const std::string name = stem(predictions, times_.size()) + predictions.extension;
    folder_.claim({name});
    folder_.ranks().on_root([&] { grid_->write(values, folder_.path() / name); });
  }
  times_.push_back(time);
  // Writing the whole list for every frame would cost the square of their number.
  if (times_.size() > listed_ + listed_ / 100) write_lists();
}

void FrameObserver::list_all() {
  if (listed_ < times_.size()) write_lists();
}

void FrameObserver::write_lists() {
  for (const Method::Series& series : series_) {
    FrameList& list = lists_[series.name];
    for (std::size_t k = listed_; k < times_.size() && folder_.ranks().is_root(); ++k)
      list.add(times_[k], folder_.path(), stem(series, k) + series.extension);
    folder_.write(series.name + ".pvd", list.document());
  }
  listed_ = times_.size();
}

}  // namespace mirrorflow
