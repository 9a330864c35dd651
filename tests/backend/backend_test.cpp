// The quick sums against those of one point and one row at a time, with differences for Φ's
// Hessian.
#include "backend/backend.hpp"

#include <cmath>
#include <cstdlib>
#include <numeric>
#include <random>

#include "backend/lattice_sums.hpp"
#include "backend/single_row_sums.hpp"
#include "core/communicator.hpp"
#include "core/device.hpp"
#include "input/toml_document.hpp"
#include "model/catalogue.hpp"
#include "model/interaction_kernel.hpp"
#include "support/cases.hpp"

namespace mirrorflow {
namespace {

using Numbers = std::vector<double>;

struct Sums {
  Numbers predictions;
  Points velocities;
  Numbers traces;  // tr(M ∇²Φ)
};

class Backends : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda" && std::getenv("MIRRORFLOW_TEST_CARD") == nullptr) GTEST_SKIP();
    device_ = open_device(GetParam(), Communicator::self());
  }

  Points on_device(const Points& points) const {
    return {{points.coordinates, device_}, points.dimension()};
  }
  /// A card takes no formulas.
  bool served() const { return device_ == Device::cpu || suits_card(*unit_); }

  Points random(std::size_t count, int dimension) {
    Points points(count, dimension);
    for (double& entry : points.coordinates) entry = std::normal_distribution(0.0, 0.7)(generator_);
    return points;
  }

  void pose(const std::string& keys, std::size_t outputs, std::size_t rows, std::size_t count,
            bool constant) {
    Value tree = parse_toml(keys, "test");
    pose(make_unit(Section(tree, "unit"), {}, {inputs_, outputs}), rows, count, constant);
  }

  void pose(Shared<Unit> unit, std::size_t rows, std::size_t count, bool constant) {
    unit_ = std::move(unit);
    const std::size_t outputs = unit_->outputs();
    const int size = static_cast<int>(unit_->parameters());
    xs_ = random(rows, inputs_).coordinates;
    coefficients_ = random(rows, static_cast<int>(outputs)).coordinates;
    for (double& entry : coefficients_) entry /= std::sqrt(rows);
    thetas_ = random(count, size);
    masses_ = random(count, 1).coordinates;
    for (double& entry : masses_) entry /= std::sqrt(count);
    const std::size_t distinct = constant ? 1 : count;
    metric_ = {random(distinct, size), {random(distinct, size), random(distinct, size)}, -0.6};
  }

  Numbers gradient_at(const Numbers& theta) const {
    Numbers sum(theta.size());
    Numbers slope(theta.size());
    for (std::size_t e = 0, outputs = unit_->outputs(); e < coefficients_.size(); ++e) {
      unit_->output(e % outputs).gradient(Inputs{inputs_, xs_}[e / outputs], theta, slope);
      for (std::size_t d = 0; d < sum.size(); ++d) sum[d] += coefficients_[e] * slope[d];
    }
    return sum;
  }

  /// uᵀ∇²Φ u.
  double bend_at(const Numbers& theta, const Numbers& u) const {
    constexpr double step = 1e-7;
    double sum = 0;
    for (const double side : {-step, step}) {
      Numbers moved = theta;
      for (std::size_t d = 0; d < u.size(); ++d) moved[d] += side * u[d];
      sum += std::inner_product(u.begin(), u.end(), gradient_at(moved).begin(), 0.0) / (2 * side);
    }
    return sum;
  }

  Sums plainly() const {
    Sums sums{Numbers(coefficients_.size()), thetas_, Numbers(masses_.size())};
    Numbers theta(thetas_.dimension());
    for (std::size_t k = 0; k < masses_.size(); ++k) {
      thetas_.load(k, theta);
      for (std::size_t e = 0, outputs = unit_->outputs(); e < coefficients_.size(); ++e)
        sums.predictions[e] +=
            masses_[k] * unit_->output(e % outputs).value(Inputs{inputs_, xs_}[e / outputs], theta);
      Numbers u = gradient_at(theta);
      for (double& entry : u) entry = -entry;
      sums.velocities.store(k, u);
      const std::size_t at = k % metric_.diagonal.size();
      for (int d = 0; d < thetas_.dimension(); ++d) {
        u.assign(u.size(), 0);
        u[d] = 1;
        sums.traces[k] += metric_.diagonal.axis(d)[at] * bend_at(theta, u);
      }
      for (const Points& direction : metric_.directions) {
        direction.load(at, u);
        sums.traces[k] += metric_.factor * bend_at(theta, u);
      }
    }
    return sums;
  }

