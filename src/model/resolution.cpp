#include "model/resolution.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace mirrorflow {

std::string MeshSettings::cells_text() const { return fmt::format("{}", fmt::join(cells, " x ")); }

double MeshSettings::cell_count() const {
  return std::accumulate(cells.begin(), cells.end(), 1.0, std::multiplies());
}

}  // namespace mirrorflow
