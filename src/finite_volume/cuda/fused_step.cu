// A warp marches up a strip of the mesh with all that it needs in registers, so a step reads each
// mass once and writes it once. A thread keeps one column of cells, and the vertices to its left.
// It holds the velocity's bands there, from which a vertex costs one row of weights, and the sums
// that spread its new masses to a piece's nodes. Its neighbours' values come by shuffles.
#include "finite_volume/fluxes/cuda/formulas.cuh"

#include "finite_volume/fused_step.hpp"
#include "finite_volume/velocity/cuda/transfer.cuh"

namespace mirrorflow::cuda::cells {
namespace {

/// The two outer lanes on each side only serve their neighbours.
constexpr int own_lanes = warp - 4;
constexpr int warps = 4;

/// What the row of cells j needs. The table begins with j = −2.
struct __align__(16) Row {
  double vertex[nodes_per_piece];  ///< the weights of the vertices above it
  double spread[nodes_per_piece];  ///< and those of the cells below it
  int first_node;                  ///< of the vertices' piece
};

/// The rows of one block of threads.
using Chunk = CardSpreader::Chunk;

template <class Slope, Shape shape>
struct March {
  Slope slope;
  MirrorCells<2, false> cells;
  PrimalCells<2, shape> primal;
  Walls walls;
  int width;
  double step;  ///< over `face_corners`
  ConstView masses;
  View<double> result;
  std::array<ConstView, 4> bands;  ///< of the mean velocity, and then of the present one
  const Row* rows;
  const Chunk* chunks;  ///< and one more, for the end of the lines
  View<double> lines;   ///< each chunk's part of its piece's nodes, for each column
  RowTotals* of_warps;
};

HWY_INLINE Real from_left(Real value) { return __shfl_up_sync(whole_warp, value, 1); }
HWY_INLINE Real from_right(Real value) { return __shfl_down_sync(whole_warp, value, 1); }

/// Some components of the velocity along one column of vertices.
template <int count>
class Column {
 public:
  HWY_INLINE std::array<Real, count> at(const std::array<ConstView, 4>& bands, int vertex,
                                        const Row& row) {
    if (row.first_node != first_node_) {
      first_node_ = row.first_node;
      for (int c = 0; c < count; ++c) {
        for (int k = 0; k < nodes_per_piece; ++k)
          nodes_[c][k] = bands[c][{vertex, first_node_ + k, 0}];
      }
    }
    std::array<Real, count> v{};
    for (int k = 0; k < nodes_per_piece; ++k) {
      for (int c = 0; c < count; ++c) v[c] = fma(row.vertex[k], nodes_[c][k], v[c]);
    }
    // All but the first are needed only as sums along a cell's side.
    for (int c = 1; c < count; ++c) v[c] += from_right(v[c]);
    return v;
  }

