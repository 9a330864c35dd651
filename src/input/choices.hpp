#pragma once

#include <optional>

#include "input/case.hpp"

namespace mirrorflow {

/// The settings that a case may leave to the set-up. Each is empty until it is given or chosen.
struct Choices {
  std::optional<Region> box{};
  std::optional<double> field_tolerance{};
  std::optional<int> quadrature{};
  Drift drift = Drift::automatic;
  std::optional<Point> grading{};
  std::optional<int> order{};  ///< of a stored run, if the case gives none
};

/// Those that the case makes itself.
Choices choices_of(const Case& problem);

/// The same, with the rest taken from the settings of a stored run.
Choices choices_of(const Case& problem, const Settings& stored);

/// The case as it would be had the user written the choices into it.
Case with_choices(Case problem, const Choices& choices);

}  // namespace mirrorflow
