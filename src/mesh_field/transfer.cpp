#include "mesh_field/transfer.hpp"

#include "transport/stage.hpp"

namespace mirrorflow {
namespace {

constexpr int margin = widest_vector;
constexpr int stride = (padded(tile_size[0]) + 3 * margin) | widest_vector;
constexpr int most_nodes = 2 * nodes_per_piece + 1;  // in an exact piece at order 4

Rows<double> rows_of(Buffer& buffer) { return {buffer.data() + margin, stride}; }

ConstRows by_target(const NodeAxis::Piece& piece, int target) {
  return ConstRows{piece.by_target.data(), piece.nodes}.from(target - piece.first, 0);
}

ConstRows by_node(const NodeAxis::Piece& piece, int target) {
  return ConstRows{piece.by_node.data(), piece.count}.from(0, target - piece.first);
}

}  // namespace

Interpolator::Interpolator(const NodeGrid& grid) : grid_(grid), out_((tile_size[1] + 3) * stride) {
  for (Band& slot : bands_) slot.rows = Buffer(most_nodes * stride);
}

void Interpolator::use(const double* node_values) {
  values_ = {node_values, grid_.width()};
  for (Band& slot : bands_) slot.piece = nullptr;
}

ConstRows Interpolator::band(const NodeAxis::Piece& piece, const Block& tile, int before,
                             int after) {
  Band& slot = bands_[(&piece - grid_.axes[1].pieces.data()) % 2];
  const Rows<double> rows = rows_of(slot.rows);
  if (slot.piece != &piece || slot.column != tile.first[0]) {
    slot.piece = &piece;
    slot.column = tile.first[0];
    grid_.axes[0].overlapping(
        tile.first[0] - before, tile.end(0) + after, [&](const auto& across, int begin, int end) {
          multiply(piece.nodes, end - begin, across.nodes,
                   values_.from(piece.first_node, across.first_node), by_node(across, begin),
                   rows.from(0, begin - tile.first[0]), Write::replace);
        });
  }
  return rows;
}

Rows<double> Interpolator::at(const Block& tile, int before, int after) {
  const Rows<double> out = rows_of(out_).from(1, 0);
  const int start = -padded(before);
  const int width = padded(tile.count[0] + after) - start;
  grid_.axes[1].overlapping(tile.first[1] - before, tile.end(1) + after,
                            [&](const auto& piece, int begin, int end) {
                              multiply(end - begin, width, piece.nodes, by_target(piece, begin),
                                       band(piece, tile, before, after).from(0, start),
                                       out.from(begin - tile.first[1], start), Write::replace);
                            });
  return out;
}

Spreader::Spreader(const NodeGrid& grid)
    : grid_(grid), band_(most_nodes * stride), masses_(grid.size()) {}

void Spreader::restart() {
  piece_ = nullptr;
  std::fill(masses_.begin(), masses_.end(), 0.0);
}

void Spreader::add(const Block& tile, ConstRows masses) {
  grid_.axes[1].overlapping(tile.first[1], tile.end(1), [&](const auto& piece, int begin, int end) {
    const bool fresh = piece_ != &piece || tile_.first[0] != tile.first[0];
    if (fresh) finish();
    piece_ = &piece;
    tile_ = tile;
    multiply(piece.nodes, padded(tile.count[0]), end - begin, by_node(piece, begin),
             masses.from(begin, tile.first[0]), rows_of(band_),
             fresh ? Write::replace : Write::add);
  });
}

std::span<const double> Spreader::finish() {
  if (piece_ == nullptr) return masses_;
  const Rows<double> nodes{masses_.data(), grid_.width()};
  grid_.axes[0].overlapping(
      tile_.first[0], tile_.end(0), [&](const auto& across, int begin, int end) {
        multiply(piece_->nodes, across.nodes, end - begin,
                 rows_of(band_).from(0, begin - tile_.first[0]), by_target(across, begin),
                 nodes.from(piece_->first_node, across.first_node), Write::add);
      });
  piece_ = nullptr;
  return masses_;
}

}  // namespace mirrorflow
