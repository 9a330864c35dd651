#include "points/random.hpp"

#include <algorithm>
#include <array>

#include "model/vector_math.hpp"
#include "points/random_passes.hpp"

namespace mirrorflow {

Random::Four Random::operator()(Stream stream, std::uint64_t first, std::uint64_t second,
                                std::uint64_t third) const {
  const passes::Words bits =
      passes::philox({static_cast<std::uint64_t>(stream), first, second, third}, {seed_, size_});
  Four uniforms{};
  for (std::size_t k = 0; k < uniforms.size(); ++k) uniforms[k] = passes::to_uniform(bits[k]);
  return uniforms;
}

void Random::fill(Stream stream, std::uint64_t first, std::uint64_t second,
                  std::span<double> uniforms) const {
  for (std::size_t k = 0; k < uniforms.size(); k += 4) {
    const Four four = (*this)(stream, first, second, k / 4);
    std::copy_n(four.begin(), std::min<std::size_t>(4, uniforms.size() - k), &uniforms[k]);
  }
}

void Random::fill_normal(std::uint64_t step, std::uint64_t first, Points& normals) const {
  const std::size_t count = normals.size();
  const int size = normals.dimension();
  const Device device = normals.device();
  DeviceArray spare = DeviceArray::blank(size % 2 * count, device);
  for_all<passes::draw_uniforms>(
      {device, count, (size + 3) / 4},
      passes::Words{static_cast<std::uint64_t>(Stream::noise), step, first, 0},
      std::array{seed_, size_}, size, normals, spare);
  for (int d = 0; d < size; d += 2) {
    double* own = normals.axis(d);
    double* other = d + 1 < size ? normals.axis(d + 1) : spare.data();
    if (device == Device::cuda) {
      for_all_on_card<passes::box_muller>(points_of(normals), own, other);
    } else {
      normal_many(count, own, other, own, other);
    }
  }
}

}  // namespace mirrorflow
