// Which terms move the density.
#pragma once

#include "model/problem.hpp"

namespace mirrorflow {

/// Whether there is a free energy, from data or from [energy].
inline bool has_free_energy(const Model& model) {
  const Energy& energy = model.energy;
  return model.data || energy.has_external() || energy.interaction || energy.temperature > 0;
}

/// Whether a prescribed velocity is the whole motion.
inline bool is_pure_transport(const Model& model) { return model.flow && !has_free_energy(model); }

/// Whether a prescribed velocity acts beside a free energy, which then need not fall.
inline bool is_driven(const Model& model) { return model.flow && has_free_energy(model); }

}  // namespace mirrorflow
