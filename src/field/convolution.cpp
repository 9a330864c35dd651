#include "field/convolution.hpp"

#include <fftw3-mpi.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/gauss.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

/// The ghost cells of W ∗ ρ from which a ghost vertex's velocity is taken.
constexpr int reach = 3;

double mean_over(const Formula& kernel, const Point& lower, const Point& widths, const Rule& rule) {
  double sum = 0;
  for (std::size_t b = 0; b < rule.nodes.size(); ++b) {
    for (std::size_t a = 0; a < rule.nodes.size(); ++a) {
      const double x = lower[0] + rule.nodes[a] * widths[0];
      const double y = lower[1] + rule.nodes[b] * widths[1];
      sum += rule.weights[a] * rule.weights[b] * kernel({std::sqrt(x * x + y * y)});
    }
  }
  return sum;
}

/// Halves a quarter of the cell toward the origin again and again. For W ~ r⁻ᵃ the shells fall
/// geometrically, so the rest of the series is known.
double mean_around_origin(const Formula& kernel, Point widths) {
  static const Rule rule = gauss_legendre(16);
  double sum = 0;
  double shell = 0;
  double previous = 0;
  widths = {widths[0] / 2, widths[1] / 2};
  for (int level = 1; level <= 40; ++level) {
    widths = {widths[0] / 2, widths[1] / 2};
    previous = shell;
    shell = 0;
    for (const Point& lower : {Point{widths[0], 0}, Point{0, widths[1]}, widths}) {
      shell += std::ldexp(mean_over(kernel, lower, widths, rule), -2 * level);
    }
    sum += shell;
  }
  if (std::abs(shell) <= 1e-16 * std::abs(sum)) return sum;
  const double ratio = shell / previous;
  if (ratio >= 0.999) {
    throw InputError(
        fmt::format("energy.interaction = \"{}\" is not integrable at r = 0: it must grow more "
                    "slowly than 1/r^2",
                    kernel.text()));
  }
  return sum + shell * ratio / (1 - ratio);
}

