#include "study/preflight.hpp"

#include <algorithm>

#include "run/box.hpp"
#include "upwind/footprint.hpp"
#include "upwind/solver.hpp"

namespace mirrorflow {

void preflight(Case problem, const Communicator& ranks) {
  require_room(problem, ranks);
  Console silent(ranks, true);
  settle_box(problem, {ranks, silent});
  for (int& cells : problem.mesh.cells) cells = std::min(cells, 128);
  ranks.on_root([&] { const Solver solver(problem, Communicator::self()); });
}

}  // namespace mirrorflow
