#include "mesh_field/convolution.hpp"

#include <fftw3-mpi.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "mesh_field/cell_average.hpp"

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
  const auto width = [&](int d) {
    const Axis& axis = chart.axis(d);
    return (chart.theta_along(d, axis.upper()) - chart.theta_along(d, axis.lower())) / axis.cells();
  };
  return {width(0), width(1)};
}

}  // namespace

/// The two-dimensional transform, one direction at a time so that the padding's rows are never
/// stored or sent. Each rank has a slab of rows, and after FFTW's transpose a slab of modes.
struct Convolution::Transform {
  using Complex = std::complex<double>;
  struct Destroy {
    void operator()(fftw_plan plan) const { fftw_destroy_plan(plan); }
  };
  using Plan = std::unique_ptr<fftw_plan_s, Destroy>;

  explicit Transform(const Mesh& mesh) : periodic(mesh.chart().axis(1).periodic()) {
    const Communicator& ranks = mesh.ranks();
    for (int d = 0; d < mesh_dimensions; ++d) {
      const int cells = mesh.partition().cells()[d];
      lengths[d] = mesh.chart().axis(d).periodic() ? cells : fast_length(2 * (cells + reach));
    }
    // Between walls, half of the rows hold the mesh and its ghosts, or else the even kernel.
    all_rows = periodic ? lengths[1] : lengths[1] / 2 + reach;
    const int all_modes = lengths[0] / 2 + 1;
    const std::array<std::ptrdiff_t, 2> shape{all_rows, all_modes};
    fftw_mpi_init();
    const std::ptrdiff_t size = fftw_mpi_local_size_many_transposed(
        2, shape.data(), 2, FFTW_MPI_DEFAULT_BLOCK, FFTW_MPI_DEFAULT_BLOCK, ranks.handle(), &rows,
        &first_row, &modes, &first_mode);
    ranks.agree([&] {
      slab = Buffer(rows * lengths[0] + 1);
      by_row = Buffer(size + 1);
      by_mode = Buffer(size + 1);
      for (Buffer& line : lines) line = Buffer(2 * lengths[1]);
    });

    // Plans that are timed would differ from run to run, and a restart would not repeat its bits.
    const auto complex = [](Buffer& buffer) {
      return reinterpret_cast<fftw_complex*>(buffer.data());
    };
    const auto transpose = [&](int m, int n, Buffer& from, Buffer& to) {
      return Plan(fftw_mpi_plan_many_transpose(m, n, 2, FFTW_MPI_DEFAULT_BLOCK,
                                               FFTW_MPI_DEFAULT_BLOCK, from.data(), to.data(),
                                               ranks.handle(), FFTW_ESTIMATE));
    };
    const int count = static_cast<int>(rows);
    there = {
        Plan(fftw_plan_many_dft_r2c(1, lengths.data(), count, slab.data(), nullptr, 1, lengths[0],
                                    complex(by_row), nullptr, 1, all_modes, FFTW_ESTIMATE)),
        transpose(all_rows, all_modes, by_row, by_mode)};
    back = {transpose(all_modes, all_rows, by_mode, by_row),
            Plan(fftw_plan_many_dft_c2r(1, lengths.data(), count, complex(by_row), nullptr, 1,
                                        all_modes, slab.data(), nullptr, 1, lengths[0],
                                        FFTW_ESTIMATE))};
    along = {Plan(fftw_plan_dft_1d(lengths[1], complex(lines[0]), complex(lines[1]), FFTW_FORWARD,
                                   FFTW_ESTIMATE)),
             Plan(fftw_plan_dft_1d(lengths[1], complex(lines[1]), complex(lines[0]), FFTW_BACKWARD,
                                   FFTW_ESTIMATE))};
    connect(mesh);
  }

