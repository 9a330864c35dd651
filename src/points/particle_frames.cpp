#include "points/particle_frames.hpp"

#include "output/vtk_files.hpp"

namespace mirrorflow {
namespace {

/// Coordinates that the points lack are zero.
VtkArray array_of(const std::string& name, const Points& points, int components) {
  std::vector<double> values(points.size() * components);
  for (int d = 0; d < std::min(components, points.dimension()); ++d) {
    for (std::size_t k = 0; k < points.size(); ++k) values[k * components + d] = points.axis(d)[k];
  }
  return {name, std::move(values), components};
}

}  // namespace

void write_point_frame(OutputFolder& folder, const std::string& stem, const Points& thetas,
                       const Points& omegas, const PointValues& values) {
  write_in_pieces(folder, stem + ".pvtp", {}, [&] {
    const int size = thetas.dimension();
    VtkPiece cloud;
    cloud.geometry.push_back(array_of("theta", thetas, 3));
    cloud.point_data.push_back(array_of("omega", omegas, std::max(size, 3)));
    if (size > 3) cloud.point_data.push_back(array_of("theta", thetas, size));
    for (const auto& [name, numbers] : values)
      cloud.point_data.push_back({name, std::vector(numbers.begin(), numbers.end())});
    return cloud;
  });
}

}  // namespace mirrorflow