  Sums quickly(bool single, bool diagonal, bool curved = true) const {
    const std::size_t count = masses_.size();
    const std::size_t outputs = unit_->outputs();
    const Inputs all{inputs_, xs_};
    const int size = thetas_.dimension();
    Sums sums{Numbers(coefficients_.size()), Points(count, size, device_), {}};
    const bool constant = metric_.diagonal.size() == 1;
    InverseHessian metric = metric_;
    if (!constant) {
      metric.diagonal = on_device(metric.diagonal);
      for (Points& direction : metric.directions) direction = on_device(direction);
    }
    Curvature curvature{metric, constant, Points(diagonal ? count : 0, size, device_),
                        DeviceArray(count, device_)};
    const Points thetas = on_device(thetas_);
    const DeviceArray masses(masses_, device_);
    const std::unique_ptr<Backend> backend =
        backend_for(*unit_, {all.size(), count, device_, single});
    backend->start(thetas, masses, curved ? &curvature : nullptr);
    for (std::size_t first = 0, rows = 0; first < all.size(); first += rows) {
      rows = std::min(block_, all.size() - first);
      backend->predict(all.part(first, rows), {&sums.predictions[first * outputs], rows * outputs},
                       true);
      backend->pull_back({&coefficients_[first * outputs], rows * outputs}, sums.velocities);
    }
    backend->finish(sums.velocities);
    sums.traces = traces_of(curvature);
    return sums;
  }

  Numbers traces_of(const Curvature& curvature) const {
    Numbers traces = curvature.rest;
    for (int d = 0; d < thetas_.dimension() && curvature.has_diagonal(); ++d) {
      for (std::size_t k = 0; k < traces.size(); ++k)
        traces[k] += curvature.entry(metric_.diagonal, d, k) * curvature.diagonal.axis(d)[k];
    }
    return traces;
  }

  /// As two ranks would, of which the second has half the nodes and none of the points.
  Sums through_lattice(double tolerance) const {
    const std::size_t count = masses_.size();
    const std::size_t rows = coefficients_.size();
    const Samples examples{inputs_, xs_, Numbers(rows), Numbers(rows, 1.0 / rows)};
    const Workload workload{.rows = rows, .points = count, .ranks = 2};
    const auto first = LatticeSums::of(*unit_, examples, tolerance, workload, 0, {.a_term = 1e6});
    const auto second = LatticeSums::of(*unit_, examples, tolerance, workload, 1, {.a_term = 1e6});
    const auto add_up = [](auto&& one, auto&& other) {
      for (std::size_t e = 0; e < one.size(); ++e) other[e] = one[e] += other[e];
    };
    Points none(0, thetas_.dimension());
    const Numbers reach = first->reach_of(thetas_);
    add_up(first->mark_nodes(reach, thetas_), second->mark_nodes(reach, none));
    EXPECT_TRUE(first->select_nodes() && second->select_nodes());

    Sums sums{Numbers(rows), Points(count, thetas_.dimension()), {}};
    Curvature curvature{metric_, metric_.diagonal.size() == 1, sums.velocities, DeviceArray(count)};
    first->start(thetas_, masses_, &curvature);
    second->start(none, {}, nullptr);
    add_up(first->node_masses(), second->node_masses());
    for (std::size_t row = 0; row < rows; row += block_) {
      Numbers part(std::min(block_, rows - row));
      const std::span predictions(&sums.predictions[row], part.size());
      first->predict(examples.xs().part(row, part.size()), predictions, true);
      second->predict(examples.xs().part(row, part.size()), part, true);
      add_up(predictions, part);
      first->pull_back({&coefficients_[row], part.size()}, sums.velocities);
      second->pull_back({&coefficients_[row], part.size()}, none);
    }
    add_up(first->node_velocities(), second->node_velocities());
    first->finish(sums.velocities);
    second->finish(none);
    sums.traces = traces_of(curvature);
    return sums;
  }

  static void expect_near(const Numbers& found, const Numbers& wanted, double tolerance) {
    for (std::size_t e = 0; e < wanted.size(); ++e)
      ASSERT_NEAR(found[e], wanted[e], tolerance * (1 + std::abs(wanted[e]))) << "entry " << e;
  }

  void expect_right(double trace_tolerance = 1e-6, double tolerance = 1e-13) const {
    if (!served()) return;
    const Sums wanted = plainly();
    for (const bool single : {false, true}) {
      expect_near(quickly(single, true, false).velocities.coordinates,
                  wanted.velocities.coordinates, single ? 3e-6 : tolerance);
      for (const bool diagonal : {true, metric_.diagonal.size() > 1}) {
        SCOPED_TRACE(testing::Message() << "single " << single << ", diagonal " << diagonal);
        const Sums found = quickly(single, diagonal);
        expect_near(found.predictions, wanted.predictions, single ? 3e-6 : tolerance);
        expect_near(found.velocities.coordinates, wanted.velocities.coordinates,
                    single ? 3e-6 : tolerance);
        expect_near(found.traces, wanted.traces, std::max(trace_tolerance, single ? 3e-5 : 0));
      }
    }
  }

