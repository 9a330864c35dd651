#pragma once

#include <memory>
#include <string>
#include <vector>

#include "finite_volume/velocity/nodes.hpp"
#include "input/case.hpp"
#include "velocity/coupling.hpp"

namespace mirrorflow {

/// How the velocity is computed, and how accurately. Errors are measured at the start, on test
/// ensembles, relative to the largest speed in the box.
struct FieldReport {
  std::string method;       ///< "interpolated", "direct" or "prescribed"
  std::string reason;       ///< why it is direct, if the case did not ask for that
  std::string interaction;  ///< "fft", "interpolated" or empty
  double tolerance = 0;
  double error = 0;               ///< against the direct sum on the same quadrature
  std::optional<int> quadrature;  ///< its order, unless the data are a table
  double quadrature_error = 0;
  std::size_t examples = 0;
  std::size_t modes = 0;   ///< the functions of x that stand for the examples; 0 if all are summed
  std::vector<int> nodes;  ///< along each direction
  Diagnostics warnings;
};

/// For a coupling's table of values. That of the slopes gets as much for each coordinate.
inline constexpr std::size_t most_table_bytes = 128 << 20;
/// The most terms of an interpolated interaction.
inline constexpr std::size_t highest_kernel_rank = 400;

class SharedSetUp;

struct FieldPlan {
  std::shared_ptr<Coupling> risk;         ///< null without data
  std::shared_ptr<Coupling> interaction;  ///< null if there is none, or if the FFT serves
  bool convolution = false;
  std::vector<Pieces> pieces;
  FieldReport report;
  SharedSetUp* shared = nullptr;  ///< that of the study, if the run is a member of one
};

/// Whether a formula in t may grow a narrow feature later, so that every vertex must be a node. The
/// built-in flows keep their shape.
bool has_shifting_velocity(const Model& model);

/// The gradient of the external potential, one coordinate after the other.
std::vector<double> external_slopes(const Energy& energy, const Points& thetas);

/// Chooses the quadrature, the modes and the nodes for the given start, the same on every rank,
/// and keeps to the tolerance and the quadrature's order if the case has them.
FieldPlan plan_field(const Case& problem, const Mesh& mesh, const CellArray& masses,
                     SharedSetUp* shared = nullptr);

}  // namespace mirrorflow
