// The card's back end for ridges. Their sums are fused with few weights and one output, and are
// otherwise cuBLAS's products. No sum uses atomics, so the bits repeat.
#include <cublas_v2.h>

#include <string>

#include "backend/backend.hpp"
#include "backend/cuda/bump_sums.cuh"
#include "backend/cuda/fused_sums.cuh"
#include "backend/cuda/room.cuh"
#include "core/cuda/passes.cuh"
#include "mirrorflow/error.hpp"

namespace mirrorflow::cuda {
namespace {

using passes::At;
using Term = passes::Terms<1>;

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw std::bad_alloc();
  if (status != CUBLAS_STATUS_SUCCESS)
    throw RunError(std::string("the card failed: ") + cublasGetStatusString(status));
}

cublasHandle_t blas() {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) check_blas(cublasCreate(&handle));
  return handle;
}

/// For a `table` with a column of the points for each of `inner` numbers, and a `matrix` that is
/// stored by rows: `result` gets such a column for each of `outer` numbers. Those are the matrix's
/// rows, or with CUBLAS_OP_T its columns.
template <class Real>
void multiply_table(std::size_t points, const Real* table, std::size_t inner, const Real* matrix,
                    cublasOperation_t operation, std::size_t outer, Real* result) {
  const Real one = 1;
  const Real zero = 0;
  const auto m = static_cast<int>(points);
  const auto n = static_cast<int>(outer);
  const auto k = static_cast<int>(inner);
  const int stride = operation == CUBLAS_OP_N ? k : n;
  if constexpr (sizeof(Real) == sizeof(float)) {
    check_blas(cublasSgemm(blas(), CUBLAS_OP_N, operation, m, n, k, &one, table, m, matrix, stride,
                           &zero, result, m));
  } else {
    check_blas(cublasDgemm(blas(), CUBLAS_OP_N, operation, m, n, k, &one, table, m, matrix, stride,
                           &zero, result, m));
  }
}

/// Its members are public, as nvcc demands of functions that have the card's lambdas.
template <class Real>
struct RidgeSums final : Backend {
  RidgeSums(const UnitForm& form, std::size_t points) : scale(form.scale), usual_points(points) {
    task.activation = form.activation;
    task.series = series();
    task.weights = static_cast<int>(form.weights());
    task.outputs = static_cast<int>(form.outputs);
    task.amplitude = form.amplitude;
  }

  /// A sum in single precision has at most so many terms.
  static constexpr std::size_t longest_sum = 2048;

  std::size_t block_rows(bool /*keep*/) const override {
    if (fused) return 4 * longest_sum;
    return std::clamp<std::size_t>((1 << 25) / (usual_points + 1), 8, std::size_t{longest_sum});
  }

  void prepare() override {
    work = curvature_ == nullptr                                 ? Work::pull
           : curvature_->constant && !curvature_->has_diagonal() ? Work::trace
                                                                 : Work::curved;
    const std::size_t directions =
        curvature_ == nullptr || curvature_->constant ? 0 : curvature_->metric.directions.size();
    fused = task.outputs == 1 && task.weights <= most_fused_weights(work) && directions <= 1;
    const std::size_t count = task.points = thetas_->size();
    task.planes = task.trace_plane() + 1 + (work == Work::curved ? task.weights : 0);
    task.factor = static_cast<Real>(curvature_ != nullptr ? curvature_->metric.factor : 0);
    task.thetas = rounded(*thetas_, 1, thetas_room);
    task.direction = fused && directions == 1
                         ? rounded(curvature_->metric.directions[0], 0, direction_room)
                         : nullptr;
    Real* weighed = masses_.empty() ? nullptr : masses_room(task.outputs * count);
    task.masses = weighed;
    for_range({Device::cuda, masses_.size(), task.outputs},
              [weighed, own = masses_.data(), amplitudes = task.thetas + task.weights * count,
               by = scale] __device__(At at) {
                weighed[at.e] = static_cast<Real>(by * own[at.k] * amplitudes[at.e]);
              });
    if (curvature_ == nullptr || !curvature_->constant) return;
    std::vector<double> entries = curvature_->metric.diagonal.coordinates;
    for (const Points& u : curvature_->metric.directions)
      entries.insert(entries.end(), u.coordinates.begin(), u.coordinates.end());
    constant_metric = metric_room.holding(entries);
  }

