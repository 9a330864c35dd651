#include "study/exact.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <cmath>
#include <limits>

#include "mesh/integrate.hpp"
#include "model/region.hpp"
#include "study/linear_unit.hpp"

namespace mirrorflow {
namespace {

/// Gauss points along a cell's side: enough to leave order 4 the larger error.
constexpr int points = 4;

Eigen::Matrix2d constant_hessian(const Potential& potential) {
  Eigen::Matrix2d matrix;
  potential.hessian(Point{1, 1}, {matrix.data(), 4});
  return matrix;
}

ExactSolution pointwise(std::string name, const std::function<double(const Point&)>& density,
                        bool smooth = true) {
  return {std::move(name), [=](const Mesh& mesh) {
            const auto many = [&](const Points& thetas, std::span<double> values) {
              for (std::size_t k = 0; k < values.size(); ++k) values[k] = density(thetas[k]);
            };
            return cell_masses(mesh, many, smooth ? points : 2 * points);
          }};
}

/// π moves rigidly by `shift`: a cell holds what the start had in its image, shifted back.
ExactSolution translated(std::string name, const Model& model, const Point& shift) {
  return {std::move(name), [&model, shift](const Mesh& mesh) {
            const Potential& potential = *model.potential;
            const Point anywhere =
                mesh.chart().theta(tensor_points({mesh.centre(0, 0)}, {mesh.centre(1, 0)}))[0];
            const auto origins = [&](const Points& at) {
              Points omegas = mesh.chart().omega(at);
              for (std::size_t k = 0; k < at.size(); ++k) {
                const Point back{omegas[k][0] - shift[0], omegas[k][1] - shift[1]};
                constexpr double nowhere = std::numeric_limits<double>::quiet_NaN();
                omegas.set(k, potential.contains_mirror(back) ? back : Point{nowhere, nowhere});
              }
              Points thetas(at.size());
              potential.inverse_gradient_many(at.size(), omegas.coordinates, thetas.coordinates);
              return thetas;
            };
            const auto start = [&](Points thetas, std::span<double> values) {
              // A cell with no origin has a Jacobian of NaN, whatever density it is given here.
              for (std::size_t k = 0; k < thetas.size(); ++k) {
                if (std::isnan(thetas[k][0] + thetas[k][1])) thetas.set(k, anywhere);
              }
              model.initial->evaluate(thetas, values);
            };
            CellArray masses = mapped_masses(mesh, origins, start, points);
            for_each(mesh.cells(), [&](int i, int j) {
              if (std::isnan(masses(i, j))) masses(i, j) = 0;
            });
            return masses;
          }};
}

/// The prescribed flows keep areas, so with H = I the density is the start's at the origin.
ExactSolution carried(const Case& problem) {
  return {"the start, carried by the prescribed flow", [&problem](const Mesh& mesh) {
            const Model& model = problem.model;
            const auto density = [&](const Points& thetas, std::span<double> values) {
              Points origins(thetas.size());
              for (std::size_t k = 0; k < thetas.size(); ++k) {
                std::vector<double> origin =
                    *model.flow->origin({thetas[k][0], thetas[k][1]}, problem.time.end);
                for (int d = 0; d < mesh_dimensions; ++d) {
                  if (!mesh.chart().axis(d).periodic()) continue;
                  const Axis& axis = mesh.chart().axis(d);
                  origin[d] = wrapped(origin[d], axis.lower(), axis.upper());
                }
                origins.store(k, origin);
              }
              model.initial->evaluate(origins, values);
            };
            return cell_masses(mesh, density, model.initial->smooth() ? points : 6);
          }};
}

/// dθ = −λH⁻¹θ dt + √(2τH⁻¹) dB, which separates along the eigenvectors of a constant H.
ExactSolution ornstein_uhlenbeck(const Model& model, const Gaussian& start, double time) {
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix2d> eigen(constant_hessian(*model.potential));
  const Eigen::Matrix2d& axes = eigen.eigenvectors();
  Eigen::Vector2d decay;
  Eigen::Vector2d gained;
  for (int d = 0; d < mesh_dimensions; ++d) {
    const double slow_time = time / eigen.eigenvalues()[d];
    const double lambda = model.energy.weight_decay;
    decay[d] = std::exp(-lambda * slow_time);
    gained[d] = model.energy.temperature *
                (lambda > 0 ? -std::expm1(-2 * lambda * slow_time) / lambda : 2 * slow_time);
  }
  const Eigen::Matrix2d flow = axes * decay.asDiagonal() * axes.transpose();
  const Eigen::Vector2d mean = flow * Eigen::Vector2d(start.mean.data());
  const Eigen::Matrix2d covariance = flow * Eigen::Matrix2d(start.covariance.data()) * flow +
                                     axes * gained.asDiagonal() * axes.transpose();
  const Eigen::Matrix2d precision = covariance.inverse();
  return pointwise("the Gaussian under weight decay and temperature", [=](const Point& theta) {
    const Eigen::Vector2d offset = Eigen::Vector2d(theta.data()) - mean;
    return std::exp(-offset.dot(precision * offset) / 2);
  });
}

ExactSolution gibbs(const Case& problem) {
  // Measured from its least value on a coarse mesh, lest exp(−U/τ) overflow or vanish.
  const Energy& energy = problem.model.energy;
  MeshSettings coarse = problem.mesh;
  coarse.cells = {64, 64};
  const Chart chart(coarse, problem.model.potential);
  double least = std::numeric_limits<double>::infinity();
  for_each({{0, 0}, coarse.cells}, [&](int i, int j) {
    const Points centre = tensor_points({chart.axis(0).centre(i)}, {chart.axis(1).centre(j)});
    least = std::min(least, energy.external(chart.theta(centre)[0]));
  });
  return pointwise("the Gibbs state", [&energy, least](const Point& theta) {
    return std::exp((least - energy.external(theta)) / energy.temperature);
  });
}

}  // namespace

std::optional<ExactSolution> exact_solution(const Case& problem, const Communicator& ranks) {
  const Model& model = problem.model;
  const Energy& energy = model.energy;
  const double end = problem.time.end;
  const bool closed = !problem.mesh.any_periodic();
  const bool quadratic = model.potential->quadratic();
  if (model.exact) {
    const auto formula = [&model, end](const Point& at) {
      return (*model.exact)({at[0], at[1], end});
    };
    return pointwise("exact.density", formula, model.exact->smooth());
  }
  if (energy.scheduled()) return std::nullopt;
  const bool settles = problem.time.steady_tolerance || problem.time.method == TimeMethod::steady;
  if (!model.data && !energy.interaction && energy.temperature > 0 && closed && settles) {
    return gibbs(problem);
  }
  if (settles) return std::nullopt;  // the run need not reach the end time
  if (model.flow) {
    if (quadratic && constant_hessian(*model.potential).isIdentity(1e-14) &&
        model.flow->origin({0, 0}, end)) {
      return carried(problem);
    }
    return std::nullopt;
  }
  if (!closed || energy.confinement || energy.interaction) return std::nullopt;
  if (!model.data && quadratic && model.initial->gaussian())
    return ornstein_uhlenbeck(model, *model.initial->gaussian(), end);
  if (!has_linear_unit(problem) || energy.weight_decay > 0 || energy.temperature > 0)
    return std::nullopt;
  const Translation translation = linear_unit_translation(problem, ranks);
  ExactSolution solution =
      translated("the linear unit's translation in omega", model, translation.shift);
  solution.risk = translation.risk;
  return solution;
}

}  // namespace mirrorflow
