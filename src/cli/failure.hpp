#pragma once

#include <mpi.h>

#include "core/diagnostic.hpp"

namespace mirrorflow::cli {

/// Ends a command that has failed on some ranks or on all, with one message.
class FailureChannel {
 public:
  /// All ranks make it, once MPI runs.
  explicit FailureChannel(bool events) : events_(events) {
    MPI_Comm_dup(MPI_COMM_WORLD, &channel_);
  }
  ~FailureChannel() { MPI_Comm_free(&channel_); }
  FailureChannel(const FailureChannel&) = delete;
  FailureChannel& operator=(const FailureChannel&) = delete;

  /// Returns if every rank has failed. If some have not, they may be waiting for this one, so the
  /// whole job is aborted.
  void report(Diagnostic cause, int status) const;

 private:
  void print(const Diagnostic& cause) const;

  bool events_;
  MPI_Comm channel_ = MPI_COMM_NULL;
};

}  // namespace mirrorflow::cli