  void predict(Inputs block, std::span<double> sums, bool /*keep*/) override {
    std::fill(sums.begin(), sums.end(), 0.0);
    task.rows = block.size();
    task.inputs = rows(block, task.weights);
    if (task.points == 0) return;
    if (!fused) return predict_by_products(sums);
    if (task.masses == nullptr) return;
    const std::size_t splits = run_fused(fused_kernel<Real, Work::predict>(task.weights), task.rows,
                                         task.points, task.rows);
    join_axes<Term>(
        {Device::cuda, splits, static_cast<int>(task.rows)},
        [parts = task.parts] __device__(At at) { return Term{parts[at.e]}; }, sums.data());
  }

  void pull_back(std::span<const double> coefficients, Points& velocities) override {
    if (task.points == 0) return;
    task.coefficients = coefficients_room.holding(coefficients);
    if (curvature_ != nullptr) weigh_traces(velocities.dimension());
    std::size_t splits = 1;
    if (fused) {
      const auto kernel = work == Work::pull    ? fused_kernel<Real, Work::pull>
                          : work == Work::trace ? fused_kernel<Real, Work::trace>
                                                : fused_kernel<Real, Work::curved>;
      splits = run_fused(kernel(task.weights), task.points, task.rows, task.planes * task.points);
    } else {
      pull_back_by_products();
    }
    add_planes(splits, 0, velocities.dimension(), -scale, velocities.axis(0));
    if (curvature_ == nullptr) return;
    add_planes(splits, task.trace_plane(), 1, scale, curvature_->rest.data());
    if (work == Work::curved)
      add_planes(splits, task.trace_plane() + 1, task.weights, scale, curvature_->diagonal.axis(0));
  }

  void finish(Points& /*velocities*/) override { wait(); }

  /// With an axis of `padding` if the unit has no amplitude.
  const Real* rounded(const Points& points, Real padding, Room<Real>& room) const {
    const std::size_t count = task.trace_plane() * points.size();
    Real* to = room(count);
    for_each(count,
             [=, from = points.axis(0), given = points.coordinates.size()] __device__(
                 std::size_t e) { to[e] = e < given ? static_cast<Real>(from[e]) : padding; });
    return to;
  }

  /// Splits the items so that there are blocks enough to fill a card, and returns the splits, of
  /// which each has so many `results`.
  std::size_t run_fused(FusedKernel<Real> kernel, std::size_t owners, std::size_t items,
                        std::size_t results) {
    const unsigned across = blocks_for(owners, kernel.owners);
    const std::size_t tiles = blocks_for(items * across, 2048 * tile_items);
    task.each = std::min(tiles * tile_items, std::size_t{longest_sum});
    const unsigned splits = blocks_for(items, task.each);
    task.parts = parts_room(splits * results);
    launch(kernel.function, {across, splits}, tile_items, 0, task);
    return splits;
  }

  void add_planes(std::size_t splits, int first, int count, double factor, double* sums) const {
    for_range({Device::cuda, task.points, count},
              [=, parts = task.plane(first), stride = task.planes * task.points] __device__(At at) {
                double sum = 0;
                for (std::size_t split = 0; split < splits; ++split)
                  sum += parts[split * stride + at.e];
                sums[at.e] += factor * sum;
              });
  }

  /// As in ridge_sums.cpp. The weights are zero unless the metric is constant.
  void weigh_traces(int size) {
    Real* both = trace_weights_room(2 * task.rows);
    task.bend_weights = both;
    task.slope_weights = both + task.rows;
    const int directions =
        curvature_->constant ? static_cast<int>(curvature_->metric.directions.size()) : 0;
    for_each(task.rows, [=, t = task, metric = constant_metric, whole = work == Work::trace,
                         factor = curvature_->metric.factor] __device__(std::size_t row) {
      const Real* x = t.inputs + row * t.weights;
      double of_bend = 0;
      double of_slope = 0;
      for (int d = 0; d < t.weights && whole; ++d) of_bend += metric[d] * x[d] * x[d];
      for (int j = 1; j <= directions; ++j) {
        const double* u = metric + j * size;
        double along = 0;
        for (int d = 0; d < t.weights; ++d) along += u[d] * x[d];
        of_bend += factor * along * along;
        for (int c = 0; t.weights + c < size; ++c)
          of_slope += 2 * factor * along * u[t.weights + c] * t.coefficients[row * t.outputs + c];
      }
      both[row] = static_cast<Real>(of_bend);
      both[t.rows + row] = static_cast<Real>(of_slope);
    });
  }

