#pragma once

#include <memory>
#include <optional>

#include "method/method.hpp"
#include "upwind/stepper.hpp"

namespace mirrorflow {

/// The finite-volume scheme as a `Method`.
class Upwind final : public Method {
 public:
  /// The choices must have a box. What else they leave open is settled here.
  Upwind(Case problem, Choices choices, const Communicator& ranks);
  Upwind(const Case& problem, const Communicator& ranks)
      : Upwind(problem, choices_of(problem), ranks) {}

  const Choices& choices() const override { return choices_; }
  void describe(const Say& say, Warnings& warnings) const override;
  bool prepare(const Say& say, const std::function<bool()>& stop) override;
  void advance() override;
  const Record& measure() const override { return record_; }
  bool steady() const override;
  void monitor(Warnings& warnings) override;
  Json save(const std::filesystem::path& file) const override;
  bool restore(const std::filesystem::path& file, const Json& description) override;
  std::vector<Series> series() const override;
  void write_frame(const Series& series, OutputFolder& folder, const std::string& stem) override;
  std::vector<double> predict(std::span<const double> inputs) override;
  Json details() override;
  Phases& phases() override { return phases_; }

  /// Starts from other masses.
  void restart(Plane masses, const StepperState& state);
  bool finished() const { return record_.time >= problem_.time.end || steady(); }

  const Case& problem() const { return problem_; }
  const Mesh& mesh() const { return mesh_; }
  const Geometry& geometry() const { return geometry_; }
  const Plane& masses() const { return stepper_->masses(); }
  const Stepper& stepper() const { return *stepper_; }
  RightHandSide& right_hand_side() { return *rhs_; }
  MeshField& field() { return rhs_->field(); }

 private:
  Phases phases_;
  const Case problem_;
  Choices choices_;
  std::vector<std::string> setup_warnings_;
  Mesh mesh_;
  Geometry geometry_;
  std::unique_ptr<Diffusion> diffusion_;
  std::unique_ptr<RightHandSide> rhs_;
  std::unique_ptr<Stepper> stepper_;
  Record record_;
  std::optional<StepperState> restored_;
  std::vector<double> picard_residuals_;
};

}  // namespace mirrorflow
