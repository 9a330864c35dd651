#include "core/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "core/failure.hpp"

namespace mirrorflow {

void require_memory(double mine, const std::string& setting, const std::string& things,
                    const Communicator& ranks) {
  const double on_node = ranks.sum_on_node(mine);
  const double node_bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  ranks.agree([&] {
    rlimit space{};
    getrlimit(RLIMIT_AS, &space);
    const bool rank_bound = mine > static_cast<double>(space.rlim_cur);
    if (!rank_bound && on_node <= node_bytes) return;
    throw Refusal(Code::over_limit,
                  "{} needs about `gigabytes={:.1f}` GB of memory on a `holder={}` that has {:.1f} "
                  "GB.\nUse more nodes "
                  "or fewer {}",
                  setting, (rank_bound ? mine : on_node) / 1e9, rank_bound ? "rank" : "node",
                  (rank_bound ? static_cast<double>(space.rlim_cur) : node_bytes) / 1e9, things);
  });
}

/// getrusage would count the process that started this one, such as a notebook, if that is larger.
double peak_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return 1024 * kilobytes;
}

}  // namespace mirrorflow