  void connect(const Mesh& mesh) {
    const Communicator& ranks = mesh.ranks();
    const Index cells = mesh.partition().cells();
    const ArrayLayout layout{mesh.block().count};
    const int shift = periodic ? 0 : reach;  // makes room for the ghost rows below the mesh
    std::vector<Exchange::Copy> copies;
    for_each({{0, 0}, {cells[0], static_cast<int>(rows)}}, [&](int i, int k) {
      const int j = static_cast<int>(first_row) + k - shift;
      if (j >= 0 && j < cells[1])
        copies.push_back({mesh.address({i, j}), static_cast<std::size_t>(k) * lengths[0] + i});
    });
    to_slab = std::make_unique<Exchange>(ranks, layout.size(), copies);

    // FFTW gives each rank in turn the same number of rows, until they run out.
    const int rows_each = static_cast<int>(ranks.max(static_cast<double>(rows)));
    copies.clear();
    for_each({{-reach, -reach}, {layout.cells[0] + 2 * reach, layout.cells[1] + 2 * reach}},
             [&](int i, int j) {
               const int column = (mesh.block().first[0] + i + lengths[0]) % lengths[0];
               const int row = (mesh.block().first[1] + j + shift + lengths[1]) % lengths[1];
               copies.push_back({{row / rows_each,
                                  static_cast<std::size_t>(row % rows_each) * lengths[0] + column},
                                 layout.offset(i, j)});
             });
    from_slab = std::make_unique<Exchange>(ranks, slab.size(), copies);
  }

  static void execute(const std::array<Plan, 2>& plans) {
    for (const Plan& plan : plans) fftw_execute(plan.get());
  }
  Complex* line(int k) { return reinterpret_cast<Complex*>(lines[k].data()); }
  Complex* mode(std::ptrdiff_t a) {
    return reinterpret_cast<Complex*>(by_mode.data()) + a * all_rows;
  }

  bool periodic;  // along direction 2
  Index lengths{};
  int all_rows = 0;
  std::ptrdiff_t rows = 0;
  std::ptrdiff_t first_row = 0;
  std::ptrdiff_t modes = 0;
  std::ptrdiff_t first_mode = 0;
  Buffer slab;
  Buffer by_row;
  Buffer by_mode;
  std::array<Buffer, 2> lines;  // one mode along direction 2, and its spectrum
  std::array<Plan, 2> there;    // from the slab to the modes
  std::array<Plan, 2> back;
  std::array<Plan, 2> along;  // from the line to its spectrum, and back
  std::unique_ptr<Exchange> to_slab;
  std::unique_ptr<Exchange> from_slab;
  std::vector<double> multiplier;  // real, since the kernel is even
};

bool Convolution::suits(const Chart& chart) {
  if (!chart.rectangular_in_theta()) return false;
  const Point widths = theta_widths(chart);
  for (int d = 0; d < mesh_dimensions; ++d) {
    const Axis& axis = chart.axis(d);
    for (int k = 0; k < axis.cells(); ++k) {
      const double width =
          chart.theta_along(d, axis.edge(k + 1)) - chart.theta_along(d, axis.edge(k));
      if (std::abs(width / widths[d] - 1) > 1e-8) return false;
    }
  }
  return true;
}

