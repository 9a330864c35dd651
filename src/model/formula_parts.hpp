// The parts of a model that a section gives by its key `formula`. Each throws InputError.
#pragma once

#include "model/catalogue.hpp"

namespace mirrorflow {

class Piecewise;

Shared<Potential> formula_potential(const Section& section, const std::size_t& parameters);

Shared<Unit> formula_unit(const Section& section, const UnitShape& asked);

Shared<Loss> formula_loss(const Section& section);

struct FormulaActivation {
  Shared<Piecewise> function;
  bool smooth;
};
FormulaActivation formula_activation(const Section& section);

}  // namespace mirrorflow
