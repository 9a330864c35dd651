#pragma once

#include <string>
#include <vector>

namespace mirrorflow {

/// Keeps MPI and PETSc running for as long as it lives. Make one in `main`, before any run.
/// A library that the program has started itself is left to the program.
class Session {
 public:
  explicit Session(const std::vector<std::string>& petsc_options = {});
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  int rank() const;
  int ranks() const;

 private:
  std::vector<std::string> words_;
  std::vector<char*> arguments_;  // PETSc keeps these pointers
  bool owns_mpi_ = false;
  bool owns_petsc_ = false;
};

}  // namespace mirrorflow
