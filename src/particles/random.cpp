#include "particles/random.hpp"

#include <Random123/philox.h>

#include <Random123/uniform.hpp>

#include "model/vector_math.hpp"

namespace mirrorflow {

Uniforms Random::operator()(Stream stream, std::uint64_t first, std::uint64_t second) const {
  const r123::Philox4x64::ctr_type counter{{static_cast<std::uint64_t>(stream), first, second, 0}};
  const auto bits = r123::Philox4x64()(counter, {{seed_, size_}});
  Uniforms uniforms{};
  for (std::size_t k = 0; k < uniforms.size(); ++k) uniforms[k] = r123::u01fixedpt<double>(bits[k]);
  return uniforms;
}

void Random::fill_normal(std::uint64_t step, std::uint64_t first, Points& normals) const {
  for (std::size_t k = 0; k < normals.size(); ++k) {
    const Uniforms uniforms = (*this)(Stream::noise, step, first + k);
    normals.set(k, {uniforms[0], uniforms[1]});
  }
  normal_many(normals.size(), normals.axis(0), normals.axis(1), normals.axis(0), normals.axis(1));
}

}  // namespace mirrorflow
