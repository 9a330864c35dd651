// `mirrorflow::run`, as programs that link the library call it.
#include "core/device.hpp"
#include "core/failure.hpp"
#include "run/observer.hpp"
#include "run/run_case.hpp"

namespace mirrorflow {
namespace {

/// Calls a program's own function. If that throws on any rank, all throw.
class CallbackObserver final : public Observer {
 public:
  CallbackObserver(const RunOptions& options, const Communicator& ranks)
      : options_(options), ranks_(ranks) {}
  void observe(Method& method) override {
    ranks_.agree([&] { options_.watch(method.measure()); });
  }

 private:
  const RunOptions& options_;
  const Communicator& ranks_;
};

}  // namespace

RunResult run(const std::filesystem::path& case_file, const RunOptions& options) {
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) throw RunError("make a mirrorflow::Session before calling mirrorflow::run");
  if (options.resume && options.overwrite)
    throw Refusal(Code::option_conflict, "resume and overwrite exclude each other");
  const Communicator ranks = Communicator::world();
  Console console(ranks, options.quiet);
  const Job job{ranks,
                console,
                options.output,
                options.resume      ? Existing::resume
                : options.overwrite ? Existing::overwrite
                                    : Existing::refuse,
                {nullptr, options.max_wall_seconds}};
  CallbackObserver callback(options, ranks);
  const RunHooks hooks{.observer = options.watch ? &callback : nullptr};
  const Device device = open_device(options.device, ranks);
  const RunOutcome outcome =
      run_case(load_on_all(case_file, options.overrides, options.parts, ranks, device), job, hooks);
  RunResult result{
      outcome.finished, outcome.last, {}, {outcome.errors.begin(), outcome.errors.end()}};
  for (const Diagnostic& each : outcome.diagnostics) {
    if (!each.is_note()) result.warnings.push_back(each.message());
  }
  return result;
}

}  // namespace mirrorflow
