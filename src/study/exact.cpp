#include "study/exact.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>

#include "mesh/integrate.hpp"
#include "model/region.hpp"
#include "model/terms.hpp"
#include "study/linear_unit.hpp"

namespace mirrorflow {
namespace {

/// Gauss points along a cell's side: enough to leave order 4 the larger error.
constexpr int points = 4;

// With fewer than three parameters, matrices go on as the identity and vectors as zero.

Eigen::Matrix3d symmetric(const std::vector<double>& entries, int dimension) {
  Eigen::Matrix3d matrix = Eigen::Matrix3d::Identity();
  for (int k = 0; k < dimension * dimension; ++k) matrix(k / dimension, k % dimension) = entries[k];
  return matrix;
}

Eigen::Vector3d column(const Point& point) { return {point[0], point[1], point[2]}; }

Eigen::Matrix3d constant_hessian(const Model& model) {
  std::vector<double> entries(model.parameters * model.parameters);
  model.potential->hessian(Point::filled(model.parameters, 1), entries);
  return symmetric(entries, model.parameters);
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
            const Point anywhere = mesh.chart().theta(mesh.centre({}));
            const auto origins = [&](const Points& at) {
              Points omegas = mesh.chart().omega(at);
              for (std::size_t k = 0; k < at.size(); ++k) {
                Point back = omegas[k];
                for (std::size_t d = 0; d < back.size(); ++d) back[d] -= shift[d];
                omegas.set(
                    k, potential.contains_mirror(back) ? back : Point::filled(at.dimension(), NAN));
              }
              Points thetas = at;
              potential.inverse_gradient_many(at.size(), omegas.coordinates, thetas.coordinates);
              return thetas;
            };
            const auto start = [&](Points thetas, std::span<double> values) {
              // A cell with no origin has a Jacobian of NaN, whatever density it is given here.
              for (std::size_t k = 0; k < thetas.size(); ++k) {
                if (column(thetas[k]).hasNaN()) thetas.set(k, anywhere);
              }
              model.initial->evaluate(thetas, values);
            };
            CellArray masses = mapped_masses(mesh, origins, start, points);
            for_each(mesh.cells(), [&](const Index& cell) {
              if (std::isnan(masses[cell])) masses[cell] = 0;
            });
            return masses;
          }};
}

/// The prescribed flows keep volumes, so with H = I the density is the start's at the origin.
ExactSolution carried(const Case& problem) {
  return {"the start, carried by the prescribed flow", [&problem](const Mesh& mesh) {
            const Model& model = problem.model();
            const auto density = [&](const Points& thetas, std::span<double> values) {
              Points origins = thetas;
              for (std::size_t k = 0; k < thetas.size(); ++k) {
                std::vector<double> origin =
                    *model.flow->origin(thetas[k].list(), problem.times().end);
                for (int d = 0; d < mesh.dimension(); ++d) {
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
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> eigen(constant_hessian(model));
  const Eigen::Matrix3d& axes = eigen.eigenvectors();
  Eigen::Vector3d decay;
  Eigen::Vector3d gained;
  for (int d = 0; d < most_mesh_dimensions; ++d) {
    const double slow_time = time / eigen.eigenvalues()[d];
    const double lambda = model.energy.weight_decay;
    decay[d] = std::exp(-lambda * slow_time);
    gained[d] = model.energy.temperature *
                (lambda > 0 ? -std::expm1(-2 * lambda * slow_time) / lambda : 2 * slow_time);
  }
  const Eigen::Matrix3d flow = axes * decay.asDiagonal() * axes.transpose();
  const Eigen::Vector3d mean = flow * column(Point(start.mean));
  Eigen::Matrix3d covariance = flow * symmetric(start.covariance, model.parameters) * flow +
                               axes * gained.asDiagonal() * axes.transpose();
  // A variance that decays away would spoil the inverse.
  for (int d = model.parameters; d < most_mesh_dimensions; ++d) covariance(d, d) = 1;
  const Eigen::Matrix3d precision = covariance.inverse();
  return pointwise("the Gaussian under weight decay and temperature", [=](const Point& theta) {
    const Eigen::Vector3d offset = column(theta) - mean;
    return std::exp(-offset.dot(precision * offset) / 2);
  });
}

ExactSolution gibbs(const Case& problem) {
  // Measured from its least value on a coarse mesh, lest exp(−U/τ) overflow or vanish.
  const Energy& energy = problem.model().energy;
  MeshSettings coarse = problem.mesh;
  coarse.cells.assign(coarse.dimension(), 64);
  const Chart chart(coarse, *problem.posed);
  double least = std::numeric_limits<double>::infinity();
  for_each(Block::cube(chart.dimension(), 64), [&](const Index& cell) {
    Point centre = chart.lower();
    for (int d = 0; d < chart.dimension(); ++d) centre[d] = chart.axis(d).centre(cell[d]);
    least = std::min(least, energy.external(chart.theta(centre)));
  });
  return pointwise("the Gibbs state", [&energy, least](const Point& theta) {
    return std::exp((least - energy.external(theta)) / energy.temperature);
  });
}

}  // namespace

std::optional<ExactSolution> exact_solution(const Case& problem, const Communicator& ranks) {
  const Model& model = problem.model();
  const Energy& energy = model.energy;
  const double end = problem.times().end;
  const bool closed = !problem.domain().any_periodic();
  const bool quadratic = model.potential->quadratic();
  if (model.exact) {
    const auto formula = [&model, end](const Point& at) {
      std::array arguments{end, end, end, end};
      std::ranges::copy(at, arguments.begin());
      return (*model.exact)(std::span<const double>(arguments).first(at.size() + 1));
    };
    return pointwise("exact.density", formula, model.exact->smooth());
  }
  if (energy.scheduled() || is_driven(model)) return std::nullopt;
  const bool settles =
      problem.times().steady_tolerance || problem.steps.method == TimeMethod::steady;
  if (!model.data && !energy.interaction && energy.temperature > 0 && closed && settles) {
    return gibbs(problem);
  }
  if (settles) return std::nullopt;  // the run need not reach the end time
  if (model.flow) {
    if (quadratic && constant_hessian(model).isIdentity(1e-14) &&
        model.flow->origin(std::vector(model.parameters, 0.0), end)) {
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
