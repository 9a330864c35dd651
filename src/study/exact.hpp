// The exact solutions that `converge` recognises. None of them uses the transport or the field.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "input/case.hpp"
#include "mesh/mesh.hpp"

namespace mirrorflow {

/// A case's solution at its end time.
struct ExactSolution {
  std::string name;
  /// The cells' masses, not yet normalised. It does not communicate.
  std::function<CellArray(const Mesh&)> masses;
  std::optional<double> risk{};
};

/// The case must have a box, and outlive the result. All ranks call it.
std::optional<ExactSolution> exact_solution(const Case& problem, const Communicator& ranks);

}  // namespace mirrorflow
