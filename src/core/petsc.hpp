// PETSc's error codes as exceptions, and its objects as values that free themselves.
#pragma once

#include <petscsys.h>

#include <string>

#include "mirrorflow/error.hpp"

namespace mirrorflow {

/// `Text` is `char*` in some releases of PETSc and `const char*` in others.
template <class Text>
std::string error_text(PetscErrorCode code,
                       PetscErrorCode (*describe)(PetscErrorCode, const char**, Text*)) {
  const char* kind = nullptr;
  Text detail = nullptr;
  (void)describe(code, &kind, &detail);
  return std::string(kind != nullptr ? kind : "error") + ": " + (detail != nullptr ? detail : "");
}

inline void check(PetscErrorCode code) {
  if (code != 0) throw RunError("PETSc: " + error_text(code, PetscErrorMessage));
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
