#include "particles/sampler.hpp"

#include "mirrorflow/error.hpp"

namespace mirrorflow {

Sampler::Sampler(const Case& problem) : problem_(problem) {
  if (problem.model.initial->draw({0.5, 0.5, 0.5, 0.5})) return;
  table_.emplace(problem);
  chooser_.emplace(table_->masses());
}

Point Sampler::draw(const std::function<Uniforms(int)>& uniforms) const {
  for (int attempt = 0; attempt < 10'000; ++attempt) {
    const Uniforms u = uniforms(attempt);
    const Point theta = table_ ? table_->within((*chooser_)(u[2]), {u[0], u[1]})
                               : problem_.model.initial->draw(u).value();
    if (may_start_at(problem_, theta)) return theta;
  }
  throw InputError(
      "almost none of the initial density lies between mesh.lower and mesh.upper: move them over "
      "it");
}

}  // namespace mirrorflow
