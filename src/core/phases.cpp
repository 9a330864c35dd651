#include "core/phases.hpp"

#include "core/petsc.hpp"

namespace mirrorflow {

Phases::Phases() {
  for (std::size_t k = 0; k < events_.size(); ++k) {
    const std::string name = std::string("mf_") + phase_names[k];
    check(PetscLogEventRegister(name.c_str(), PETSC_OBJECT_CLASSID, &events_[k]));
  }
}

Phases::Scope::Scope(Phases& phases, Phase phase)
    : phases_(phases), index_(static_cast<int>(phase)) {
  (void)PetscLogEventBegin(phases_.events_[index_], nullptr, nullptr, nullptr, nullptr);
}

Phases::Scope::~Scope() {
  phases_.seconds_[index_] += watch_.seconds();
  (void)PetscLogEventEnd(phases_.events_[index_], nullptr, nullptr, nullptr, nullptr);
}

}  // namespace mirrorflow
