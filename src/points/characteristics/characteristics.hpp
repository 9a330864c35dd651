#pragma once

#include "method/method.hpp"
#include "points/characteristics/density_tracer.hpp"
#include "points/characteristics/measure.hpp"
#include "points/characteristics/step_log.hpp"

namespace mirrorflow {

/// Weighted points that follow the flow, as a `Method`: see docs/method.md.
class Characteristics final : public Method {
 public:
  /// Throws InputError.
  Characteristics(Case problem, const Communicator& ranks);

  void describe(const Say& say, Warnings& warnings) const override;
  void advance() override;
  void shorten_step(double time) override;
  const Record& measure() const override { return measurement_.pooled; }
  bool steady() const override;
  void monitor(Warnings& warnings) override;
  std::optional<ErrorBounds> estimate_errors(Warnings& warnings,
                                             const std::function<bool()>& stop) override;
  Json save(const std::filesystem::path& file) const override;
  bool restore(const std::filesystem::path& file, const Json& description) override;
  std::vector<Series> series() const override;
  void write_frame(const Series& series, OutputFolder& folder, const std::string& stem) override;
  State state() override;
  std::vector<double> predict(std::span<const double> inputs) override;
  double work() const override;
  Json details() override;
  Phases& phases() override { return phases_; }

  /// With the field's tolerance and quadrature, which the set-up chooses if the case has none.
  const Case& problem() const { return problem_; }
  /// For the present density. Empty if it cannot be traced, or is too thin for the case's cells.
  std::optional<DensityTracer> density_tracer() const;

 private:
  const PointSets& sets() const { return integrator_->sets(); }
  void take_measurement();
  void extend_path();
  double speed_in_last_step() const;

  Phases phases_;
  Case problem_;
  Sampler start_;
  std::unique_ptr<Dynamics> dynamics_;
  std::unique_ptr<PointIntegrator> integrator_;
  Measurement measurement_;
  StepLog log_;
  PredictionHistory path_;  // empty once the density can no longer be traced
  std::optional<double> traced_until_;
  double speed_ = -1;  // in θ, if time.steady_tolerance asks for it
  bool slowing_ = false;
  bool met_jump_ = false;
};

}  // namespace mirrorflow
