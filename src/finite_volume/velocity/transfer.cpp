// On the CPU, the work along all directions but the last is done once for each piece of the last in
// a column of tiles. That gives a *band*, and from there a cell costs one row of weights.
#include "finite_volume/velocity/transfer.hpp"

namespace mirrorflow {
namespace {

constexpr int margin = widest_vector;
constexpr int most_nodes = 2 * nodes_per_piece + 1;  // in an exact piece at order 4

/// The direction of the bands' nodes. A line has a second one, of one node.
int last_direction(const NodeGrid& grid) { return std::max(grid.dimension - 1, 1); }

/// Holds a tile's targets, with one more before and two after, or a piece's nodes in their place.
struct Storage {
  explicit Storage(const NodeGrid& grid)
      : stride((padded(tile_size(grid.dimension)[0]) + 3 * margin) | widest_vector),
        rows(grid.dimension == 3 ? tile_size(3)[1] + 3 : 1),
        slabs(std::max(most_nodes, tile_size(grid.dimension)[last_direction(grid)] + 3) + 1) {}

  DeviceArray make() const { return DeviceArray((slabs + 1) * rows * stride); }
  View<double> view(DeviceArray& buffer) const {
    return {buffer.data() + (rows > 1 ? rows + 1 : 1) * stride + margin, stride, rows * stride};
  }
  DeviceArray make_lines() const { return DeviceArray(most_nodes * stride); }
  Rows<double> lines(DeviceArray& buffer) const { return {buffer.data() + margin, stride}; }

  std::ptrdiff_t stride;
  int rows;
  int slabs;
};

ConstRows by_target(const NodeAxis::Piece& piece, int target) {
  return ConstRows{piece.by_target.data(), piece.nodes}.from(target - piece.first, 0);
}

ConstRows by_node(const NodeAxis::Piece& piece, int target) {
  return ConstRows{piece.by_node.data(), piece.count}.from(0, target - piece.first);
}

/// Calls visit(index) for the first index of each row of a section, counted from `origin`.
template <class Visit>
void for_each_row_of(const Block& section, const Index& origin, Visit visit) {
  for_each_row({section.first - origin, section.count}, visit);
}

class TileInterpolator final : public Interpolator {
 public:
  explicit TileInterpolator(const NodeGrid& grid)
      : grid_(grid), lines_(Storage(grid).make_lines()), out_(Storage(grid).make()) {
    for (Band& slot : bands_) slot.values = Storage(grid).make();
  }

  void use(const double* node_values) override {
    values_ = grid_.view(node_values);
    for (Band& slot : bands_) slot.piece = nullptr;
  }
  View<double> at(const Block& tile, int before, int after) override;

 private:
  struct Band {
    const NodeAxis::Piece* piece = nullptr;
    Block section;  // of the targets
    DeviceArray values;
  };
  ConstView band(const NodeAxis::Piece& piece, const Block& targets, const Index& origin);

  const NodeGrid& grid_;
  ConstView values_;
  std::array<Band, 2> bands_;  // neighbouring tiles share vertices, so two pieces are in use
  DeviceArray lines_;          // interpolated along the first direction alone
  DeviceArray out_;
};

ConstView TileInterpolator::band(const NodeAxis::Piece& piece, const Block& targets,
                                 const Index& origin) {
  const int last = last_direction(grid_);
  Band& slot = bands_[(&piece - grid_.axes[last].pieces.data()) % 2];
  const Storage storage(grid_);
  const View<double> result = storage.view(slot.values);
  const Block section = targets.with(last, 0, 1);
  if (slot.piece == &piece && slot.section == section) return result;
  slot.piece = &piece;
  slot.section = section;
  const auto along_first = [&](int count, ConstRows from, Rows<double> to) {
    grid_.axes[0].overlapping(
        targets.first[0], targets.end(0), [&](const auto& across, int begin, int end) {
          multiply(count, end - begin, across.nodes, from.from(0, across.first_node),
                   by_node(across, begin), to.from(0, begin - origin[0]), Write::replace);
        });
  };
  if (last == 1) {
    along_first(piece.nodes, values_.rows_along(1, along(1, piece.first_node)),
                result.rows_along(1, {}));
    return result;
  }
  const Rows<double> lines = storage.lines(lines_);
  const int start = targets.first[0] - origin[0];
  for (int node = 0; node < piece.nodes; ++node) {
    grid_.axes[1].overlapping(
        targets.first[1], targets.end(1), [&](const auto& up, int begin, int end) {
          along_first(up.nodes, values_.rows_along(1, {0, up.first_node, piece.first_node + node}),
                      lines);
          multiply(end - begin, padded(targets.count[0]), up.nodes, by_target(up, begin),
                   lines.from(0, start), result.rows_along(1, {start, begin - origin[1], node}),
                   Write::replace);
        });
  }
  return result;
}

View<double> TileInterpolator::at(const Block& tile, int before, int after) {
  const int last = last_direction(grid_);
  const View<double> out = Storage(grid_).view(out_);
  const Block targets = tile.grown(grid_.dimension, before, after);
  const int start = -padded(before);
  const int width = padded(tile.count[0] + after) - start;
  const Block section = targets.with(0, tile.first[0] + start, 1).with(last, tile.first[last], 1);
  grid_.axes[last].overlapping(
      targets.first[last], targets.end(last), [&](const auto& piece, int begin, int end) {
        const ConstView nodes = band(piece, targets, tile.first);
        for_each_row_of(section, tile.first, [&](const Index& row) {
          multiply(
              end - begin, width, piece.nodes, by_target(piece, begin), nodes.rows_along(last, row),
              out.rows_along(last, row + along(last, begin - tile.first[last])), Write::replace);
        });
      });
  return out;
}

class TileSpreader final : public Spreader {
 public:
  explicit TileSpreader(const NodeGrid& grid)
      : grid_(grid),
        band_(Storage(grid).make()),
        lines_(Storage(grid).make_lines()),
        masses_(grid.size()) {}

