#include "mesh/natural_order.hpp"

#include <algorithm>

namespace mirrorflow {
namespace {

Block rows_of(const Mesh& mesh, int rank) {
  const Index cells = mesh.partition().cells();
  const int last = mesh.dimension() - 1;
  const auto first = [&](long k) {
    return static_cast<int>(k * cells[last] / mesh.ranks().size());
  };
  return Block{{}, cells}.with(last, first(rank), first(rank + 1) - first(rank));
}

/// Fills this rank's share from the arrays, or else its array from the shares.
Exchange between_orders(const Mesh& mesh, bool to_share) {
  const int me = mesh.ranks().rank();
  std::vector<Exchange::Copy> copies;
  for (int rank = 0; rank < mesh.ranks().size(); ++rank) {
    const Block block = mesh.partition().block(to_share ? rank : me);
    const Block rows = rows_of(mesh, to_share ? me : rank);
    const int last = mesh.dimension() - 1;
    const int first = std::max(block.first[last], rows.first[last]);
    const Block both = block.with(last, first, std::min(block.end(last), rows.end(last)) - first);
    for_each_row(both.count[last] > 0 ? both : Block{}, [&](const Index& row) {
      const std::size_t in_array = ArrayLayout{block.count}.offset(row - block.first);
      copies.push_back({{rank, to_share ? in_array : rows.place(row)},
                        to_share ? rows.place(row) : in_array,
                        both.count[0]});
    });
  }
  return {mesh.ranks(), copies, Device::cpu};
}

}  // namespace

std::size_t natural_share(const Mesh& mesh) { return rows_of(mesh, mesh.ranks().rank()).size(); }

std::vector<double> to_natural_order(const Mesh& mesh, const CellArray& array) {
  std::vector<double> share(natural_share(mesh));
  between_orders(mesh, true)(array.storage(), share.data());
  return share;
}

CellArray from_natural_order(const Mesh& mesh, std::span<const double> share) {
  CellArray array = mesh.make_array();
  between_orders(mesh, false)(share.data(), array.storage());
  return array;
}

}  // namespace mirrorflow
