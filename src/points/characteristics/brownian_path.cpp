#include "points/characteristics/brownian_path.hpp"

#include <xxhash.h>

#include "points/characteristics/noise_passes.hpp"
#include "points/random.hpp"

namespace mirrorflow {

BrownianPath::BrownianPath(std::uint64_t seed, std::uint64_t stream, std::size_t first,
                           std::size_t count, int dimension, Device device)
    : seed_(seed),
      stream_(stream),
      first_(first),
      count_(count),
      dimension_(dimension),
      device_(device) {}

Points BrownianPath::draw(std::uint64_t node) const {
  Points normals(DeviceArray::blank(count_ * dimension_, device_), dimension_);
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
    Node& node = branch_[level];
    node.index = index;
    if (!has_first_half) node.normals = draw((std::uint64_t{1} << (level - 1)) + index / 2);
    for_all<passes::halve>(entries_of(node.normals), has_first_half, index % 2 == 1,
                           branch_[level - 1].normals, node.normals);
  }
  return branch_[piece.level].normals;
}

}  // namespace mirrorflow