  Device device_{};
  std::size_t inputs_ = 3;
  std::size_t block_ = 13;
  std::mt19937 generator_{1};
  Shared<Unit> unit_;
  Numbers xs_;
  Numbers coefficients_;
  Points thetas_;
  Numbers masses_;
  InverseHessian metric_;
};

INSTANTIATE_TEST_SUITE_P(, Backends, testing::Values("cpu", "cuda"),
                         [](const auto& each) { return each.param; });

TEST_P(Backends, EveryActivationWithAnyOutputsAndMetric) {
  for (const Option& f : activation_options()) {
    std::string keys = "scale = 1.5\nactivation = '" + std::string(f.name) + "'\n";
    if (f.name == "formula") keys += "formula = 'z / (1 + exp(-z))'\n";
    for (const bool constant : {true, false}) {
      SCOPED_TRACE(testing::Message() << f.name << ", constant " << constant);
      pose(keys + "type = 'affine'", 1, 30, 37, constant);
      expect_right();
      for (const std::size_t outputs : {1, 2, 10}) {
        SCOPED_TRACE(outputs);
        pose(keys + "type = 'two-layer'\nbias = true", outputs, 15, 37, constant);
        expect_right();
      }
    }
  }
}

TEST_P(Backends, LongSumsOverRowsAndOverPoints) {
  const std::string keys = "type = 'two-layer'\nactivation = 'tanh'";
  pose(keys, 2, 500, 3, false);
  expect_right();
  pose(keys, 2, 3, 1100, true);
  expect_right();
}

TEST_P(Backends, FewAndManyInputsInLargeBlocks) {
  block_ = 140;
  for (const std::size_t count : {1, 3, 4, 15, 31, 40}) {
    inputs_ = count;
    for (const bool constant : {true, false}) {
      SCOPED_TRACE(testing::Message() << count << " inputs, constant " << constant);
      const char* type = count == 4 ? "type = 'affine'" : "type = 'two-layer'\nbias = true";
      pose(std::string("activation = 'sigmoid'\n") + type, 1, count < 4 ? 150 : 9,
           count == 3 ? 600 : 5, constant);
      metric_.directions.pop_back();
      expect_right();
    }
  }
}

TEST_P(Backends, SinglePrecisionIsRelativelyAccurateAtAnySizeAndKeepsANaN) {
  const std::pair<const char*, double (*)(double)> activations[]{
      {"tanh", [](double z) { return std::tanh(z); }},
      {"erf", [](double z) { return std::erf(z); }},
      {"sigmoid", [](double z) { return 1 / (1 + std::exp(-z)); }},
      {"softplus", [](double z) { return std::log1p(std::exp(z)); }}};
  for (const auto& [name, exact] : activations) {
    pose(std::string("type = 'ridge'\nactivation = '") + name + "'", 1, 900, 1, true);
    thetas_.store(0, Numbers{1, 0, 0});
    masses_ = {1};
    for (int q = 0; q < 900; ++q)
      xs_[inputs_ * q] = static_cast<float>((q % 2 == 0 ? 12 : -12) * std::pow(0.96, q / 2));
    xs_[0] = NAN;
    const Numbers found = quickly(true, true).predictions;
    EXPECT_TRUE(std::isnan(found[0])) << name;
    for (int q = 1; q < 900; ++q)
      ASSERT_NEAR(found[q] / exact(xs_[inputs_ * q]), 1, 6e-7) << name << ' ' << q;
  }
}

TEST_P(Backends, OtherUnits) {
  for (const bool constant : {true, false}) {
    pose("type = 'diagonal'\nscale = 0.5", 1, 30, 9, constant);
    expect_right();
    // These two take second differences of their values.
    pose("type = 'bump'\namplitude = true", 3, 30, 9, constant);
    expect_right(1e-4);
    pose("type = 'formula'\nscale = 2\nformula = ['sin(theta1 * x1) * theta2', 'theta2^2 * x3']", 2,
         30, 9, constant);
    expect_right(1e-4);
    metric_.directions.clear();  // which lets a formula take its exact derivatives
    expect_right();
  }
}

