#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/point.hpp"
#include "output/output_folder.hpp"

namespace mirrorflow {

/// Further numbers at each point, by name.
using PointValues = std::map<std::string, std::vector<double>>;

/// STEM.pvtp and each rank's piece of it. All ranks call it.
void write_point_frame(OutputFolder& folder, const std::string& stem, const Points& thetas,
                       const Points& omegas, const PointValues& values = {});

}  // namespace mirrorflow
