#include "finite_volume/picard.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/failure.hpp"
#include "core/lagrange.hpp"
#include "method/wrapper.hpp"

namespace mirrorflow {
namespace {

/// Predictions at the ends of the steps, and a quintic between them.
struct Path {
  std::vector<double> times;
  std::vector<std::vector<double>> predictions;

  std::vector<double> operator()(double time) const {
    const Stencil at = local_stencil(times, std::min(time, times.back()), 6);
    std::vector<double> result(predictions[0].size());
    for (std::size_t k = 0; k < at.weights.size(); ++k) {
      for (std::size_t q = 0; q < result.size(); ++q)
        result[q] += at.weights[k] * predictions[at.first + k][q];
    }
    return result;
  }
};

class Picard final : public MethodWrapper {
 public:
  Picard(Upwind& solver, std::unique_ptr<Method> owner)
      : MethodWrapper(std::move(owner)), solver_(solver), problem_(solver.problem()) {}

  bool prepare(const Say& say, const std::function<bool()>& stop) override {
    if (!problem_.model().data)
      throw Refusal(Code::unsupported,
                    "`time.method` = \"picard\" iterates on the predictions, so it needs [data]");
    if (checkpoint_) solver_.start_again({});
    const bool converged = iterate(say, stop);
    if (checkpoint_ && !solver_.restore(checkpoint_->first, checkpoint_->second))
      throw RunError(checkpoint_->first.string() + " has changed during Picard's iteration");
    return converged;
  }

  bool restore(const std::filesystem::path& file, const Json& description) override {
    if (!MethodWrapper::restore(file, description)) return false;
    checkpoint_.emplace(file, description);
    return true;
  }

  Json details() override {
    Json details = MethodWrapper::details();
    if (!residuals_.empty()) details["picard_residuals"] = residuals_;
    return details;
  }

 private:
  /// With the peak rates carried over, the sweeps settle on one sequence of steps.
  void follow(const Path& path) {
    solver_.field().follow(path);
    const StepperState& last = solver_.stepper().state();
    solver_.start_again({.peak_rate = last.peak_rate,
                         .velocity = last.velocity,
                         .diffusion = last.diffusion,
                         .transport = last.transport});
  }

  /// A residual is the largest over time of the root mean square change in h. The solver is left at
  /// time zero. False if `stop`, which is asked before every step, ended the work.
  bool iterate(const Say& say, const std::function<bool()>& stop) {
    MeshField& field = solver_.field();
    Path path{{0}, {field.predictions()}};
    follow(path);
    while (std::ssize(residuals_) < problem_.steps.picard_sweeps) {
      Path next;
      double residual = 0;
      for (;; solver_.advance()) {
        next.times.push_back(solver_.measure().time);
        next.predictions.push_back(field.predictions());
        std::vector<double> change = path(next.times.back());
        for (std::size_t q = 0; q < change.size(); ++q) change[q] -= next.predictions.back()[q];
        residual = std::max(residual, field.prediction_norm(change));
        if (solver_.finished()) break;
        if (stop()) {
          follow(path);
          return false;
        }
      }
      residuals_.push_back(residual);
      say(fmt::format("picard    sweep {:2}  residual {:.3e}", residuals_.size(), residual));
      path = std::move(next);
      follow(path);
      if (residual <= problem_.steps.picard_tolerance) return true;
    }
    throw RunError(
        fmt::format("Picard's iteration has a residual of {:.3g} after {} sweeps, above "
                    "time.picard_tolerance = {:g}. Raise time.picard_sweeps, or shorten time.end",
                    residuals_.back(), residuals_.size(), problem_.steps.picard_tolerance));
  }

  Upwind& solver_;
  const Case& problem_;
  std::optional<std::pair<std::filesystem::path, Json>> checkpoint_;
  std::vector<double> residuals_;
};

}  // namespace

std::unique_ptr<Method> with_picard_iteration(std::unique_ptr<Upwind> solver) {
  Upwind& same = *solver;
  return std::make_unique<Picard>(same, std::move(solver));
}

}  // namespace mirrorflow