 private:
  int first_node_ = -1;
  Real nodes_[count][nodes_per_piece]{};
};

template <class Slope, Shape shape, bool sums>
__global__ void __launch_bounds__(warp* warps, sums ? 2 : 3)
    march(const __grid_constant__ March<Slope, shape> m) {
  const Chunk chunk = m.chunks[blockIdx.y];
  auto* table = reinterpret_cast<Row*>(shared_bytes);
  for (int k = static_cast<int>(threadIdx.x); k < chunk.end - chunk.first + 3; k += warp * warps)
    table[k] = m.rows[chunk.first + k];
  __syncthreads();

  const int lane = static_cast<int>(threadIdx.x % warp);
  const int strip = static_cast<int>(blockIdx.x * warps + threadIdx.x / warp);
  const int i = std::min(strip * own_lanes + lane - 2, m.width + 1);
  const int vertex = std::max(i, -1);
  const bool own = lane >= 2 && lane < 2 + own_lanes && i < m.width;
  const auto density_of = [&](Real mass, int j) {
    return mass * m.cells.inverse_capacity({i, j, 0});
  };
  const auto flux_below = [&](Real side, int j) {
    return m.walls.at(1, j) ? 0 : side * m.cells.template area<1>({i, j, 0});
  };

  // Of the row j that comes next.
  int j = chunk.first - 1;
  Column<sums ? 4 : 2> column;
  std::array below = column.at(m.bands, vertex, table[0]);
  Real mass = m.masses[{i, j, 0}];
  Real mass_above = m.masses[{i, j + 1, 0}];
  Real density = density_of(mass, j);
  Faces<2> beside{{0, density_of(m.masses[{i, j - 1, 0}], j - 1)}, {}};
  Faces<2> volume_flux{{0, flux_below(below[1], j)}, {}};
  Real from_below = 0;
  // Of the row below it, which waits for what that one sends down.
  Real mass_below = 0;
  Real inflow_below = 0;
  Real spread[nodes_per_piece]{};
  RowTotals totals;
  for (; j <= chunk.end; ++j) {
    const Index cell{i, j, 0};
    const Row& row = table[j - chunk.first + 2];
    const Real mass_ahead = m.masses[cell + along(1, 2)];
    prefetch(m.masses.at({i, std::min(j + 8, chunk.end), 0}));
    const std::array above = column.at(m.bands, vertex, row);
    volume_flux.lower[0] =
        m.walls.at(0, i) ? 0 : (below[0] + above[0]) * m.cells.template area<0>(cell);
    volume_flux.upper[0] = from_right(volume_flux.lower[0]);
    volume_flux.upper[1] = flux_below(above[1], j + 1);
    beside.lower[0] = from_left(density);
    beside.upper[0] = from_right(density);
    beside.upper[1] = density_of(mass_above, j + 1);
    const auto [out, rate] = sending(m.slope, density, beside, volume_flux,
                                     m.cells.inverse_capacity(cell), mass, m.step);
    if (own && j > chunk.first) {
      const Real fresh = fma(m.step, inflow_below + out.lower[1], mass_below);
      m.result[cell - along(1)] = fresh;
      for (int k = 0; k < nodes_per_piece; ++k) spread[k] = fma(row.spread[k], fresh, spread[k]);
    }
    if (own && j >= chunk.first && j < chunk.end) {
      totals.raise_rate(rate);
      if constexpr (sums) {
        const Real v[2]{below[2] + above[2], below[3] + above[3]};
        totals.add_cell(m.primal, cell, mass, m.primal.power(v, cell));
      }
    }
    inflow_below = (from_below - out.sum()) + (from_left(out.upper[0]) + from_right(out.lower[0]));
    from_below = out.upper[1];
    mass_below = mass;
    mass = mass_above;
    mass_above = mass_ahead;
    beside.lower[1] = density;
    density = beside.upper[1];
    volume_flux.lower[1] = volume_flux.upper[1];
    below = above;
  }

  const int lines = m.chunks[blockIdx.y + 1].first_line - chunk.first_line;
  for (int k = 0; k < nodes_per_piece; ++k) {
    if (own && k < lines) m.lines[{i, chunk.first_line + k, 0}] = spread[k];
  }
  totals.join_warp();
  if (lane == 0) m.of_warps[blockIdx.y * gridDim.x * warps + strip] = totals;
}

RowTotals join_all(const RowTotals* parts, std::size_t count) {
  return reduce<RowTotals>(
      1, count, [=] __device__(int, std::size_t k, RowTotals& all) { all.join(parts[k]); })[0];
}

class Strips final : public FusedStep {
 public:
  Strips(const Geometry& geometry, const NodeGrid& vertices, const NodeGrid& cells,
         CardSpreader& spreader, Limiter limiter)
      : geometry_(geometry),
        spreader_(spreader),
        limiter_(limiter),
        blocks_(blocks_for(geometry.cells[0], own_lanes * warps), spreader.chunks().size()),
        rows_(geometry.cells[1] + 3, managed_memory()) {
    for (int c = 0; c < 4; ++c) interpolators_.emplace_back(vertices);
    for (const NodeAxis::Piece& piece : vertices.axes[1].pieces) {
      for (int t = 0; t < piece.count; ++t) {
        Row& row = rows_[piece.first + t + 1];
        row.first_node = piece.first_node;
        std::copy_n(&piece.by_target[t * piece.nodes], piece.nodes, row.vertex);
      }
    }
    for (const NodeAxis::Piece& piece : cells.axes[1].pieces) {
      for (int t = 0; t < piece.count; ++t)
        std::copy_n(&piece.by_target[t * piece.nodes], piece.nodes,
                    rows_[piece.first + t + 3].spread);
    }
    std::vector<Chunk> chunks = spreader.chunks();
    for (const Chunk& chunk : chunks) height_ = std::max(height_, chunk.end - chunk.first);
    chunks.push_back({0, 0, chunks.back().first_line + cells.axes[1].pieces.back().nodes});
    chunks_.assign(chunks.begin(), chunks.end());
    of_warps_.resize(std::size_t{blocks_.y} * blocks_.x * warps);
  }

