#pragma once

#include <csignal>
#include <functional>
#include <string>
#include <vector>

namespace mirrorflow::cli {

/// Serves the requests of the Python package, which so starts the solver once for many calls.
/// `execute` carries out a command and returns its exit status. The first status that is not 0 ends
/// the service, as do an exception, a signal, the end of the input and a while without a request.
int serve(const std::function<int(const std::vector<std::string>&)>& execute,
          const volatile std::sig_atomic_t& signalled);

}  // namespace mirrorflow::cli
