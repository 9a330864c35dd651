#include "finite_volume/velocity/convolution.hpp"

#include <fftw3-mpi.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "finite_volume/velocity/cell_average.hpp"

namespace mirrorflow {
namespace {

/// The ghost cells of W ∗ ρ from which a ghost vertex's velocity is taken.
constexpr int reach = 3;

/// The next multiple of 4 with no prime factor above 5.
int fast_length(int least) {
  for (int length = (least + 3) / 4 * 4;; length += 4) {
    int rest = length;
    for (const int prime : {2, 3, 5}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return length;
  }
}

Point theta_widths(const Chart& chart) {
  Point widths = Point::filled(chart.dimension());
  for (int d = 0; d < chart.dimension(); ++d) {
    const Axis& axis = chart.axis(d);
    widths[d] =
        (chart.theta_along(d, axis.upper()) - chart.theta_along(d, axis.lower())) / axis.cells();
  }
  return widths;
}

}  // namespace

/// The transform, with the last direction apart so that its padding is never stored or sent. Each
/// rank has some slabs across that direction, and after FFTW's transpose some of a slab's modes. A
/// line is a single slab.
struct Convolution::Transform : SlabShape {
  using Complex = std::complex<double>;
  struct Destroy {
    void operator()(fftw_plan plan) const { fftw_destroy_plan(plan); }
  };
  using Plan = std::unique_ptr<fftw_plan_s, Destroy>;

  explicit Transform(const Mesh& mesh)
      : SlabShape{.last = std::max(mesh.dimension() - 1, 1)},
        periodic(mesh.dimension() == 1 || mesh.chart().axis(last).periodic()) {
    const Communicator& ranks = mesh.ranks();
    for (int d = 0; d < mesh.dimension(); ++d) {
      const int cells = mesh.partition().cells()[d];
      lengths[d] = mesh.chart().axis(d).periodic() ? cells : fast_length(2 * (cells + reach));
    }
    // Between walls, half of the slabs hold the mesh and its ghosts, or else the even kernel.
    all_slabs = periodic ? lengths[last] : lengths[last] / 2 + reach;
    const int slab_size = static_cast<int>(Block{{}, lengths}.with(last, 0, 1).size());
    all_modes = slab_size / lengths[0] * (lengths[0] / 2 + 1);
    std::ptrdiff_t slabs = 0;
    std::ptrdiff_t first_slab = 0;
    const std::array<std::ptrdiff_t, 2> shape{all_slabs, all_modes};
    fftw_mpi_init();
    const std::ptrdiff_t size = fftw_mpi_local_size_many_transposed(
        2, shape.data(), 2, FFTW_MPI_DEFAULT_BLOCK, FFTW_MPI_DEFAULT_BLOCK, ranks.handle(), &slabs,
        &first_slab, &modes, &first_mode);
    const int count = static_cast<int>(slabs);
    mine = Block{{}, lengths}.with(last, static_cast<int>(first_slab), count);
    ranks.agree([&] {
      values = DeviceArray(mine.size() + 1, mesh.device());
      by_slab = DeviceArray(size + 1);
      by_mode = DeviceArray(size + 1);
      for (DeviceArray& line : lines) line = DeviceArray(2 * lengths[last]);
    });

    // Plans that are timed would differ from run to run, and a restart would not repeat its bits.
    const auto complex = [](DeviceArray& buffer) {
      return reinterpret_cast<fftw_complex*>(buffer.data());
    };
    const auto transpose = [&](int m, int n, DeviceArray& from, DeviceArray& to) {
      return Plan(fftw_mpi_plan_many_transpose(m, n, 2, FFTW_MPI_DEFAULT_BLOCK,
                                               FFTW_MPI_DEFAULT_BLOCK, from.data(), to.data(),
                                               ranks.handle(), FFTW_ESTIMATE));
    };
    const std::array slowest_first{lengths[last - 1], lengths[0]};
    there = {Plan(fftw_plan_many_dft_r2c(last, slowest_first.data(), count, values.data(), nullptr,
                                         1, slab_size, complex(by_slab), nullptr, 1, all_modes,
                                         FFTW_ESTIMATE)),
             transpose(all_slabs, all_modes, by_slab, by_mode)};
    back = {transpose(all_modes, all_slabs, by_mode, by_slab),
            Plan(fftw_plan_many_dft_c2r(last, slowest_first.data(), count, complex(by_slab),
                                        nullptr, 1, all_modes, values.data(), nullptr, 1, slab_size,
                                        FFTW_ESTIMATE))};
    along_last = {Plan(fftw_plan_dft_1d(lengths[last], complex(lines[0]), complex(lines[1]),
                                        FFTW_FORWARD, FFTW_ESTIMATE)),
                  Plan(fftw_plan_dft_1d(lengths[last], complex(lines[1]), complex(lines[0]),
                                        FFTW_BACKWARD, FFTW_ESTIMATE))};
    connect(mesh);
  }

