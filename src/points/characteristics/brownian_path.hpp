#pragma once

#include <cstdint>
#include <vector>

#include "core/point.hpp"

namespace mirrorflow {

/// Piece `index` of the 2^`level` equal ones of the span of time that begins at `start`.
struct TimePiece {
  double start = 0;
  int level = 0;
  std::uint64_t index = 0;
};

/// A Brownian path for each point, by Lévy's construction: the increment over a span is drawn
/// first, and is then halved again and again. So long and short steps follow the same path. A draw
/// depends on the seed, the stream, the point's number and the piece, and on nothing else.
class BrownianPath {
 public:
  /// For `count` points from number `first` on.
  BrownianPath(std::uint64_t seed, std::uint64_t stream, std::size_t first, std::size_t count,
               int dimension, Device device = {});

  /// The increments over the root of the piece's length, which are standard normal. Pieces that
  /// come in order cost one draw each.
  const Points& normals(const TimePiece& piece);

 private:
  struct Node {
    std::uint64_t index;
    Points normals;
  };
  Points draw(std::uint64_t node) const;

  std::uint64_t seed_;
  std::uint64_t stream_;
  std::size_t first_;
  std::size_t count_;
  int dimension_;
  Device device_;
  double start_ = 0;
  std::vector<Node> branch_;  // from the whole span down to the last piece
};

}  // namespace mirrorflow
