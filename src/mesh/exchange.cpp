#include "mesh/exchange.hpp"

#include <petscsf.h>

#include <algorithm>
#include <set>

#include "core/petsc.hpp"

namespace mirrorflow {

struct Exchange::Forest : Owned<PetscSF, PetscSFDestroy> {};

Exchange::Exchange(const Communicator& ranks, std::size_t source_size, std::vector<Copy> copies)
    : forest_(std::make_shared<Forest>()), ranks_(ranks) {
  // PETSc would sort them itself, by a method that is slow on a halo's long ascending runs.
  std::ranges::stable_sort(copies, {}, &Copy::to);
  std::vector<PetscInt> leaves;
  std::vector<PetscSFNode> roots;
  std::set<int> senders;
  for (const Copy& copy : copies) {
    leaves.push_back(static_cast<PetscInt>(copy.to));
    roots.push_back({copy.from.rank, static_cast<PetscInt>(copy.from.offset)});
    if (copy.from.rank != ranks.rank()) {
      senders.insert(copy.from.rank);
      bytes_ += sizeof(double);
    }
  }
  messages_ = static_cast<long>(senders.size());
  check(PetscSFCreate(ranks.handle(), forest_->out()));
  check(PetscSFSetGraph(*forest_, static_cast<PetscInt>(source_size),
                        static_cast<PetscInt>(leaves.size()), leaves.data(), PETSC_COPY_VALUES,
                        roots.data(), PETSC_COPY_VALUES));
  check(PetscSFSetUp(*forest_));
}

void Exchange::begin(const double* source, double* target) const {
  ranks_.traffic().messages += messages_;
  ranks_.traffic().message_bytes += bytes_;
  check(PetscSFBcastBegin(*forest_, MPI_DOUBLE, source, target, MPI_REPLACE));
}

void Exchange::end(const double* source, double* target) const {
  check(PetscSFBcastEnd(*forest_, MPI_DOUBLE, source, target, MPI_REPLACE));
}

}  // namespace mirrorflow
