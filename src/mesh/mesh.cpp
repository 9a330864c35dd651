#include "mesh/mesh.hpp"

namespace mirrorflow {
namespace {

std::vector<int> cells_of(const Chart& chart) {
  std::vector<int> cells(chart.dimension());
  for (int d = 0; d < chart.dimension(); ++d) cells[d] = chart.axis(d).cells();
  return cells;
}

}  // namespace

Mesh::Mesh(Chart chart, const Communicator& ranks, int halo, Device device)
    : chart_(std::move(chart)),
      ranks_(ranks),
      device_(device),
      partition_(cells_of(chart_), ranks.size()),
      block_(partition_.block(ranks.rank())),
      halo_(make_halo(halo)) {}

std::vector<Block> Mesh::ghosts(int width) const {
  std::vector<Block> sides;
  for (int d = 0; d < dimension(); ++d) {
    const Block face = cells().grown(d, width, width);
    sides.push_back(face.with(d, -width, width));
    sides.push_back(face.with(d, block_.count[d], width));
  }
  return sides;
}

Index Mesh::home_cell(const Index& cell) const {
  Index home{};
  for (int d = 0; d < dimension(); ++d)
    home[d] = chart_.axis(d).home_cell(block_.first[d] + cell[d]);
  return home;
}

Exchange Mesh::make_halo(int width) const {
  const ArrayLayout layout{block_.count};
  std::vector<Exchange::Copy> copies;
  for (const Block& side : ghosts(width)) {
    for_each(side, [&](const Index& cell) {
      copies.push_back({address(home_cell(cell)), layout.offset(cell)});
    });
  }
  return {ranks_, copies, device_};
}

Point Mesh::centre(const Index& cell) const {
  Point point = Point::filled(dimension());
  for (int d = 0; d < dimension(); ++d) point[d] = centre(d, cell[d]);
  return point;
}

GridLines Mesh::edges(const Block& cells) const {
  GridLines lines(dimension());
  for (int d = 0; d < dimension(); ++d) {
    for (int k = cells.first[d]; k <= cells.end(d); ++k) lines[d].push_back(edge(d, k));
  }
  return lines;
}

GridLines Mesh::centres(const Block& cells) const {
  GridLines lines(dimension());
  for (int d = 0; d < dimension(); ++d) {
    for (int k = cells.first[d]; k < cells.end(d); ++k) lines[d].push_back(centre(d, k));
  }
  return lines;
}

CellArray Mesh::tensor_product(const GridLines& factors) const {
  return tabulate([&](const Index& cell) {
    double product = 1;
    for (int d = 0; d < dimension(); ++d) product *= factors[d][block_.first[d] + cell[d]];
    return product;
  });
}

CellArray Mesh::copy_of(const CellArray& array) const {
  CellArray copy = make_array();
  combine(copy, {{1, array}});
  wait_for(device_);
  return copy;
}

Address Mesh::address(const Index& cell) const {
  const int owner = partition_.owner(cell);
  const Block theirs = partition_.block(owner);
  return {owner, ArrayLayout{theirs.count}.offset(cell - theirs.first)};
}

std::vector<double> Mesh::fetch(const CellArray& array, const Block& global) const {
  std::vector<Exchange::Copy> copies;
  copies.reserve(global.size());
  for_each(global, [&](const Index& cell) { copies.push_back({address(cell), copies.size()}); });
  std::vector<double> values(copies.size());
  Exchange(ranks_, copies, Device::cpu)(array.storage(), values.data());
  return values;
}

double Mesh::range(const CellArray& array) const {
  return largest([&](const Index& cell) { return array[cell]; }) +
         largest([&](const Index& cell) { return -array[cell]; });
}

std::array<double, 2> Mesh::totals(const CellArray& array) const {
  std::array sums = kernels().totals(cells(), array);
  ranks_.sum(sums);
  return sums;
}

std::array<double, 2> Mesh::gap_and_size(const CellArray& a, const CellArray& b) const {
  std::array sums = kernels().sizes(cells(), a, b);
  ranks_.sum(sums);
  return {sums[0], std::max(sums[1], sums[2])};
}

}  // namespace mirrorflow
