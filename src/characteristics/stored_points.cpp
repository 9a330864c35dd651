#include "characteristics/stored_points.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "formats/checkpoint.hpp"

namespace mirrorflow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(IntegratorState, time, step, step_size,
                                                linear_iterations, was_implicit, proposed_step,
                                                previous_error, peaks, implicit, other_step,
                                                explicit_pace, credit, patience, until_switch,
                                                evaluations, retaken, implicit_steps)

namespace {

std::size_t numbers_a_point(const Dynamics& dynamics) {
  return dynamics.problem().model.parameters + (dynamics.carries_density() ? 1 : 0);
}

bool holds_path(const Communicator& ranks) { return ranks.rank() + 1 == ranks.size(); }

/// A sum of a hash of each number's place and bits, so the same on any ranks.
std::string checksum_of(const Dynamics& dynamics, std::span<const double> mine) {
  const Resolution& resolution = dynamics.resolution();
  std::uint64_t place = dynamics.ranks().share(resolution.set_size).first * resolution.sets *
                        numbers_a_point(dynamics);
  std::uint64_t sum = 0;
  for (const double number : mine) sum += XXH3_64bits_withSeed(&number, sizeof number, place++);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, dynamics.ranks().handle());
  return fmt::format("{:016x}", sum);
}

}  // namespace

Json save_points(const std::filesystem::path& file, const Dynamics& dynamics,
                 const PointIntegrator& integrator, const PredictionHistory& path) {
  const PointSets& sets = integrator.sets();
  const std::size_t each = numbers_a_point(dynamics);
  std::vector<double> numbers(sets.front().masses.size() * sets.size() * each);
  for (std::size_t k = 0; k < numbers.size() / each; ++k) {
    const PointSet& set = sets[k % sets.size()];
    const Vector point = Vector(numbers).subspan(k * each, each);
    set.omegas.load(k / sets.size(), point);
    if (dynamics.carries_density()) point.back() = set.log_densities[k / sets.size()];
  }
  if (holds_path(dynamics.ranks()))
    numbers.insert(numbers.end(), path.predictions.begin(), path.predictions.end());
  write_numbers(file, numbers, dynamics.ranks());
  return {{"checksum", checksum_of(dynamics, numbers)},
          {"clock", nlohmann::json(integrator.state())},
          {"path", {{"times", path.times}, {"numbers", path.predictions.size()}}}};
}

bool restore_points(const std::filesystem::path& file, const Json& description,
                    const Dynamics& dynamics, PointIntegrator& integrator,
                    PredictionHistory& path) {
  const Communicator& ranks = dynamics.ranks();
  PointSets sets = integrator.sets();
  const std::size_t each = numbers_a_point(dynamics);
  const std::size_t points = sets.front().masses.size() * sets.size();
  const std::size_t predictions = description.at("path").at("numbers");
  std::vector<double> numbers(points * each + (holds_path(ranks) ? predictions : 0));
  if (!read_numbers(file, numbers, ranks)) return false;
  if (description.at("checksum") != checksum_of(dynamics, numbers)) return false;
  for (std::size_t k = 0; k < points; ++k) {
    PointSet& set = sets[k % sets.size()];
    const ConstVector point = ConstVector(numbers).subspan(k * each, each);
    set.omegas.store(k / sets.size(), point);
    if (dynamics.carries_density()) set.log_densities[k / sets.size()] = point.back();
  }
  path.times = description.at("path").at("times").get<std::vector<double>>();
  path.predictions.assign(numbers.begin() + static_cast<std::ptrdiff_t>(points * each),
                          numbers.end());
  ranks.broadcast(path.predictions, ranks.size() - 1);
  integrator.restart(std::move(sets),
                     nlohmann::json(description.at("clock")).get<IntegratorState>());
  return true;
}

}  // namespace mirrorflow
