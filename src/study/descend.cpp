// Both methods start at the simplex's centre and take a constant step α. If the Bregman divergence
// from there to any point is at most M, and G bounds the subgradients in the dual norm, then the
// mean of the first k iterates has f − f* ≤ M / (kα) + αG²/2. α makes that least at the last k.
#include "study/descend.hpp"

#include <fmt/core.h>

#include <Eigen/Eigenvalues>
#include <cmath>

#include "core/codes.hpp"
#include "core/dense.hpp"
#include "core/subnormals.hpp"
#include "mirrorflow/error.hpp"
#include "output/summary.hpp"
#include "study/simplex_problem.hpp"

namespace mirrorflow {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The nearest point of the simplex is max(y − level, 0). Michelot's iteration finds the level.
VectorXd projected(const VectorXd& y) {
  double level = -HUGE_VAL;
  for (long count = y.size() + 1, above = y.size(); above < count;) {
    count = above;
    level = ((y.array() > level).select(y, 0).sum() - 1) / static_cast<double>(count);
    above = (y.array() > level).count();
  }
  return (y.array() - level).max(0);
}

/// A subgradient is Aᵀs with every |sᵢ| ≤ 1. These bound its 2-norm and its largest entry.
double euclidean_bound(const MatrixXd& a) {
  const MatrixXd gram = a.rows() < a.cols() ? MatrixXd(a * a.transpose()) : a.transpose() * a;
  const double norm_squared = Eigen::SelfAdjointEigenSolver<MatrixXd>(gram, Eigen::EigenvaluesOnly)
                                  .eigenvalues()
                                  .maxCoeff();
  return std::min(std::sqrt(norm_squared * a.rows()), a.rowwise().norm().sum());
}

double entrywise_bound(const MatrixXd& a) { return a.cwiseAbs().colwise().sum().maxCoeff(); }

class SimplexDescent {
 public:
  SimplexDescent(const SimplexProblem& problem, bool entropic)
      : a_(problem.matrix),
        b_(problem.target),
        entropic_(entropic),
        divergence_(entropic ? std::log(a_.cols()) : (1 - 1.0 / a_.cols()) / 2),
        slope_(entropic ? entrywise_bound(a_) : euclidean_bound(a_)),
        step_(std::sqrt(2 * divergence_ / problem.iterations) / slope_),
        x_(VectorXd::Constant(a_.cols(), 1.0 / a_.cols())),
        omega_(VectorXd::Zero(a_.cols())),
        sum_(omega_),
        residuals_(VectorXd::Zero(a_.rows())),
        signs_(residuals_) {}

  void iterate() {
    // Unlike Eigen's, these products use the processor's widest vectors. They see Aᵀ, by rows.
    const ConstRows transposed{a_.data(), a_.rows()};
    const auto rows = static_cast<int>(a_.rows());
    const auto columns = static_cast<int>(a_.cols());
    VectorXd residual = -b_;
    add_transposed_product(columns, rows, transposed, x_.data(), residual.data());
    const VectorXd sign = residual.cwiseSign();
    ++count_;
    sum_ += x_;
    residuals_ += residual;
    signs_ += sign;
    VectorXd move = VectorXd::Zero(columns);
    add_product(columns, rows, transposed, sign.data(), move.data());
    move *= -step_;
    if (entropic_) {
      omega_ += move;  // kept in logarithms, so that a weight that underflows can come back
      x_ = (omega_.array() - omega_.maxCoeff()).exp();
      x_ /= x_.sum();
    } else {
      x_ = projected(x_ + move);
    }
  }

  VectorXd average() const { return sum_ / count_; }
  double value() const { return residuals_.lpNorm<1>() / count_; }
  double bound() const { return divergence_ / (count_ * step_) + step_ * slope_ * slope_ / 2; }
  /// By duality: f(x) ≥ s·(Ax − b) for the mean sign s, and that is least at a vertex.
  double lower_bound() const {
    return ((a_.transpose() * signs_).minCoeff() - b_.dot(signs_)) / count_;
  }
  Json details() const {
    return {
        {"value", value()}, {"bound", bound()}, {"step", step_}, {"G", slope_}, {"M", divergence_}};
  }

