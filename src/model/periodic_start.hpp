// A start on periodic axes: what lies beyond one side of the box comes in at the other.
#pragma once

#include <memory>
#include <vector>

#include "mirrorflow/model.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

struct Periods {
  Region box;
  std::vector<int> axes;                    ///< those that are periodic
  std::shared_ptr<const Potential> mirror;  ///< null if the box is in θ, and not in ω

  double length(int d) const { return box.upper[d] - box.lower[d]; }
  /// Replaces θ by its image in the box.
  void wrap(Vector theta) const;
};

/// Draws are moved into the box, and the density is the sum over all images of a point.
class PeriodicStart final : public InitialDensity {
 public:
  PeriodicStart(std::shared_ptr<const InitialDensity> start, Periods periods);

  const InitialDensity& unwrapped() const { return *start_; }
  /// The whole periods by which the box can be moved to meet the unwrapped start, for a mesh.
  Points shifts() const;

  void evaluate(const Points& thetas, std::span<double> densities) const override;
  void evaluate_log(const Points& thetas, std::span<double> logarithms) const override;
  bool smooth() const override { return start_->smooth(); }
  std::optional<Region> support(double tail) const override;
  bool draw(Uniforms uniforms, Vector theta) const override;
  bool transform(Uniforms uniforms, Vector theta) const override;
  Components components() const override { return components_; }
  bool has_density() const override { return start_->has_density(); }
  std::optional<std::vector<double>> point() const override;

 private:
  std::vector<double> log_density_in_box_coordinates(const Points& points) const;
  std::vector<double> log_sum_of_images(const Points& nearest, std::span<const int> axes) const;

  std::shared_ptr<const InitialDensity> start_;
  Periods periods_;
  Components components_;
  Region extent_;  // of the unwrapped start, in the box's coordinates
  bool product_;   // whether the density has a factor for each of those coordinates
};

/// The start itself if it lies within the periods, or is a formula, which is given on the box.
std::shared_ptr<const InitialDensity> wrapped_around(std::shared_ptr<const InitialDensity> start,
                                                     const Periods& periods);

inline const InitialDensity& unwrapped(const InitialDensity& start) {
  const auto* periodic = dynamic_cast<const PeriodicStart*>(&start);
  return periodic != nullptr ? periodic->unwrapped() : start;
}

}  // namespace mirrorflow
