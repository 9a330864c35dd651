// The one place that knows which methods there are. All ranks call each function.
// With a training the method is that training, and with a null one it is the case's own.
#pragma once

#include <memory>

#include "method/job.hpp"
#include "method/method.hpp"

namespace mirrorflow {

class Characteristics;
class Upwind;
struct Training;

/// A method that is set up.
struct Solver {
  bool states_errors() const { return on_mesh != nullptr || on_points != nullptr; }

  Case problem;  ///< with what the set-up chose written in
  std::unique_ptr<Method> method{};
  // What does the work within that method, and knows only the flow time. A training has neither.
  Upwind* on_mesh = nullptr;
  Characteristics* on_points = nullptr;
};

/// Throws InputError if the method cannot solve the case. Reading a case does not refuse it for
/// that, since it may still be trained.
void require_solvable(const Case& problem, const Training* training = nullptr);

/// The same, and also if the case cannot fit on these ranks. Nothing is allocated.
void require_method_fits(const Case& problem, const Communicator& ranks,
                         const Training* training = nullptr);

/// Chooses the box and the field's settings, if the case has none.
Solver make_solver(const Case& problem, const Job& job, const Training* training = nullptr);

/// Throws the InputError that a run of the case would throw as it sets up, but quickly and without
/// output, so that a study can refuse before it has replaced any results.
void preflight(const Case& problem, const Communicator& ranks, const Training* training = nullptr);

/// Validates the case, and prints how it would be shared among that many ranks.
void dry_run(Case problem, const Job& job, int ranks, const Training* training = nullptr);

}  // namespace mirrorflow