Convolution::Convolution(const Mesh& mesh, const Energy& energy, int order)
    : mesh_(mesh),
      order_(order),
      widths_(theta_widths(mesh.chart())),
      transform_(std::make_unique<Transform>(mesh)),
      potential_(mesh.make_array()),
      velocity_{mesh.make_array(), mesh.make_array()} {
  Transform& fft = *transform_;
  const Index lengths = fft.lengths;
  mesh.ranks().agree([&] {
    for (int j = 0; j < fft.rows; ++j) {
      const int row = static_cast<int>(fft.first_row) + j;
      double* values = fft.slab.data() + static_cast<std::ptrdiff_t>(j) * lengths[0];
      for (int i = 0; i <= lengths[0] / 2; ++i) {
        const int up = std::min(row, lengths[1] - row);
        values[i] = cell_average(energy, {i, up}, widths_);
        if (i == 0) continue;
        const double opposite =
            energy.directional ? cell_average(energy, {-i, up}, widths_) : values[i];
        values[lengths[0] - i] = 2 * i == lengths[0] ? (values[i] + opposite) / 2 : opposite;
      }
    }
  });
  Transform::execute(fft.there);

  for (int a = 0; a < fft.modes; ++a) {
    // Since W(−z) = W(z), the rows below zero have the conjugate modes of those above.
    for (int b = 0; b < lengths[1]; ++b)
      fft.line(0)[b] =
          2 * b <= lengths[1] ? fft.mode(a)[b] : std::conj(fft.mode(a)[lengths[1] - b]);
    fftw_execute(fft.along[0].get());
    for (int b = 0; b < lengths[1]; ++b) {
      const auto bend = [&](double mode, int d) {
        return 4 * std::pow(std::sin(std::numbers::pi * mode / lengths[d]), 2);
      };
      // Averaging both W and ρ over cells adds δ²/12 to the result; order 4 takes that back.
      const double sharpen =
          order == 4 ? 1 + (bend(static_cast<double>(fft.first_mode + a), 0) + bend(b, 1)) / 12 : 1;
      fft.multiplier.push_back(fft.line(1)[b].real() * sharpen / lengths[0] / lengths[1]);
    }
  }
}

Convolution::~Convolution() = default;

void Convolution::update(const CellArray& masses) {
  Transform& fft = *transform_;
  const int length = fft.lengths[1];
  std::fill_n(fft.slab.data(), fft.slab.size(), 0.0);
  (*fft.to_slab)(masses.storage(), fft.slab.data());
  Transform::execute(fft.there);
  for (std::ptrdiff_t a = 0; a < fft.modes; ++a) {
    std::fill(std::copy_n(fft.mode(a), fft.all_rows, fft.line(0)), fft.line(0) + length, 0.0);
    fftw_execute(fft.along[0].get());
    for (int b = 0; b < length; ++b) fft.line(1)[b] *= fft.multiplier[a * length + b];
    fftw_execute(fft.along[1].get());
    std::copy_n(fft.line(0), fft.all_rows, fft.mode(a));
  }
  Transform::execute(fft.back);
  (*fft.from_slab)(fft.slab.data(), potential_.storage());
  differentiate();
}

void Convolution::differentiate() {
  // The weights of the nearer and the farther pair of cells, for a slope and for a mean.
  const Point slope = order_ == 4 ? Point{27.0 / 24, -1.0 / 24} : Point{1, 0};
  const Point mean = order_ == 4 ? Point{9.0 / 16, -1.0 / 16} : Point{0.5, 0};
  const Index cells = mesh_.block().count;
  for (int d = 0; d < mesh_dimensions; ++d) {
    const ConstRows phi = potential_.rows();
    const std::ptrdiff_t along = d == 0 ? 1 : phi.stride;
    const std::ptrdiff_t beside = d == 0 ? phi.stride : 1;
    const double factor = -1 / widths_[d];
    const auto difference = [=](const double* at) {
      return slope[0] * (at[0] - at[-along]) + slope[1] * (at[along] - at[-2 * along]);
    };
    CellArray& v = velocity_[d];
    for (int j = -1; j <= cells[1] + 1; ++j) {
      // Ghost vertices beyond a wall stand at the wall.
      const int row =
          std::clamp(j, mesh_.at_wall(1, 0) ? 0 : -1, cells[1] + (mesh_.at_wall(1, 1) ? 0 : 1));
      double* __restrict out = v.rows()[j];
      for (int i = -1; i <= cells[0] + 1; ++i) {
        const double* at = phi[row] + i;
        out[i] = factor * (mean[0] * (difference(at) + difference(at - beside)) +
                           mean[1] * (difference(at + beside) + difference(at - 2 * beside)));
      }
      if (mesh_.at_wall(0, 0)) out[-1] = out[0];
      if (mesh_.at_wall(0, 1)) out[cells[0] + 1] = out[cells[0]];
    }
  }
}

}  // namespace mirrorflow
