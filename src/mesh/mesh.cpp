#include "mesh/mesh.hpp"

#include <petscdmda.h>

#include <numeric>

#include "core/petsc.hpp"

namespace mirrorflow {
namespace {

/// The halo is exchanged in place by a star forest, since a DMDA's own scatter copies the whole
/// block each time.
std::shared_ptr<_p_DM> make_dmda(const Partition& partition, const Chart& chart, MPI_Comm ranks) {
  const Index& grid = partition.grid();
  std::vector<PetscInt> widths(grid[0]);
  std::vector<PetscInt> heights(grid[1]);
  for (int k = 0; k < grid[0]; ++k) widths[k] = partition.block(k).count[0];
  for (int k = 0; k < grid[1]; ++k) heights[k] = partition.block(k * grid[0]).count[1];
  const auto boundary = [&](int d) {
    return chart.axis(d).periodic() ? DM_BOUNDARY_PERIODIC : DM_BOUNDARY_NONE;
  };
  DM dmda = nullptr;
  check(DMDACreate2d(ranks, boundary(0), boundary(1), DMDA_STENCIL_BOX, partition.cells()[0],
                     partition.cells()[1], grid[0], grid[1], 1, 1, widths.data(), heights.data(),
                     &dmda));
  std::shared_ptr<_p_DM> owned(dmda, [](DM dm) { (void)DMDestroy(&dm); });
  check(DMSetUp(dmda));
  return owned;
}

Block owned_block(DM dmda) {
  DMDALocalInfo info;
  check(DMDAGetLocalInfo(dmda, &info));
  return {{static_cast<int>(info.xs), static_cast<int>(info.ys)},
          {static_cast<int>(info.xm), static_cast<int>(info.ym)}};
}

}  // namespace

Mesh::Mesh(Chart chart, const Communicator& ranks, int halo)
    : chart_(std::move(chart)),
      ranks_(ranks),
      partition_({chart_.axis(0).cells(), chart_.axis(1).cells()}, ranks.size()),
      dmda_(make_dmda(partition_, chart_, ranks.handle())),
      block_(owned_block(dmda_.get())),
      halo_(make_halo(halo)) {}

Exchange Mesh::make_halo(int width) const {
  const ArrayLayout layout{block_.count};
  const int across = block_.count[0];
  const int up = block_.count[1];
  std::vector<Exchange::Copy> copies;
  for (const Block& side :
       {Block{{-width, -width}, {across + 2 * width, width}}, Block{{-width, 0}, {width, up}},
        Block{{across, 0}, {width, up}}, Block{{-width, up}, {across + 2 * width, width}}}) {
    for_each(side, [&](int i, int j) {
      const Index home{chart_.axis(0).home_cell(block_.first[0] + i),
                       chart_.axis(1).home_cell(block_.first[1] + j)};
      copies.push_back({address(home), layout.offset(i, j)});
    });
  }
  return {ranks_, layout.size(), copies};
}

std::vector<double> Mesh::edges(int d, int first, int end) const {
  std::vector<double> coordinates;
  for (int k = first; k < end; ++k) coordinates.push_back(edge(d, k));
  return coordinates;
}

std::vector<double> Mesh::centres(int d, int first, int end) const {
  std::vector<double> coordinates;
  for (int k = first; k < end; ++k) coordinates.push_back(centre(d, k));
  return coordinates;
}

bool Mesh::at_wall(int d, int side) const {
  if (chart_.axis(d).periodic()) return false;
  return side == 0 ? block_.first[d] == 0 : block_.end(d) == partition_.cells()[d];
}

CellArray Mesh::copy_of(const CellArray& plane) const {
  CellArray copy = make_array();
  for_each(cells(), [&](int i, int j) { copy(i, j) = plane(i, j); });
  return copy;
}

Address Mesh::address(const Index& cell) const {
  const int owner = partition_.owner(cell);
  const Block theirs = partition_.block(owner);
  return {owner,
          ArrayLayout{theirs.count}.offset(cell[0] - theirs.first[0], cell[1] - theirs.first[1])};
}

std::vector<double> Mesh::fetch(const CellArray& plane, const Block& global) const {
  std::vector<Exchange::Copy> copies;
  copies.reserve(global.size());
  for_each(global, [&](int i, int j) { copies.push_back({address({i, j}), copies.size()}); });
  std::vector<double> values(copies.size());
  Exchange(ranks_, ArrayLayout{block_.count}.size(), copies)(plane.storage(), values.data());
  return values;
}

double Mesh::total(const CellArray& plane) const {
  double sum = 0;
  for (int j = 0; j < block_.count[1]; ++j) {
    sum += std::reduce(plane.rows()[j], plane.rows()[j] + block_.count[0]);
  }
  return ranks_.sum(sum);
}

}  // namespace mirrorflow
