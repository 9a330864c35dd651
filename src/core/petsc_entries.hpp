#pragma once

#include <petscvec.h>

#include <span>
#include <type_traits>

#include "core/petsc.hpp"

namespace mirrorflow {

/// This rank's entries of a vector, while it lives.
template <class Number>
class Entries {
 public:
  explicit Entries(Vec vector) : vector_(vector) {
    PetscInt size = 0;
    check(VecGetLocalSize(vector, &size));
    size_ = size;
    if constexpr (std::is_const_v<Number>) {
      check(VecGetArrayRead(vector, &first_));
    } else {
      check(VecGetArray(vector, &first_));
    }
  }
  ~Entries() {
    if constexpr (std::is_const_v<Number>) {
      (void)VecRestoreArrayRead(vector_, &first_);
    } else {
      (void)VecRestoreArray(vector_, &first_);
    }
  }
  Entries(const Entries&) = delete;
  Entries& operator=(const Entries&) = delete;

  std::span<Number> all() const { return {first_, size_}; }

 private:
  Vec vector_;
  Number* first_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace mirrorflow
