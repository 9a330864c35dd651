#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/communicator.hpp"

namespace mirrorflow {

/// A place in the array that some rank holds.
struct Address {
  int rank = 0;
  std::size_t offset = 0;
};

/// A fixed pattern of copies from any rank's array into this rank's, as a PETSc star forest.
class Exchange {
 public:
  struct Copy {
    Address from;
    std::size_t to = 0;
  };

  /// `source_size` is the length of this rank's own source array.
  Exchange(const Communicator& ranks, std::size_t source_size, std::vector<Copy> copies);

  /// The two arrays may be the same one if no place is both read and written.
  void operator()(const double* source, double* target) const {
    begin(source, target);
    end(source, target);
  }
  /// Between these two the source may be read, and the target's places must be left alone.
  void begin(const double* source, double* target) const;
  void end(const double* source, double* target) const;

 private:
  struct Forest;
  std::shared_ptr<Forest> forest_;
  Communicator ranks_;
  long messages_ = 0;
  long bytes_ = 0;
};

}  // namespace mirrorflow
