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

/// The parts of this rank's array that it exchanges with each rank, as MPI_Alltoallw takes them.
struct Parts {
  /// The array holds the cells `mine`, each at offset(cell), and rank r's other array holds
  /// theirs(r).
  template <class Offset, class Theirs>
  Parts(const Block& mine, Offset offset, int ranks, Theirs theirs)
      : counts(ranks), displacements(ranks), types(ranks, MPI_DOUBLE) {
    for (int rank = 0; rank < ranks; ++rank) {
      const Block other = theirs(rank);
      Block shared;
      for (int d = 0; d < most_mesh_dimensions; ++d) {
        shared.first[d] = std::max(mine.first[d], other.first[d]);
        shared.count[d] = std::min(mine.end(d), other.end(d)) - shared.first[d];
      }
      if (std::ranges::min(shared.count) <= 0) continue;
      std::vector<MPI_Aint> starts;
      for_each_row(shared, [&](const Index& row) {
        starts.push_back(static_cast<MPI_Aint>(sizeof(double) * offset(row)));
      });
      MPI_Type_create_hindexed_block(static_cast<int>(starts.size()), shared.count[0],
                                     starts.data(), MPI_DOUBLE, &types[rank]);
      MPI_Type_commit(&types[rank]);
      counts[rank] = 1;
    }
  }
  ~Parts() {
    for (std::size_t rank = 0; rank < types.size(); ++rank) {
      if (counts[rank] > 0) MPI_Type_free(&types[rank]);
    }
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  std::vector<int> counts;
  std::vector<int> displacements;
  std::vector<MPI_Datatype> types;
};

Parts parts_of_array(const Mesh& mesh) {
  const ArrayLayout layout{mesh.block().count};
  return {mesh.block(), [&](const Index& cell) { return layout.offset(cell - mesh.block().first); },
          mesh.ranks().size(), [&](int rank) { return rows_of(mesh, rank); }};
}

Parts parts_of_share(const Mesh& mesh) {
  const Block rows = rows_of(mesh, mesh.ranks().rank());
  return {rows, [&](const Index& cell) { return rows.place(cell); }, mesh.ranks().size(),
          [&](int rank) { return mesh.partition().block(rank); }};
}

void exchange_parts(const double* source, const Parts& sent, double* target, const Parts& received,
                    const Communicator& ranks) {
  MPI_Alltoallw(source, sent.counts.data(), sent.displacements.data(), sent.types.data(), target,
                received.counts.data(), received.displacements.data(), received.types.data(),
                ranks.handle());
}

}  // namespace

std::size_t natural_share(const Mesh& mesh) { return rows_of(mesh, mesh.ranks().rank()).size(); }

std::vector<double> to_natural_order(const Mesh& mesh, const CellArray& array) {
  std::vector<double> share(natural_share(mesh));
  exchange_parts(array.storage(), parts_of_array(mesh), share.data(), parts_of_share(mesh),
                 mesh.ranks());
  return share;
}

CellArray from_natural_order(const Mesh& mesh, std::span<const double> share) {
  CellArray array = mesh.make_array();
  exchange_parts(share.data(), parts_of_share(mesh), array.storage(), parts_of_array(mesh),
                 mesh.ranks());
  return array;
}

}  // namespace mirrorflow
