#include "cli/failure.hpp"

#include <chrono>
#include <cstdio>
#include <thread>

#include "core/communicator.hpp"
#include "core/events.hpp"
#include "core/phases.hpp"

namespace mirrorflow::cli {
namespace {

bool completes_within(MPI_Request& request, double seconds) {
  int complete = 0;
  for (const Stopwatch watch; complete == 0 && watch.seconds() < seconds;) {
    MPI_Test(&request, &complete, MPI_STATUS_IGNORE);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return complete != 0;
}

}  // namespace

void FailureChannel::print(const Diagnostic& cause) const {
  if (events_) std::fputs(event_line("error", json_of(cause)).c_str(), stdout);
  std::fflush(stdout);
  if (!events_) std::fprintf(stderr, "mirrorflow: error: %s\n", cause.message().c_str());
}

void FailureChannel::report(Diagnostic cause, int status) const {
  const int rank = Communicator::world().rank();
  MPI_Request everyone = MPI_REQUEST_NULL;
  MPI_Ibarrier(channel_, &everyone);
  if (completes_within(everyone, 3)) {
    if (rank == 0) print(cause);
    // mpirun ends the job as soon as one rank exits with an error, so the message goes first.
    MPI_Barrier(channel_);
    return;
  }

  // The lowest rank that has failed speaks: each tells the higher ones to keep quiet.
  for (int higher = rank + 1; higher < Communicator::world().size(); ++higher) {
    MPI_Request sent = MPI_REQUEST_NULL;
    MPI_Isend(nullptr, 0, MPI_BYTE, higher, 0, channel_, &sent);
    MPI_Request_free(&sent);
  }
  MPI_Request silenced = MPI_REQUEST_NULL;
  MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, channel_, &silenced);
  if (completes_within(silenced, 1)) std::this_thread::sleep_for(std::chrono::seconds(10));
  cause.own_words = {"{} (on rank {})", cause.words(), rank};
  print(cause);
  MPI_Abort(MPI_COMM_WORLD, status);
}

}  // namespace mirrorflow::cli
