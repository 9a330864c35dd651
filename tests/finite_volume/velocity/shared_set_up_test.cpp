#include "finite_volume/velocity/shared_set_up.hpp"

#include <gtest/gtest.h>

#include "support/solving.hpp"

namespace mirrorflow {
namespace {

TEST(SharedSetUp, ServesOtherStartsAndMeshesButNotOtherUnits) {
  SharedSetUp shared;
  const auto risk_with = [&](const std::string& setting) {
    const Case problem =
        example_case("triangles-p2", {"mesh.cells=24", "field.tolerance=1e-3", setting});
    Upwind solver(problem, Communicator::world(), &shared);
    return solver.field().plan().risk;
  };
  const std::shared_ptr<Coupling> first = risk_with("initial.std=1.5");
  EXPECT_EQ(risk_with("initial.std=1.6"), first);
  EXPECT_EQ(risk_with("mesh.cells=32"), first);

  const Points nodes = tensor_points({{0.0, 1.0}, {2.0, 3.0}});
  const auto table = shared.table(*first, nodes, UnitTable::slopes, 1 << 20, Device::cpu);
  EXPECT_EQ(shared.table(*first, nodes, UnitTable::slopes, 1 << 20, Device::cpu), table);
  const Points others = tensor_points({{0.0, 1.0}, {2.0, 4.0}});
  EXPECT_NE(shared.table(*first, others, UnitTable::slopes, 1 << 20, Device::cpu), table);

  EXPECT_NE(risk_with("unit.scale=1.01"), first);
}

}  // namespace
}  // namespace mirrorflow
