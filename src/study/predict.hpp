#pragma once

#include <optional>
#include <string>
#include <vector>

#include "method/job.hpp"

namespace mirrorflow {

struct Prediction {
  std::filesystem::path folder;  ///< of a run or a training
  std::filesystem::path data;
  std::optional<double> time;
  std::vector<std::string> overrides;  ///< of the keys that say how the table is read
};

/// The whole of `mirrorflow predict`, which writes the file `job.output`. All ranks call it.
void predict(const Prediction& request, const Job& job);

}  // namespace mirrorflow