  void connect(const Mesh& mesh) {
    const Communicator& ranks = mesh.ranks();
    const Block whole{{}, mesh.partition().cells()};
    const ArrayLayout layout{mesh.block().count};
    const Index shift = along(last, periodic ? 0 : reach);  // room for the ghosts below the mesh
    std::vector<Exchange::Copy> copies;
    for_each(whole.with(last, mine.first[last], mine.count[last]), [&](const Index& place) {
      if (whole.contains(place - shift))
        copies.push_back({mesh.address(place - shift), mine.place(place)});
    });
    to_slabs = std::make_unique<Exchange>(ranks, copies, mesh.device());

    // FFTW gives each rank in turn the same number of slabs, until they run out.
    const int each = static_cast<int>(ranks.max(mine.count[last]));
    copies.clear();
    for_each(mesh.cells().grown(mesh.dimension(), reach, reach), [&](const Index& cell) {
      Index place = mesh.block().first + cell + shift + lengths;
      for (int d = 0; d < most_mesh_dimensions; ++d) place[d] %= lengths[d];
      const int owner = place[last] / each;
      copies.push_back(
          {{owner, mine.with(last, owner * each, each).place(place)}, layout.offset(cell)});
    });
    from_slabs = std::make_unique<Exchange>(ranks, copies, mesh.device());
  }

  static void execute(const std::array<Plan, 2>& plans) {
    for (const Plan& plan : plans) fftw_execute(plan.get());
  }
  /// Multiplies the spectrum of the values.
  void filter() {
    const int length = lengths[last];
    execute(there);
    for (std::ptrdiff_t a = 0; a < modes; ++a) {
      std::fill(std::copy_n(mode(a), all_slabs, line(0)), line(0) + length, 0.0);
      fftw_execute(along_last[0].get());
      for (int b = 0; b < length; ++b) line(1)[b] *= multiplier[a * length + b];
      fftw_execute(along_last[1].get());
      std::copy_n(line(0), all_slabs, mode(a));
    }
    execute(back);
  }
  Complex* line(int k) { return reinterpret_cast<Complex*>(lines[k].data()); }
  Complex* mode(std::ptrdiff_t a) {
    return reinterpret_cast<Complex*>(by_mode.data()) + a * all_slabs;
  }