TEST_P(Backends, BrokenLinesGoThroughSectorsOrATree) {
  for (const std::size_t count : {1, 2, 3}) {
    inputs_ = count;
    block_ = 100;
    pose("type = 'two-layer'\nactivation = 'relu'", 1, 200, 30, true);
    metric_.directions.clear();  // across kinks only the diagonal of the curvature is wanted
    expect_right();
  }
}

// A kernel in the distance is tabulated, to about seven digits.
TEST_P(Backends, PairsOfPointsAndPartners) {
  block_ = 1;
  for (const bool constant : {true, false}) {
    for (const bool directed : {false, true}) {
      const Case problem =
          case_of_dimension(3, {directed ? "energy.interaction=exp(-r^2) * cos(z1 * z3)"
                                         : "energy.interaction=exp(-r^2)"});
      pose(std::make_shared<InteractionKernel>(problem.model().energy, Numbers(3)), 12, 9,
           constant);
      expect_right(directed ? 1e-4 : 1e-3, directed ? 1e-13 : 3e-7);
    }
  }
}

TEST_P(Backends, ALatticeOfOneToThreeWeightsWhoseNodesTheRanksDivide) {
  if (device_ != Device::cpu) GTEST_SKIP();
  const std::pair<const char*, std::size_t> units[]{
      {"type = 'two-layer'\nactivation = 'erf'", 1},
      {"type = 'affine'\nactivation = 'formula'\nformula = 'z / (1 + exp(-z))'", 1},
      {"type = 'ridge'\nactivation = 'tanh'", 2},
      {"type = 'two-layer'\nactivation = 'softplus'\nbias = true", 2}};
  for (const auto& [keys, count] : units) {
    inputs_ = count;
    for (const double tolerance : {1e-5, 1e-9}) {
      SCOPED_TRACE(testing::Message() << keys << ", " << tolerance);
      pose(keys, 1, 30, 70, tolerance < 1e-7);
      const Sums wanted = plainly();
      const Sums found = through_lattice(tolerance);
      expect_near(found.predictions, wanted.predictions, tolerance);
      // The terms' largest values add up to about 10, and a derivative loses a further digit or
      // two.
      expect_near(found.velocities.coordinates, wanted.velocities.coordinates, 10 * tolerance);
      expect_near(found.traces, wanted.traces, 1e-6 + 300 * tolerance);
    }
  }
}

TEST_P(Backends, OneRowAtATime) {
  if (device_ != Device::cpu) GTEST_SKIP();
  for (const char* keys : {"type = 'ridge'", "type = 'two-layer'\nbias = true\nscale = 2",
                           "type = 'bump'\namplitude = true", "type = 'diagonal'"}) {
    SCOPED_TRACE(keys);
    pose(keys, 1, 4, 37, true);
    Sums found{Numbers(4), Points(37, thetas_.dimension()), {}};
    const std::unique_ptr<Backend> backend = single_row_sums(*unit_);
    backend->start(thetas_, masses_, nullptr);
    for (std::size_t row = 0; row < 4; ++row) {
      backend->predict(Inputs{inputs_, xs_}.part(row, 1), {&found.predictions[row], 1}, true);
      backend->pull_back({&coefficients_[row], 1}, found.velocities);
    }
    expect_near(found.predictions, plainly().predictions, 1e-13);
    expect_near(found.velocities.coordinates, plainly().velocities.coordinates, 1e-13);
  }
}

TEST_P(Backends, AFormulaOfEveryVectorisedFunctionOnSeveralBlocks) {
  pose(
      "type = 'formula'\nformula = 'tanh(theta1 * x1 + 3 * theta2) * cos(theta3 * x2) + log(1 + "
      "exp(theta2 * x3)) * sin(theta1) / (2 + x1^2)'",
      1, 20, 300, true);
  metric_.directions.clear();
  expect_right();
}

TEST_P(Backends, AFormulaHasItsSlopeAtARemovableSingularity) {
  pose("type = 'formula'\nformula = 'x1 * (exp(theta1) - 1) / theta1'", 1, 1, 20, true);
  if (!served()) GTEST_SKIP();
  thetas_.coordinates[0] = 0;
  metric_.directions.clear();
  EXPECT_NEAR(quickly(false, true).velocities.coordinates[0], -coefficients_[0] * xs_[0] / 2, 1e-6);
}

TEST_P(Backends, ReluHasTheSlopeOneHalfAtZero) {
  pose("type = 'ridge'\nactivation = 'relu'", 1, 5, 2, true);
  thetas_.store(0, Numbers{0, 0, 0});
  for (const bool single : {false, true})
    expect_near(quickly(single, true).velocities.coordinates, plainly().velocities.coordinates,
                1e-6);
}

}  // namespace
}  // namespace mirrorflow
