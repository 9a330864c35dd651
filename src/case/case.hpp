// A problem as the user posed it, checked and with its defaults filled in. Nothing changes it
// afterwards: what it leaves open is settled in `Choices`.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/diagnostic.hpp"
#include "core/point.hpp"
#include "formula/formula.hpp"
#include "mirrorflow/model.hpp"
#include "model/data.hpp"
#include "model/energy.hpp"
#include "model/flow.hpp"
#include "model/initial.hpp"
#include "model/limiter.hpp"

namespace mirrorflow {

class LearningRate;
struct TableDescription;

struct Model {
  int parameters = 2;                          ///< d, the number of coordinates of θ
  std::shared_ptr<const Potential> potential;  ///< with its scale applied
  std::shared_ptr<const InitialDensity> initial;
  /// These three are all set or all null.
  std::shared_ptr<const Unit> unit;
  std::shared_ptr<const Loss> loss;
  std::shared_ptr<const DataSource> data;
  std::shared_ptr<const Samples> test;  ///< rows that are only measured, if there are any
  bool signed_labels = false;           ///< whether every label is −1 or +1
  /// Formulas in θ whose means are columns of the history, each with its name.
  std::vector<std::pair<std::string, Formula>> observed;
  Energy energy;
  /// If set, there are no data and no energy terms.
  std::shared_ptr<const PrescribedFlow> flow;
  /// The user's exact density in (theta1, theta2, …, t), for convergence studies.
  std::optional<Formula> exact;
};

enum class Coordinates { primal, mirror };
enum class Boundary { closed, periodic };

struct MeshSettings {
  Coordinates coordinates = Coordinates::primal;
  std::vector<Boundary> boundary{Boundary::closed};  ///< for all axes, or for each
  std::optional<Region> box;                         ///< empty if the case leaves it out
  /// Along each direction. With more parameters than a mesh can have, there is one unused entry.
  std::vector<int> cells{256, 256};
  /// The widest cell over the narrowest, which lies at the origin or as near to it as the box goes.
  Point grading = Point::filled(dimension(), 1);
  /// Whether the set-up may choose the grading, as it may if the case gives neither it nor a box.
  bool automatic_grading = false;
  /// The edges that a mesh file lists, if any. They are resampled if `cells` differs.
  GridLines edges{};

  int dimension() const { return static_cast<int>(cells.size()); }
  /// As in "64 x 32".
  std::string cells_text() const;

  bool periodic(std::size_t d) const {
    return boundary[std::min(d, boundary.size() - 1)] == Boundary::periodic;
  }
  double cell_count() const;
  bool any_periodic() const;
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

struct FieldSettings {
  FieldMethod method = FieldMethod::automatic;
  std::optional<double> tolerance;
  std::optional<int> quadrature;  ///< points along each input
};

enum class TimeMethod { march, picard, steady };

struct TimeSettings {
  double end = 0;
  TimeMethod method = TimeMethod::march;
  std::optional<double> max_step;
  std::optional<double> steady_tolerance;  ///< stop once ‖∂ρ/∂t‖₁ is below it
  double picard_tolerance = 1e-9;
  int picard_sweeps = 100;
  /// The error allowed to the time stepping. Without one, the method chooses.
  std::optional<double> tolerance{};
  std::optional<double> stop_risk{};  ///< end at the moment when the risk falls to it
  /// Null for the rate 1. A method never sees another: see `in_flow_time`.
  std::shared_ptr<const LearningRate> learning_rate{};
};

struct OutputSettings {
  /// Increasing, from 0 to the end time, both included.
  std::vector<double> times;
  /// The spacing from which `times` was made, if the case gave one.
  std::optional<double> interval;
  std::vector<std::string> fields{"density", "mirror_density", "riemannian_density", "velocity",
                                  "first_variation"};
  bool frames = true;
  bool errors = true;
};

/// Zero turns a trigger off.
struct CheckpointSettings {
  long steps = 0;
  double wall_seconds = 600;
};

/// TOML values by dotted key, such as "potential.p" → "1.5".
using Settings = std::map<std::string, std::string>;

struct Case {
  std::filesystem::path path;
  Model model;
  MeshSettings mesh;
  SchemeSettings scheme;
  FieldSettings field;
  TimeSettings time;
  OutputSettings output;
  CheckpointSettings checkpoint;

  /// The keys from which `model` was built, defaults included, and the keys that name files.
  Settings model_settings;
  /// The data and mesh files that were read, as absolute paths, by the key that names each.
  std::map<std::string, std::filesystem::path> files;
  Settings file_hashes;  ///< of those files, as they were when they were read
  /// How the data were made from a table, if they were.
  std::shared_ptr<const TableDescription> table;
  /// What the user should know about how the input was read, such as a mapping of labels.
  std::vector<std::string> notes;
  Diagnostics warnings;  ///< about the input, which will not give what was meant
};

}  // namespace mirrorflow
