// PETSc's error codes as exceptions, and its objects as values that free themselves.
#pragma once

#include <petscsys.h>

#include <string>

#include "mirrorflow/error.hpp"

namespace mirrorflow {

inline void check(PetscErrorCode code) {
  if (code == 0) return;
  const char* kind = nullptr;
  char* detail = nullptr;
  (void)PetscErrorMessage(code, &kind, &detail);
  throw RunError(std::string("PETSc: ") + (kind != nullptr ? kind : "error") + ": " +
                 (detail != nullptr ? detail : ""));
}

template <class Object, PetscErrorCode (*destroy)(Object*)>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { (void)destroy(&object_); }

  operator Object() const { return object_; }
  /// For the PETSc function that creates the object.
  Object* out() { return &object_; }

 private:
  Object object_ = nullptr;
};

}  // namespace mirrorflow