  void restart() override {
    piece_ = nullptr;
    std::ranges::fill(masses_, 0.0);
  }
  void add(const Block& tile, ConstView masses) override;
  std::span<const double> finish() override;

 private:
  const NodeGrid& grid_;
  const NodeAxis::Piece* piece_ = nullptr;
  Block section_;
  DeviceArray band_;
  DeviceArray lines_;
  std::vector<double> masses_;
};

void TileSpreader::add(const Block& tile, ConstView masses) {
  const int last = last_direction(grid_);
  const View<double> band = Storage(grid_).view(band_);
  const Block section = tile.with(last, 0, 1);
  grid_.axes[last].overlapping(
      tile.first[last], tile.end(last), [&](const auto& piece, int begin, int end) {
        const bool fresh = piece_ != &piece || section_ != section;
        if (fresh) finish();
        piece_ = &piece;
        section_ = section;
        for_each_row_of(section, section.first, [&](const Index& row) {
          multiply(piece.nodes, padded(tile.count[0]), end - begin, by_node(piece, begin),
                   masses.rows_along(last, section.first + row + along(last, begin)),
                   band.rows_along(last, row), fresh ? Write::replace : Write::add);
        });
      });
}

std::span<const double> TileSpreader::finish() {
  if (piece_ == nullptr) return masses_;
  const Storage storage(grid_);
  const View<double> band = storage.view(band_);
  const View<double> nodes = grid_.view(masses_.data());
  const auto along_first = [&](int count, ConstRows from, Rows<double> to) {
    grid_.axes[0].overlapping(
        section_.first[0], section_.end(0), [&](const auto& across, int begin, int end) {
          const ConstRows part = from.from(0, begin - section_.first[0]);
          const Rows<double> sums = to.from(0, across.first_node);
          // A single row would leave `multiply` waiting for each sum in turn.
          if (count == 1)
            return add_product(across.nodes, end - begin, by_node(across, begin), part[0], sums[0]);
          multiply(count, across.nodes, end - begin, part, by_target(across, begin), sums,
                   Write::add);
        });
  };
  if (last_direction(grid_) == 1) {
    along_first(piece_->nodes, band.rows_along(1, {}),
                nodes.rows_along(1, along(1, piece_->first_node)));
  } else {
    const Rows<double> lines = storage.lines(lines_);
    for (int node = 0; node < piece_->nodes; ++node) {
      grid_.axes[1].overlapping(
          section_.first[1], section_.end(1), [&](const auto& up, int begin, int end) {
            multiply(up.nodes, padded(section_.count[0]), end - begin, by_node(up, begin),
                     band.rows_along(1, {0, begin - section_.first[1], node}), lines,
                     Write::replace);
            along_first(up.nodes, lines,
                        nodes.rows_along(1, {0, up.first_node, piece_->first_node + node}));
          });
    }
  }
  piece_ = nullptr;
  return masses_;
}

}  // namespace

std::unique_ptr<Interpolator> Interpolator::make(const NodeGrid& grid) {
  if (grid.device == Device::cuda) return cuda_part<CardTransfer>().interpolator(grid);
  return std::make_unique<TileInterpolator>(grid);
}

std::unique_ptr<Spreader> Spreader::make(const NodeGrid& grid) {
  if (grid.device == Device::cuda) return cuda_part<CardTransfer>().spreader(grid);
  return std::make_unique<TileSpreader>(grid);
}

VelocityInterpolator::VelocityInterpolator(const NodeGrid& grid) {
  for (int d = 0; d < grid.dimension; ++d) coordinates_.push_back(Interpolator::make(grid));
}

void VelocityInterpolator::use(const std::vector<double>& node_velocities) {
  for (std::size_t d = 0; d < coordinates_.size(); ++d)
    coordinates_[d]->use(&node_velocities[d * node_velocities.size() / coordinates_.size()]);
}

std::array<View<double>, most_mesh_dimensions> VelocityInterpolator::at(const Block& tile,
                                                                        int before, int after) {
  std::array<View<double>, most_mesh_dimensions> velocity;
  for (std::size_t d = 0; d < coordinates_.size(); ++d)
    velocity[d] = coordinates_[d]->at(tile, before, after);
  return velocity;
}

}  // namespace mirrorflow
