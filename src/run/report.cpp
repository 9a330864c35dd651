#include "run/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/dense.hpp"
#include "formats/history.hpp"
#include "upwind/footprint.hpp"

namespace mirrorflow {

std::string mesh_text(const Case& problem, const Partition& partition) {
  const Region& box = problem.mesh.box.value();
  const Index grid = partition.grid();
  const Index largest = partition.block(grid[0] * grid[1] - 1).count;
  return fmt::format(
      "mesh      {} x {} cells on [{:g}, {:g}] x [{:g}, {:g}] in {}, order {}\n"
      "ranks     {} as {} x {}, with up to {} x {} cells each",
      partition.cells()[0], partition.cells()[1], box.lower[0], box.upper[0], box.lower[1],
      box.upper[1], problem.mesh.coordinates == Coordinates::mirror ? "omega" : "theta",
      problem.scheme.order, grid[0] * grid[1], grid[0], grid[1], largest[0], largest[1]);
}

std::string field_text(const FieldReport& report) {
  std::string text = "velocity  " + report.method;
  if (report.method == "interpolated") {
    text += fmt::format(" from {} x {} nodes, error {:.1e} (tolerance {:g})", report.nodes[0],
                        report.nodes[1], report.error, report.tolerance);
  }
  if (report.method == "direct") text += " sum, with no interpolation error";
  if (!report.reason.empty()) text += ": " + report.reason;
  if (!report.interaction.empty()) {
    text += report.interaction == "fft" ? "; interaction by FFT" : "; interaction interpolated";
  }
  if (report.examples == 0) return text;
  text += fmt::format("\ndata      {} points", report.examples);
  if (report.modes > 0) text += fmt::format(" as {} modes", report.modes);
  if (report.quadrature_error > 0)
    text += fmt::format(", quadrature error {:.1e}", report.quadrature_error);
  return text;
}

bool Warnings::given(std::string_view kind) const {
  return std::any_of(given_.begin(), given_.end(), [&](const auto& warning) {
    return kind == (warning.first.empty() ? warning.second : warning.first);
  });
}

void Warnings::add(const std::string& text, const std::string& kind) {
  if (given(kind.empty() ? text : kind)) return;
  given_.emplace_back(kind, text);
  console_.warning(text);
}

std::vector<std::string> Warnings::all() const {
  std::vector<std::string> texts;
  texts.reserve(given_.size());
  for (const auto& warning : given_) texts.push_back(warning.second);
  return texts;
}

void Warnings::watch(const Solver& solver) {
  const Record& record = solver.record();
  if (record.boundary_mass > 1e-3 && !given("wall")) {
    add(fmt::format("at t = {:.6g}, {:.2g} % of the mass lies against the closed walls, which hold "
                    "back what "
                    "would leave the box. Widen mesh.lower and mesh.upper, or leave them out to "
                    "have them chosen",
                    record.time, 100 * record.boundary_mass),
        "wall");
  }
  // An implicit solve leaves noise of the size of its tolerance; exp(−entropy) is a typical
  // density.
  const Diffusion* diffusion = solver.diffusion();
  if (!given("negative") &&
      record.min_density < (diffusion != nullptr ? -1e-9 * std::exp(-record.entropy) : 0)) {
    const char* cause = "the linear solver's tolerance is too loose";
    if (diffusion != nullptr && !diffusion->monotone()) {
      cause =
          "the off-diagonal diffusion is too strong for these cells to rule that out. Refine the "
          "mesh";
    }
    if (solver.problem().scheme.order == 2 && solver.problem().scheme.limiter == Limiter::none) {
      cause = "scheme.limiter = \"none\" does not prevent that";
    }
    add(fmt::format(
            "the density is negative ({:.3g}) at t = {:.6g}: {}. The column min_density follows it",
            record.min_density, record.time, cause),
        "negative");
  }
  // A few such steps, as after a sharp start, do not lower the order of the whole run.
  if (!given("first-order") && diffusion != nullptr &&
      diffusion->first_order_steps() > std::max(10L, record.step / 10)) {
    add(fmt::format(
            "by t = {:.6g}, {} diffusion steps were retaken at first order to keep the density "
            "non-negative. Lower scheme.cfl if this matters",
            record.time, diffusion->first_order_steps()),
        "first-order");
  }
}

Json record_details(const Record& record) {
  Json details;
  for (const auto& [name, value] : columns_of(record)) details[std::string(name)] = value;
  details["step"] = record.step;
  details["linear_iterations"] = record.linear_iterations;
  return details;
}

Json solver_details(Solver& solver, double setup_seconds, const Traffic& traffic) {
  const Mesh& mesh = solver.mesh();
  const Communicator& ranks = mesh.ranks();
  const auto most = [&](auto count) { return std::llround(ranks.max(static_cast<double>(count))); };
  const FieldReport& field = solver.field().report();

  auto seconds = solver.phases().seconds();
  ranks.max(seconds);
  Json phases{{"setup", setup_seconds}};
  for (std::size_t k = 0; k < seconds.size(); ++k) phases[phase_names[k]] = seconds[k];

  return {{"retaken_steps", solver.clock().retaken},
          {"corrected_steps", solver.clock().corrected},
          {"steady", solver.steady()},
          {"cells", mesh.partition().cells()},
          {"rank_grid", mesh.partition().grid()},
          {"instruction_set", instruction_set()},
          {"phase_seconds", phases},
          {"peak_memory_bytes", most(peak_bytes())},
          {"field",
           {{"method", field.method},
            {"reason", field.reason},
            {"interaction", field.interaction},
            {"tolerance", field.tolerance},
            {"error", field.error},
            {"quadrature_error", field.quadrature_error},
            {"examples", field.examples},
            {"modes", field.modes},
            {"nodes", field.nodes}}},
          {"busiest_rank",
           {{"cells", most(mesh.block().size())},
            {"node_multiply_adds", most(solver.field().node_work())},
            {"messages", most(traffic.messages)},
            {"message_bytes", most(traffic.message_bytes)},
            {"reductions", most(traffic.reductions)},
            {"reduced_bytes", most(traffic.reduced_bytes)}}}};
}

}  // namespace mirrorflow
