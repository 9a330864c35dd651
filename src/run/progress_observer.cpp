#include "run/progress_observer.hpp"

#include <fmt/format.h>

#include <cmath>

#include "model/terms.hpp"

namespace mirrorflow {

std::string state_text(const Model& model, const Record& record) {
  std::string when = fmt::format("t = {:.6g}  step {}", record.time, record.step);
  if (is_pure_transport(model) || (!model.data && std::isnan(record.energy))) return when;
  return when + (model.data ? fmt::format("  risk {:.7f}", record.risk)
                            : fmt::format("  energy {:.7g}", record.energy));
}

ProgressObserver::ProgressObserver(const Case& problem, Console& console, double first_time)
    : problem_(problem), console_(console) {
  console_.start_progress(first_time / problem.times().end);
}

void ProgressObserver::observe(Method& method) {
  if (at_end(problem_, method)) return;
  const Record& record = method.measure();
  console_.progress(record.time / problem_.times().end, state_text(problem_.model(), record));
}

}  // namespace mirrorflow
