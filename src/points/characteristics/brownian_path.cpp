#include "points/characteristics/brownian_path.hpp"

#include <xxhash.h>

#include <numbers>

#include "points/random.hpp"

namespace mirrorflow {

BrownianPath::BrownianPath(std::uint64_t seed, std::uint64_t stream, std::size_t first,
                           std::size_t count, int dimension)
    : seed_(seed), stream_(stream), first_(first), count_(count), dimension_(dimension) {}

Points BrownianPath::draw(std::uint64_t node) const {
  Points normals(count_, dimension_);
  Random(seed_, XXH3_64bits_withSeed(&start_, sizeof start_, stream_))
      .fill_normal(node, first_, normals);
  return normals;
}

const Points& BrownianPath::normals(const TimePiece& piece) {
  if (branch_.empty() || piece.start != start_) {
    start_ = piece.start;
    branch_.clear();
    branch_.push_back({0, draw(0)});
  }
  for (std::size_t level = 1; level <= piece.level; ++level) {
    const std::uint64_t index = piece.index >> (piece.level - level);
    if (level < branch_.size() && branch_[level].index == index) continue;
    const bool has_first_half =
        level < branch_.size() && index % 2 == 1 && branch_[level].index == index - 1;
    branch_.resize(level + 1);
    const std::vector<double>& whole = branch_[level - 1].normals.coordinates;
    Node& node = branch_[level];
    node.index = index;
    if (!has_first_half) node.normals = draw((std::uint64_t{1} << (level - 1)) + index / 2);
    std::vector<double>& half = node.normals.coordinates;
    for (std::size_t e = 0; e < half.size() && !has_first_half; ++e)
      half[e] = (whole[e] + half[e]) * (std::numbers::sqrt2 / 2);
    for (std::size_t e = 0; e < half.size() && index % 2 == 1; ++e)
      half[e] = std::numbers::sqrt2 * whole[e] - half[e];
  }
  return branch_[piece.level].normals;
}

}  // namespace mirrorflow