 private:
  const MatrixXd& a_;
  const VectorXd& b_;
  bool entropic_;
  double divergence_;
  double slope_;
  double step_;
  double count_ = 0;
  VectorXd x_;
  VectorXd omega_;
  // Over the iterates so far.
  VectorXd sum_;
  VectorXd residuals_;
  VectorXd signs_;
};

struct Descent {
  std::string table = "iteration,subgradient,mirror,subgradient_bound,mirror_bound\n";
  std::string solution = "subgradient,mirror\n";
  Json details = Json::object();
};

Json summarise(const SimplexProblem& problem, const SimplexDescent& subgradient,
               const SimplexDescent& mirror, Console& console) {
  const double lower = std::max({0.0, subgradient.lower_bound(), mirror.lower_bound()});
  const double upper = std::min(subgradient.value(), mirror.value());
  for (const SimplexDescent* method : {&subgradient, &mirror}) {
    console.line(fmt::format("{:<12} f = {:.6g}, with f - f* at most {:.6g}",
                             method == &mirror ? "mirror" : "subgradient", method->value(),
                             method->bound()));
  }
  Json details{{"rows", problem.matrix.rows()},    {"dimension", problem.matrix.cols()},
               {"iterations", problem.iterations}, {"subgradient", subgradient.details()},
               {"mirror", mirror.details()},       {"optimum_between", {lower, upper}}};
  if (!problem.optimum) return details;
  details["optimum"] = *problem.optimum;
  const double rounding = 1e-9 * (upper + problem.target.lpNorm<1>());
  if (*problem.optimum < lower - rounding || *problem.optimum > upper + rounding) {
    const Diagnostic warning{Code::optimum_outside_bounds,
                             {{"optimum", *problem.optimum}, {"lower", lower}, {"upper", upper}}};
    console.warning(warning);
    details.update(diagnostic_details({warning}));
  }
  return details;
}

Descent solve(const SimplexProblem& problem, const Job& job) {
  const FlushSubnormals flush;
  SimplexDescent subgradient(problem, false);
  SimplexDescent mirror(problem, true);
  Descent descent;
  job.console.start_progress();
  for (long k = 1, next_row = 1; k <= problem.iterations; ++k) {
    if (job.stop.due()) throw RunError("stopped by a signal; nothing was written");
    subgradient.iterate();
    mirror.iterate();
    job.console.progress((k - 1.0) / problem.iterations, "descending");
    if (k < next_row && k < problem.iterations) continue;
    next_row = k + 1 + k / 1000;
    descent.table += fmt::format("{},{},{},{},{}\n", k, subgradient.value(), mirror.value(),
                                 subgradient.bound(), mirror.bound());
  }
  const std::array averages{subgradient.average(), mirror.average()};
  for (long j = 0; j < problem.matrix.cols(); ++j) {
    descent.solution += fmt::format("{},{}\n", averages[0][j], averages[1][j]);
  }
  descent.details = summarise(problem, subgradient, mirror, job.console);
  return descent;
}

}  // namespace

void descend(const std::filesystem::path& file, const std::vector<std::string>& overrides,
             const Job& job) {
  SimplexProblem problem;
  job.ranks.on_root([&] { problem = load_simplex_problem(file, overrides); });
  OutputFolder folder(job.output, job.existing, job.ranks);
  for (const Message& note : problem.notes) job.console.note(note);
  Descent descent;
  job.ranks.on_root([&] { descent = solve(problem, job); });
  // A resolved problem file may stay where it is, since it is written again as it was.
  std::error_code error;
  if (!std::filesystem::equivalent(file, job.output / "problem.toml", error) ||
      stored_text(file) != problem.resolved)
    problem.files.push_back(file);
  folder.start_afresh({summary_name, "problem.toml", "descent.csv", "solution.csv"}, problem.files);
  folder.write("problem.toml", problem.resolved);
  folder.write("descent.csv", descent.table);
  folder.write("solution.csv", descent.solution);
  write_summary(folder, "descend", "finished", descent.details);
}

}  // namespace mirrorflow