  Outflow take(const Stage& stage, const std::vector<double>& mean,
               const std::vector<double>& present, CellSums* sums) override {
    std::array<ConstView, 4> bands;
    for (int c = 0; c < (sums != nullptr ? 4 : 2); ++c) {
      interpolators_[c].use(&(c < 2 ? mean : present)[c % 2 * mean.size() / 2]);
      bands[c] = interpolators_[c].bands();
    }
    const auto begin_with = [&](const auto& slope) {
      geometry_.shape == Shape::rectangles ? begin<Shape::rectangles>(slope, stage, bands)
                                           : begin<Shape::curved_in_theta>(slope, stage, bands);
    };
    limiter_ == Limiter::mc ? begin_with(MonotonisedCentral()) : begin_with(AnySlope(limiter_));
    spreader_.add_lines();
    const RowTotals totals = join_all(of_warps_.data(), of_warps_.size());
    if (sums != nullptr) totals.add_to(*sums);
    return {totals.rate() / face_corners<2>};
  }

 private:
  template <Shape shape, class Slope>
  void begin(const Slope& slope, const Stage& stage, const std::array<ConstView, 4>& bands) {
    const TileWork work{geometry_, {{}, geometry_.cells}, {}, stage, nullptr};
    launch(bands[2].first != nullptr ? march<Slope, shape, true> : march<Slope, shape, false>,
           blocks_, warp * warps, (height_ + 3) * sizeof(Row),
           March<Slope, shape>{slope,
                               MirrorCells<2, false>(work),
                               {geometry_, work.tile},
                               Walls(work),
                               geometry_.cells[0],
                               stage.step / face_corners<2>,
                               stage.masses,
                               stage.result.out,
                               bands,
                               rows_.data(),
                               chunks_.data(),
                               spreader_.lines(),
                               of_warps_.data()});
  }

  const Geometry& geometry_;
  CardSpreader& spreader_;
  Limiter limiter_;
  int height_ = 0;  // the most rows of a chunk
  dim3 blocks_;
  std::vector<CardInterpolator> interpolators_;
  std::pmr::vector<Row> rows_;
  std::pmr::vector<Chunk> chunks_{managed_memory()};
  std::pmr::vector<RowTotals> of_warps_{managed_memory()};
};

std::unique_ptr<FusedStep> make_strips(const Geometry& geometry, const NodeGrid& vertices,
                                       const NodeGrid& cells, Spreader& spreader, Limiter limiter) {
  if (geometry.dimension != 2 || geometry.shape == Shape::curved_in_omega) return nullptr;
  for (const NodeGrid* grid : {&vertices, &cells}) {
    for (const NodeAxis::Piece& piece : grid->axes[1].pieces) {
      if (piece.nodes > nodes_per_piece) return nullptr;
    }
  }
  return std::make_unique<Strips>(geometry, vertices, cells, dynamic_cast<CardSpreader&>(spreader),
                                  limiter);
}

}  // namespace

extern "C" const CardFusion mirrorflow_fusion{make_strips};

}  // namespace mirrorflow::cuda::cells
