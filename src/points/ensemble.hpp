#pragma once

#include <filesystem>

#include "points/sampler.hpp"
#include "points/update.hpp"

namespace mirrorflow {

/// A finite ensemble under training: a set of points of equal mass, and the `Update` that moves it.
class Ensemble {
 public:
  /// Draws the start. Keeps a reference to the case. All ranks call it.
  Ensemble(const Case& problem, const Sampler& sampler, const Training& training,
           const Communicator& ranks);

  /// Trains until `updates` have been made in all. All ranks call it. Throws RunError, after which
  /// the units are of no use.
  void advance_to(long updates);
  /// The updates that take some milliseconds.
  long burst() const;

  /// As those of a `Method`.
  Json save(const std::filesystem::path& file);
  bool restore(const std::filesystem::path& file, const Json& description);

  const Case& problem() const { return problem_; }
  const Communicator& ranks() const { return ranks_; }
  std::size_t width() const { return training_.width; }
  long updates() const { return log_.updates; }
  double time() const { return static_cast<double>(updates()) * training_.time_step(); }
  const UpdateLog& log() const { return log_; }

  /// This rank's even share of the units.
  const PointSet& units() const { return units_; }
  const Points& thetas() const { return units_.thetas; }
  Points omegas() const;

 private:
  std::vector<std::span<double>> stored_arrays();
  void require_healthy();

  const Case& problem_;
  Training training_;
  Communicator ranks_;
  PointSet units_;
  std::unique_ptr<Update> update_;
  UpdateLog log_;
};

/// What to tell the user if some of the moves were held back.
Diagnostic held_back_warning(double held, double moves);

}  // namespace mirrorflow
