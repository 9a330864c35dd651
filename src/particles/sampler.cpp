#include "particles/sampler.hpp"

#include "mirrorflow/error.hpp"

namespace mirrorflow {

Sampler::Sampler(const Case& problem) : problem_(problem) {
  if (problem.model.initial->normalised()) return;
  if (problem.model.parameters > StartTable::most_parameters) {
    proposal_.emplace(problem);
    return;
  }
  table_.emplace(problem);
  chooser_.emplace(table_->masses());
}

void Sampler::draw(const std::function<void(int, Vector)>& fill, Vector theta) const {
  std::vector<double> uniforms(uniforms_for_start(theta.size()));
  for (int attempt = 0; attempt < 10'000; ++attempt) {
    fill(attempt, uniforms);
    if (proposal_) {
      if (proposal_->accepts(problem_, uniforms, theta)) return;
      continue;
    }
    if (table_) {
      table_->within((*chooser_)(uniforms.back()), uniforms, theta);
    } else {
      problem_.model.initial->draw(uniforms, theta);
    }
    if (may_start_at(problem_, theta)) return;
  }
  throw InputError(
      "almost none of the initial density lies between mesh.lower and mesh.upper: move them over "
      "it");
}

}  // namespace mirrorflow
