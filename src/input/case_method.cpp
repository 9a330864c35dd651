// The choice between the mesh and the characteristics, and the keys of the second.

#include <algorithm>
#include <bit>

#include "core/limits.hpp"
#include "input/case_sections.hpp"
#include "model/stored_start.hpp"

namespace mirrorflow {
namespace {

constexpr long usual_scramblings = 8;

long usual_points(const Model& model) {
  if (model.energy.interaction) return 4096;  // its cost goes as the square of their number
  return static_cast<long>(std::bit_floor(std::min(16384U, (1U << 22) / model.parameters)));
}

void require_characteristics(const Section& document, const Case& problem) {
  const MeshSettings& mesh = problem.mesh;
  if (problem.steps.method != TimeMethod::march)
    document.section("time").fail("method", "must be `rule=\"march\"` for the characteristics");
  if (!problem.domain().any_periodic()) return;
  const Potential& potential = *problem.model().potential;
  if (!mesh.box)
    document.section("mesh").fail("boundary",
                                  "needs mesh.lower and mesh.upper, which set the period");
  if (mesh.coordinates == Coordinates::primal && !potential.separable() && !potential.quadratic()) {
    document.section("mesh").fail("boundary",
                                  "cannot join the sides of a box in theta, which differ in shape "
                                  "under this potential.\nUse mesh.coordinates = \"mirror\"");
  }
}

/// The defaults of a mesh on a line or in space, which depend on the method.
void suit_mesh_to_dimension(const Section& document, CaseDraft& problem) {
  const int dimension = problem.model().parameters;
  if (dimension != 1 && dimension != 3) return;
  const Section section = document.section("mesh");
  MeshSettings& mesh = problem.mesh;
  if (!section.has("cells") && !section.has("file"))
    mesh.cells.assign(dimension, usual_cells(dimension));
  if (dimension == 1) return;

  // A box that is given is in θ unless the case says otherwise.
  if (!problem.model().potential->separable() && !section.has("coordinates") && !mesh.box)
    mesh.coordinates = Coordinates::mirror;
  if (document.section("output").has("fields")) return;
  problem.output.fields = {"density", "velocity"};
  if (mesh.coordinates == Coordinates::mirror) problem.output.fields.emplace_back("mirror_density");
}

}  // namespace

void read_method(const Section& document, CaseDraft& problem) {
  const Section section = document.section("scheme");
  const Model& model = problem.model();
  SchemeSettings& scheme = problem.scheme;
  const WeightedSets* stored = model.initial->stored_points();
  Names methods = words::scheme_method;
  methods.emplace_back("auto");
  const std::size_t chosen = section.choice("method", methods, methods.size() - 1);
  const bool meshed = model.parameters <= most_mesh_dimensions && stored == nullptr;
  scheme.method = chosen + 1 < methods.size() ? static_cast<SchemeMethod>(chosen)
                  : meshed                    ? SchemeMethod::upwind
                                              : SchemeMethod::characteristics;
  // The points of an earlier run go on as they are, or its first ones do.
  const long kept = stored != nullptr && stored->of_limit ? static_cast<long>(stored->size()) : 0;
  scheme.points =
      section.integer("points", 1, static_cast<long>(limits::particle_numbers) / model.parameters,
                      kept > 0 ? kept : usual_points(model));
  section.require(kept == 0 || scheme.points <= kept, "points",
                  {"at most the `highest={}` of initial.folder", kept});
  scheme.scramblings =
      static_cast<int>(section.integer("scramblings", 1, limits::scramblings, usual_scramblings));
  scheme.seed = section.integer("seed", 0, limits::seed, 0);
  if (!scheme.on_points()) return suit_mesh_to_dimension(document, problem);
  require_characteristics(document, problem);
}

}  // namespace mirrorflow
