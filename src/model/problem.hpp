// What the user asks for, apart from how finely it is solved.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/point.hpp"
#include "formula/formula.hpp"
#include "mirrorflow/model.hpp"
#include "model/data.hpp"
#include "model/energy.hpp"
#include "model/flow.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

class LearningRate;

struct Model {
  int parameters = 2;                          ///< d, the number of coordinates of θ
  std::shared_ptr<const Potential> potential;  ///< with its scale applied
  std::shared_ptr<const InitialDensity> initial;
  /// These three are all set or all null.
  std::shared_ptr<const Unit> unit;
  std::shared_ptr<const Loss> loss;
  std::shared_ptr<const DataSource> data;
  std::shared_ptr<const Samples> test;  ///< rows that are only measured, if there are any
  bool signed_labels = false;           ///< whether there is one label, which is −1 or +1
  /// Formulas in θ whose means are columns of the history, each with its name.
  std::vector<std::pair<std::string, Formula>> observed;
  Energy energy;
  /// A velocity that is added to that of the data and the energy.
  std::shared_ptr<const PrescribedFlow> flow;
  /// The user's exact density in (theta1, theta2, …, t), for convergence studies.
  std::optional<Formula> exact;
  /// Whether the equation has the source that makes `exact`, once normalised, its solution.
  bool manufactured = false;

  /// Whether there is a unit, and it has kinks.
  bool kinked_unit() const { return unit && !unit->smooth(); }
  /// Whether each row has a class, so that there is an accuracy.
  bool classifies() const { return data && (signed_labels || data->outputs().classes); }
};

enum class Boundary { closed, periodic };

/// The walls and the periods.
struct Domain {
  /// In the coordinates of the mesh. Without one θ is free, and any box is the solver's choice.
  std::optional<Region> box{};
  std::vector<Boundary> boundary{Boundary::closed};  ///< for all axes, or for each

  bool periodic(std::size_t d) const {
    return boundary[std::min(d, boundary.size() - 1)] == Boundary::periodic;
  }
  bool any_periodic() const { return std::ranges::count(boundary, Boundary::periodic) > 0; }
};

struct TimeSpan {
  double end = 0;
  /// Increasing, from 0 to the end, both included.
  std::vector<double> outputs{};
  std::optional<double> interval{};          ///< from which they were made, if the case gave one
  std::optional<double> steady_tolerance{};  ///< stop once ‖∂ρ/∂t‖₁ is below it
  std::optional<double> stop_risk{};         ///< end at the moment when the risk falls to it
  /// Null for the rate 1. A method never sees another: see `in_flow_time`.
  std::shared_ptr<const LearningRate> learning_rate{};
};

struct Problem {
  Model model;
  Domain domain;
  TimeSpan times;
};

}  // namespace mirrorflow
