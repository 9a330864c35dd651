// How a problem is solved, and how finely. A study, or a run that estimates its errors, varies it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/point.hpp"
#include "model/limiter.hpp"

namespace mirrorflow {

enum class Device : int;  // in core/device.hpp

enum class Coordinates { primal, mirror };

struct MeshSettings {
  Coordinates coordinates = Coordinates::primal;
  std::optional<Region> box;  ///< the domain's, or else empty until it is chosen
  /// Along each direction. With more parameters than a mesh can have, there is one unused entry.
  std::vector<int> cells{256, 256};
  /// The widest cell over the narrowest, which lies at the focus or as near to it as the box goes.
  Point grading = Point::filled(dimension(), 1);
  std::optional<Point> focus{};  ///< where the cells are narrowest, if not at the origin
  /// The edges that a mesh file lists, if any. They are resampled if `cells` differs.
  GridLines edges{};

  int dimension() const { return static_cast<int>(cells.size()); }
  /// As in "64 x 32".
  std::string cells_text() const;
  double cell_count() const;
};

/// With a temperature: whether the upwind scheme carries the drift, or the implicit fluxes do.
enum class Drift { automatic, with_transport, with_diffusion };

enum class Integrator { automatic, runge_kutta };

enum class SchemeMethod { upwind, characteristics };

struct SchemeSettings {
  int order = 2;
  Limiter limiter = Limiter::mc;
  double cfl = 0.9;
  Drift drift = Drift::automatic;
  Integrator integrator = Integrator::automatic;
  /// The cell Péclet number up to which an automatic drift goes with the diffusion.
  double max_peclet = 0.5;
  SchemeMethod method = SchemeMethod::upwind;
  // Of the characteristics: the points in all, and the independent sets that they form.
  long points = 0;
  int scramblings = 0;
  long seed = 0;

  bool on_points() const { return method == SchemeMethod::characteristics; }
};

enum class FieldMethod { automatic, direct };

enum class Precision { automatic, single, full };

struct FieldSettings {
  FieldMethod method = FieldMethod::automatic;
  // These two are empty until they are given or chosen.
  std::optional<double> tolerance;
  std::optional<int> quadrature;               ///< points along each input
  Precision precision = Precision::automatic;  ///< of the sums over points and rows
};

enum class TimeMethod { march, picard, steady };

struct StepSettings {
  TimeMethod method = TimeMethod::march;
  std::optional<double> max_step{};
  /// The error allowed to the time stepping. Without one, the method chooses.
  std::optional<double> tolerance{};
  double picard_tolerance = 1e-9;
  int picard_sweeps = 100;
};

struct Resolution {
  MeshSettings mesh;
  SchemeSettings scheme;
  FieldSettings field;
  StepSettings steps;
  Device device{};  ///< the CPU, unless the command names another. It is never stored
};

}  // namespace mirrorflow
