#include "mesh/natural_order.hpp"

#include <algorithm>

namespace mirrorflow {
namespace {

Block rows_of(const Mesh& mesh, int rank) {
  const Index cells = mesh.partition().cells();
  const auto first = [&](long k) { return static_cast<int>(k * cells[1] / mesh.ranks().size()); };
  return {{0, first(rank)}, {cells[0], first(rank + 1) - first(rank)}};
}

/// The parts of this rank's array that it exchanges with each rank, as MPI_Alltoallw takes them.
struct Parts {
  /// The array holds the cells `mine` from `origin` on, and rank r's other array holds theirs(r).
  template <class Theirs>
  Parts(const Block& mine, std::size_t origin, std::ptrdiff_t stride, int ranks, Theirs theirs)
      : counts(ranks), displacements(ranks), types(ranks, MPI_DOUBLE) {
    for (int rank = 0; rank < ranks; ++rank) {
      const Block other = theirs(rank);
      Block shared;
      for (int d = 0; d < mesh_dimensions; ++d) {
        shared.first[d] = std::max(mine.first[d], other.first[d]);
        shared.count[d] = std::min(mine.end(d), other.end(d)) - shared.first[d];
      }
      if (shared.count[0] <= 0 || shared.count[1] <= 0) continue;
      std::vector<MPI_Aint> starts;
      for (int j = shared.first[1]; j < shared.end(1); ++j) {
        starts.push_back(
            static_cast<MPI_Aint>(sizeof(double) * (origin + (j - mine.first[1]) * stride +
                                                    shared.first[0] - mine.first[0])));
      }
      MPI_Type_create_hindexed_block(shared.count[1], shared.count[0], starts.data(), MPI_DOUBLE,
                                     &types[rank]);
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

Parts parts_of_plane(const Mesh& mesh) {
  const ArrayLayout layout{mesh.block().count};
  return {mesh.block(), layout.offset(0, 0), layout.stride(), mesh.ranks().size(),
          [&](int rank) { return rows_of(mesh, rank); }};
}

Parts parts_of_share(const Mesh& mesh) {
  const Block rows = rows_of(mesh, mesh.ranks().rank());
  return {rows, 0, rows.count[0], mesh.ranks().size(),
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

std::vector<double> to_natural_order(const Mesh& mesh, const CellArray& plane) {
  std::vector<double> share(natural_share(mesh));
  exchange_parts(plane.storage(), parts_of_plane(mesh), share.data(), parts_of_share(mesh),
                 mesh.ranks());
  return share;
}

CellArray from_natural_order(const Mesh& mesh, std::span<const double> share) {
  CellArray plane = mesh.make_array();
  exchange_parts(share.data(), parts_of_share(mesh), plane.storage(), parts_of_plane(mesh),
                 mesh.ranks());
  return plane;
}

}  // namespace mirrorflow
