// The numbers of a checkpoint. For each place in the sequence and then for each set, they hold ω
// and the log-density, if there is one. The path's predictions follow. All ranks call each
// function.
#pragma once

#include <filesystem>

#include "characteristics/integrator.hpp"
#include "formats/summary.hpp"

namespace mirrorflow {

/// Returns the description.
Json save_points(const std::filesystem::path& file, const Dynamics& dynamics,
                 const PointIntegrator& integrator, const PredictionHistory& path);

/// False, with the integrator and the path as they were, if the numbers are damaged.
bool restore_points(const std::filesystem::path& file, const Json& description,
                    const Dynamics& dynamics, PointIntegrator& integrator, PredictionHistory& path);

}  // namespace mirrorflow