/// The next length with no prime factor above 7.
int fast_length(int least) {
  for (int length = least;; ++length) {
    int rest = length;
    for (const int prime : {2, 3, 5, 7}) {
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

double cell_average(const Formula& kernel, const Index& offset, const Point& widths) {
  static const std::array rules{gauss_legendre(16), gauss_legendre(4), gauss_legendre(2)};
  const Point centre{std::abs(offset[0]) * widths[0], std::abs(offset[1]) * widths[1]};
  const double distance = std::hypot(centre[0], centre[1]);
  const double cells_away = distance / std::max(widths[0], widths[1]);
  const double mean =
      distance == 0
          ? mean_around_origin(kernel, widths)
          : mean_over(kernel, {centre[0] - widths[0] / 2, centre[1] - widths[1] / 2}, widths,
                      rules[cells_away < 4    ? 0
                            : cells_away < 48 ? 1
                                              : 2]);
  if (!std::isfinite(mean)) {
    throw InputError(fmt::format("energy.interaction = \"{}\" is not finite near r = {:.6g}",
                                 kernel.text(), distance));
  }
  return mean;
}

/// FFTW's slab of rows, the plans on it, and the copies between it and the mesh's blocks.
struct Convolution::Transform {
  struct Free {
    void operator()(double* memory) const { fftw_free(memory); }
    void operator()(fftw_plan plan) const { fftw_destroy_plan(plan); }
  };

  explicit Transform(const Mesh& mesh) {
    const Communicator& ranks = mesh.ranks();
    for (int d = 0; d < dimensions; ++d) {
      const int cells = mesh.partition().cells()[d];
      lengths[d] = mesh.chart().periodic() ? cells : fast_length(2 * (cells + reach + 1));
    }
    fftw_mpi_init();
    stride = 2 * (lengths[0] / 2 + 1);
    size = 2 * fftw_mpi_local_size_2d_transposed(lengths[1], stride / 2, ranks.handle(), &rows,
                                                 &first_row, &modes, &first_mode);
    ranks.agree([&] {
      slab.reset(fftw_alloc_real(size + 2));
      if (!slab) throw std::bad_alloc();
    });
    // Plans that are timed would differ from run to run, and a restart would not repeat its bits.
    auto* spectrum = reinterpret_cast<fftw_complex*>(slab.get());
    forward.reset(fftw_mpi_plan_dft_r2c_2d(lengths[1], lengths[0], slab.get(), spectrum,
                                           ranks.handle(),
                                           FFTW_ESTIMATE | FFTW_MPI_TRANSPOSED_OUT));
    backward.reset(fftw_mpi_plan_dft_c2r_2d(lengths[1], lengths[0], spectrum, slab.get(),
                                            ranks.handle(),
                                            FFTW_ESTIMATE | FFTW_MPI_TRANSPOSED_IN));
    connect(mesh);
  }

  void connect(const Mesh& mesh) {
    const Communicator& ranks = mesh.ranks();
    const Index cells = mesh.partition().cells();
    const PlaneLayout layout{mesh.block().count};
    std::vector<Exchange::Copy> copies;
    for (int j = static_cast<int>(first_row); j < std::min<long>(first_row + rows, cells[1]); ++j) {
      for (int i = 0; i < cells[0]; ++i) {
        copies.push_back(
            {mesh.address({i, j}), static_cast<std::size_t>((j - first_row) * stride + i)});
      }
    }
    to_slab = std::make_unique<Exchange>(ranks, layout.size(), copies);

    // FFTW gives each rank in turn the same number of rows, until they run out.
    const int rows_each = static_cast<int>(ranks.max(static_cast<double>(rows)));
    copies.clear();
    for_each({{-reach, -reach}, {layout.cells[0] + 2 * reach, layout.cells[1] + 2 * reach}},
             [&](int i, int j) {
               const int column = (mesh.block().first[0] + i + lengths[0]) % lengths[0];
               const int row = (mesh.block().first[1] + j + lengths[1]) % lengths[1];
               copies.push_back(
                   {{row / rows_each, static_cast<std::size_t>(row % rows_each * stride + column)},
                    layout.offset(i, j)});
             });
    from_slab = std::make_unique<Exchange>(ranks, size, copies);
  }

  Index lengths{};
  std::ptrdiff_t stride = 0;
  std::ptrdiff_t size = 0;
  std::ptrdiff_t rows = 0;
  std::ptrdiff_t first_row = 0;
  std::ptrdiff_t modes = 0;  // along direction 1: the spectrum is kept transposed
  std::ptrdiff_t first_mode = 0;
  std::unique_ptr<double[], Free> slab;
  std::unique_ptr<fftw_plan_s, Free> forward;
  std::unique_ptr<fftw_plan_s, Free> backward;
  std::unique_ptr<Exchange> to_slab;
  std::unique_ptr<Exchange> from_slab;
  std::vector<double> multiplier;  // real, since the kernel is even
};

bool Convolution::suits(const Chart& chart) {
  if (!chart.rectangular_in_theta()) return false;
  const Point widths = theta_widths(chart);
  for (int d = 0; d < dimensions; ++d) {
    const Axis& axis = chart.axis(d);
    for (int k = 0; k < axis.cells(); ++k) {
      const double width =
          chart.theta_along(d, axis.edge(k + 1)) - chart.theta_along(d, axis.edge(k));
      if (std::abs(width / widths[d] - 1) > 1e-8) return false;
    }
  }
  return true;
}

Convolution::Convolution(const Mesh& mesh, const Formula& kernel, int order)
    : mesh_(mesh),
      order_(order),
      widths_(theta_widths(mesh.chart())),
      transform_(std::make_unique<Transform>(mesh)),
      potential_(mesh.make_plane()),
      velocity_{mesh.make_plane(), mesh.make_plane()} {
  Transform& fft = *transform_;
  const Index lengths = fft.lengths;
  mesh.ranks().agree([&] {
    for (int j = 0; j < fft.rows; ++j) {
      const int row = static_cast<int>(fft.first_row) + j;
      double* values = &fft.slab[j * fft.stride];
      for (int i = 0; i <= lengths[0] / 2; ++i) {
        values[i] = values[(lengths[0] - i) % lengths[0]] =
            cell_average(kernel, {i, std::min(row, lengths[1] - row)}, widths_);
      }
    }
  });
  fftw_execute(fft.forward.get());

  for (int a = 0; a < fft.modes; ++a) {
    for (int b = 0; b < lengths[1]; ++b) {
      const auto bend = [&](double mode, int d) {
        return 4 * std::pow(std::sin(std::numbers::pi * mode / lengths[d]), 2);
      };
      // Averaging both W and ρ over cells adds δ²/12 to the result; order 4 takes that back.
      const double sharpen =
          order == 4 ? 1 + (bend(static_cast<double>(fft.first_mode + a), 0) + bend(b, 1)) / 12 : 1;
      fft.multiplier.push_back(fft.slab[2 * fft.multiplier.size()] * sharpen / lengths[0] /
                               lengths[1]);
    }
  }
}

Convolution::~Convolution() = default;

void Convolution::update(const Plane& masses) {
  Transform& fft = *transform_;
  std::fill_n(fft.slab.get(), fft.size, 0.0);
  (*fft.to_slab)(masses.storage(), fft.slab.get());
  fftw_execute(fft.forward.get());
  for (std::size_t k = 0; k < 2 * fft.multiplier.size(); ++k) fft.slab[k] *= fft.multiplier[k / 2];
  fftw_execute(fft.backward.get());
  (*fft.from_slab)(fft.slab.get(), potential_.storage());
  differentiate();
}

void Convolution::differentiate() {
  // The weights of the nearer and the farther pair of cells, for a slope and for a mean.
  const Point slope = order_ == 4 ? Point{27.0 / 24, -1.0 / 24} : Point{1, 0};
  const Point mean = order_ == 4 ? Point{9.0 / 16, -1.0 / 16} : Point{0.5, 0};
  const Index cells = mesh_.block().count;
  for (int d = 0; d < dimensions; ++d) {
    const ConstRows phi = potential_.rows();
    const std::ptrdiff_t along = d == 0 ? 1 : phi.stride;
    const std::ptrdiff_t aside = d == 0 ? phi.stride : 1;
    const double factor = -1 / widths_[d];
    const auto difference = [=](const double* at) {
      return slope[0] * (at[0] - at[-along]) + slope[1] * (at[along] - at[-2 * along]);
    };
    Plane& v = velocity_[d];
    for (int j = -1; j <= cells[1] + 1; ++j) {
      // Ghost vertices beyond a wall stand at the wall.
      const int row =
          std::clamp(j, mesh_.at_wall(1, 0) ? 0 : -1, cells[1] + (mesh_.at_wall(1, 1) ? 0 : 1));
      double* __restrict out = v.rows()[j];
      for (int i = -1; i <= cells[0] + 1; ++i) {
        const double* at = phi[row] + i;
        out[i] = factor * (mean[0] * (difference(at) + difference(at - aside)) +
                           mean[1] * (difference(at + aside) + difference(at - 2 * aside)));
      }
      if (mesh_.at_wall(0, 0)) out[-1] = out[0];
      if (mesh_.at_wall(0, 1)) out[cells[0] + 1] = out[cells[0]];
    }
  }
}

}  // namespace mirrorflow