  bool periodic;  // along that direction
  DeviceArray values;
  DeviceArray by_slab;
  DeviceArray by_mode;
  std::array<DeviceArray, 2> lines;  // one mode along the last direction, and its spectrum
  std::array<Plan, 2> there;         // from the slabs to the modes
  std::array<Plan, 2> back;
  std::array<Plan, 2> along_last;  // from the line to its spectrum, and back
  std::unique_ptr<Exchange> to_slabs;
  std::unique_ptr<Exchange> from_slabs;
  std::vector<double> multiplier;  // real, since the kernel is even
  std::function<void()> on_card;
};

bool Convolution::suits(const Chart& chart) {
  if (!chart.rectangular_in_theta()) return false;
  const Point widths = theta_widths(chart);
  for (int d = 0; d < chart.dimension(); ++d) {
    const Axis& axis = chart.axis(d);
    for (int k = 0; k < axis.cells(); ++k) {
      const double width =
          chart.theta_along(d, axis.edge(k + 1)) - chart.theta_along(d, axis.edge(k));
      if (std::abs(width / widths[d] - 1) > 1e-8) return false;
    }
  }
  return true;
}

Convolution::Convolution(const Mesh& mesh, const Energy& energy, int order, bool at_points)
    : mesh_(mesh),
      order_(order),
      at_points_(at_points),
      widths_(theta_widths(mesh.chart())),
      transform_(std::make_unique<Transform>(mesh)),
      potential_(mesh.make_array()) {
  for (int d = 0; d < mesh.dimension(); ++d) velocity_.push_back(mesh.make_array());
  mesh.ranks().agree([&] { lay_out_kernel(energy); });
  transform_kernel();
  if (order == 4 && !at_points) felt_ = mesh.make_array();
  Transform& fft = *transform_;
  if (mesh.device() == Device::cuda)
    fft.on_card =
        cuda_part<CardFourier>().filter(mesh.ranks(), fft, fft.values.data(), fft.multiplier);
}

/// An offset of half the period is reached from both sides, and gets the mean of the two.
void Convolution::lay_out_kernel(const Energy& energy) {
  Transform& fft = *transform_;
  Block offsets = fft.mine;
  for (int d = 0; d < fft.last; ++d) offsets.count[d] = fft.lengths[d] / 2 + 1;
  for_each(offsets, [&](const Index& size) {
    double value = 0;
    for_each(Block::cube(fft.last, 2), [&](const Index& flipped) {
      Index offset = size;
      Index place = size;
      offset[fft.last] = std::min(size[fft.last], fft.lengths[fft.last] - size[fft.last]);
      double share = 1;
      for (int d = 0; d < fft.last; ++d) {
        if (flipped[d] == 1) offset[d] = -size[d];
        place[d] = (offset[d] + fft.lengths[d]) % fft.lengths[d];
        if (2 * size[d] % fft.lengths[d] == 0) share /= 2;
      }
      if (energy.directional || flipped == Index{}) value = cell_average(energy, offset, widths_);
      fft.values.data()[fft.mine.place(place)] += share * value;
    });
  });
}

void Convolution::transform_kernel() {
  Transform& fft = *transform_;
  const Index lengths = fft.lengths;
  const int length = lengths[fft.last];
  const auto bend = [&](std::ptrdiff_t mode, int d) {
    return 4 * std::pow(std::sin(std::numbers::pi * static_cast<double>(mode) / lengths[d]), 2);
  };
  // With point masses only W is averaged. This undoes it to sixth order along one direction.
  const auto unaverage = [](double x) { return 1 + x / 24 + 3 * x * x / 640; };
  Transform::execute(fft.there);
  for (int a = 0; a < fft.modes; ++a) {
    // Since W(−z) = W(z), the slabs below zero have the conjugate modes of those above.
    for (int b = 0; b < length; ++b)
      fft.line(0)[b] = 2 * b <= length ? fft.mode(a)[b] : std::conj(fft.mode(a)[length - b]);
    fftw_execute(fft.along_last[0].get());
    const std::ptrdiff_t mode = fft.first_mode + a;
    const int in_a_row = lengths[0] / 2 + 1;
    const std::array across{bend(mode % in_a_row, 0), bend(mode / in_a_row, 1)};
    for (int b = 0; b < length; ++b) {
      // Averaging both W and ρ over cells adds δ²/12 to the result; order 4 takes that back.
      double sharpen = order_ == 4 ? 1 + (across[0] + across[1] + bend(b, fft.last)) / 12 : 1;
      if (at_points_)
        sharpen = unaverage(across[0]) * unaverage(across[1]) * unaverage(bend(b, fft.last));
      fft.multiplier.push_back(fft.line(1)[b].real() * sharpen / lengths[0] / lengths[1] /
                               lengths[2]);
    }
  }
}

Convolution::~Convolution() = default;

void Convolution::update(const CellArray& masses) {
  Transform& fft = *transform_;
  const Block slabs{{}, fft.mine.count};
  mesh_.kernels().fill(slabs, {fft.values.data(), slabs.count[0], slabs.count[0] * slabs.count[1]},
                       0);
  (*fft.to_slabs)(masses.storage(), fft.values.data());
  fft.on_card ? fft.on_card() : fft.filter();
  (*fft.from_slabs)(fft.values.data(), potential_.storage());
  if (felt_.empty()) return;
  std::vector<ScaledView> terms{{1 + mesh_.dimension() / 12.0, potential_}};
  for (int k = 0; k < 2 * mesh_.dimension(); ++k)
    terms.push_back({-1.0 / 24, potential_.view().from(along(k / 2, 1 - 2 * (k % 2)))});
  mesh_.combine(felt_, terms);
}

void Convolution::find_velocity() {
  for (int d = 0; d < mesh_.dimension(); ++d) differentiate(d);
}

void Convolution::differentiate(int d) {
  // The weights of the nearer and the farther pair of cells, for a slope and for a mean.
  const Point slope = order_ == 4 ? Point{27.0 / 24, -1.0 / 24} : Point{1, 0};
  const Point mean = order_ == 4 ? Point{9.0 / 16, -1.0 / 16} : Point{0.5, 0};
  const int dimension = mesh_.dimension();
  const int side = order_ == 4 ? 2 : 1;
  std::vector<ScaledView> terms;
  for_each(Block::cube(dimension, 0).grown(dimension, side, side), [&](const Index& offset) {
    double factor = (offset[d] < 0 ? 1 : -1) / widths_[d];
    for (int a = 0; a < dimension; ++a)
      factor *= (a == d ? slope : mean)[std::max(offset[a], -1 - offset[a])];
    terms.push_back({factor, potential_.view().from(offset)});
  });
  const Block vertices = mesh_.cells().grown(dimension, 1, 2);
  const View<double> out = velocity_[d];
  mesh_.kernels().combine(vertices, out, terms);
  // Ghost vertices beyond a wall stand at the wall.
  for (int k = 0; k < 2 * dimension; ++k) {
    const int a = k / 2;
    if (!mesh_.at_wall(a, k % 2)) continue;
    mesh_.kernels().combine(vertices.with(a, k % 2 == 0 ? -1 : vertices.end(a) - 1, 1), out,
                            {{1, out.from(along(a, 1 - 2 * (k % 2)))}});
  }
}

}  // namespace mirrorflow