  /// Table 0 gets w·x, and table 1 f.
  void predict_by_products(std::span<double> sums) {
    Real* z = table(0);
    Real* values = table(1);
    multiply_table(task.points, task.thetas, task.weights, task.inputs, CUBLAS_OP_N, task.rows, z);
    for_each(task.rows * task.points, [=, t = task] __device__(std::size_t e) {
      const Real own[1]{z[e]};
      activations::Activated<Real> f[1];
      activations::activate_all(t.activation, own, t.series, f);
      values[e] = f[0].value;
    });
    if (task.masses == nullptr) return;
    join_axes<Term>(
        {Device::cuda, task.points, static_cast<int>(sums.size())},
        [=, masses = task.masses, outputs = task.outputs] __device__(At at) {
          return Term{double{values[at.d / outputs * at.stride + at.k]} *
                      masses[at.d % outputs * at.stride + at.k]};
        },
        sums.data());
  }

  void pull_back_by_products() {
    task.parts = parts_room(task.planes * task.points);
    const RidgeTask<Real> t = task;
    Real* slopes = table(0);
    Real* bends = table(1);
    Real* pulls = table(2);
    multiply_table(t.points, bends, t.rows, t.coefficients, CUBLAS_OP_T, t.outputs,
                   t.plane(t.weights));
    multiply_table(t.points, t.thetas + t.weights * t.points, t.outputs, t.coefficients,
                   CUBLAS_OP_N, t.rows, pulls);
    for_each(t.rows * t.points, [=, curved = curvature_ != nullptr] __device__(std::size_t e) {
      const Real z[1]{slopes[e]};
      activations::Activated<Real> f[1];
      activations::activate_all(t.activation, z, t.series, f);
      if (curved) slopes[e] = f[0].slope;
      if (curved) bends[e] = pulls[e] * f[0].bend;
      pulls[e] *= f[0].slope;
    });
    multiply_table(t.points, pulls, t.rows, t.inputs, CUBLAS_OP_T, t.weights, t.plane(0));
    if (curvature_ == nullptr) return;
    for_each(t.points, [=] __device__(std::size_t k) {
      double sum = 0;
      for (std::size_t row = 0, e = k; row < t.rows; ++row, e += t.points)
        sum += t.bend_weights[row] * bends[e] + t.slope_weights[row] * slopes[e];
      t.plane(t.trace_plane())[k] = static_cast<Real>(sum);
    });
    if (work != Work::curved) return;
    Real* squares = squares_room(t.rows * t.weights);
    for_each(t.rows * t.weights,
             [=] __device__(std::size_t e) { squares[e] = t.inputs[e] * t.inputs[e]; });
    multiply_table(t.points, bends, t.rows, squares, CUBLAS_OP_T, t.weights,
                   t.plane(t.trace_plane() + 1));
    if (curvature_->constant) return;
    for (const Points& direction : curvature_->metric.directions)
      add_direction(rounded(direction, 0, direction_room));
  }

  /// uᵀ∇²Φ u, from f′ in table 0 and B f″ in table 1.
  void add_direction(const Real* u) {
    const RidgeTask<Real> t = task;
    Real* along_w = table(2);
    Real* along_a = table(3);
    multiply_table(t.points, u, t.weights, t.inputs, CUBLAS_OP_N, t.rows, along_w);
    multiply_table(t.points, u + t.weights * t.points, t.outputs, t.coefficients, CUBLAS_OP_N,
                   t.rows, along_a);
    for_each(t.points, [=, slopes = table(0), bends = table(1)] __device__(std::size_t k) {
      double sum = 0;
      for (std::size_t e = k; e < t.rows * t.points; e += t.points)
        sum += along_w[e] * (along_w[e] * bends[e] + 2 * along_a[e] * slopes[e]);
      t.plane(t.trace_plane())[k] += static_cast<Real>(t.factor * sum);
    });
  }

  /// A column of the points for each row.
  Real* table(int which) { return tables[which](task.rows * task.points); }

  double scale;
  std::size_t usual_points;
  RidgeTask<Real> task{};
  Work work = Work::pull;
  bool fused = false;
  const double* constant_metric = nullptr;  // its diagonal, and then its directions
  KeptRows<Real> rows;
  Room<double> metric_room;
  Room<Real> thetas_room, masses_room, direction_room, coefficients_room, trace_weights_room;
  Room<Real> squares_room, parts_room, tables[4];
};

std::unique_ptr<Backend> make_backend(const UnitForm& form, const Workload& workload) {
  if (form.width) return bump_sums(form, *form.width);
  const std::size_t points = workload.points / workload.ranks;
  if (workload.single) return std::make_unique<RidgeSums<float>>(form, points);
  return std::make_unique<RidgeSums<double>>(form, points);
}

}  // namespace

extern "C" const CardBackend mirrorflow_card_backend{make_backend};

}  // namespace mirrorflow::cuda
