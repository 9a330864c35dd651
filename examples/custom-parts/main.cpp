// Solves a case with a potential and a loss that mirrorflow does not have.
//
// Usage: [mpirun -n N] custom_parts CASE FOLDER [KEY=VALUE ...]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <mirrorflow/run.hpp>

namespace {

using mirrorflow::ConstVector;
using mirrorflow::Vector;

/// ψ(θ) = Σ cosh θᵢ, under which a weight moves the more slowly the larger it is.
class CoshPotential final : public mirrorflow::Potential {
 public:
  double value(ConstVector theta) const override {
    double sum = 0;
    for (const double coordinate : theta) sum += std::cosh(coordinate);
    return sum;
  }
  void gradient(ConstVector theta, Vector omega) const override {
    std::transform(theta.begin(), theta.end(), omega.begin(),
                   [](double t) { return std::sinh(t); });
  }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    std::transform(omega.begin(), omega.end(), theta.begin(),
                   [](double w) { return std::asinh(w); });
  }
  void hessian(ConstVector theta, Vector matrix) const override {
    std::fill(matrix.begin(), matrix.end(), 0.0);
    for (std::size_t d = 0; d < theta.size(); ++d)
      matrix[d * theta.size() + d] = std::cosh(theta[d]);
  }
  bool separable() const override { return true; }
};

/// ℓ(y, h) = √(1 + (h − y)²) − 1: quadratic near the label, and linear far from it.
class PseudoHuberLoss final : public mirrorflow::Loss {
 public:
  double value(double label, double prediction) const override {
    return std::hypot(1.0, prediction - label) - 1;
  }
  double derivative(double label, double prediction) const override {
    return (prediction - label) / std::hypot(1.0, prediction - label);
  }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("Usage: custom_parts CASE FOLDER [KEY=VALUE ...]\n", stderr);
    return 2;
  }
  const mirrorflow::Session session;
  mirrorflow::RunOptions options;
  options.output = argv[2];
  options.overrides.assign(argv + 3, argv + argc);
  options.parts.potentials["cosh"] = std::make_shared<CoshPotential>();
  options.parts.losses["pseudo-huber"] = std::make_shared<PseudoHuberLoss>();
  options.watch = [&](const mirrorflow::Record& record) {
    if (session.rank() == 0 && record.step % 10 == 0)
      std::printf("t = %.3f  risk %.6f\n", record.time, record.risk);
  };
  try {
    const mirrorflow::Record last = mirrorflow::run(argv[1], options).last;
    if (session.rank() == 0) std::printf("mean of theta: %.6f %.6f\n", last.mean[0], last.mean[1]);
  } catch (const std::exception& error) {
    if (session.rank() == 0) std::fprintf(stderr, "custom_parts: %s\n", error.what());
    return 1;
  }
}
