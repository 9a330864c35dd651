#include "points/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/failure.hpp"
#include "core/sobol.hpp"
#include "model/inverse_hessian.hpp"
#include "model/region.hpp"
#include "model/stored_start.hpp"
#include "points/random.hpp"

namespace mirrorflow {

namespace {

/// One of the parts of that size into which an earlier run's points divide, or the first points of
/// one of its sets. A probe that asks for more gets them again.
Sampler::Sample carried_on(const WeightedSets& stored, int set, std::size_t size,
                           const Communicator& ranks) {
  const std::size_t each = stored.weights.size() / stored.sets;
  const std::size_t stride = stored.sets > 1 ? std::max(each, size) : size;
  const auto place = [&](std::size_t k) { return (set * stride + k) % stored.weights.size(); };
  double total = 0;
  for (std::size_t k = 0; k < size; ++k) total += stored.weights[place(k)];
  const auto [first, last] = ranks.share(size);
  Sampler::Sample sample{Points(last - first, stored.thetas.dimension()), {}, {}};
  std::vector<double> theta(stored.thetas.dimension());
  for (std::size_t k = first; k < last; ++k) {
    stored.thetas.load(place(k), theta);
    sample.thetas.store(k - first, theta);
    sample.masses.push_back(stored.weights[place(k)] / total);
    if (!stored.log_densities.empty())
      sample.log_densities.push_back(stored.log_densities[place(k)]);
  }
  return sample;
}

/// A mixture's components, if one of them is so rare that it needs more than its share of points.
InitialDensity::Components strata_of(const InitialDensity& start) {
  InitialDensity::Components parts = start.components();
  std::erase_if(parts, [](const auto& part) { return part.first == 0; });
  const auto rare = [&](const auto& part) { return part.first < least_share(parts.size()); };
  return std::ranges::any_of(parts, rare) ? parts : InitialDensity::Components();
}

/// What becomes of a unit depends most on its direction and on its length, sharply so at kinks, and
/// Sobol points are most even along their own axes. A smooth unit gains only from the spiral in the
/// plane, and only if no mixture's components have to share it.
bool is_polar(const Model& model) {
  if (!model.unit || model.energy.temperature > 0) return false;
  if (model.unit->smooth()) return model.parameters == 2 && model.initial->gaussian();
  return model.parameters == 2 || model.parameters == 3;
}

/// Weights that vanish in the tails speed up the convergence of Sobol points with one or two
/// parameters. With more, or with noise, their inequality costs more than that gains.
double widening_for(const Model& model) {
  if (is_polar(model) && model.parameters == 3) return 1.5;
  if (model.parameters > 2 || model.energy.temperature > 0) return 1;
  // Where cusps part the points' ways, the error comes more from there than from the tails.
  if (is_polar(model) && exponent_at_zero(*model.potential) < 1) return 1.1;
  return 1 + 0.5 / model.parameters;
}

}  // namespace

Sampler::Sampler(const Case& problem)
    : problem_(problem),
      normals_(*problem.model().initial, widening_for(problem.model()), is_polar(problem.model())),
      strata_(strata_of(*problem.model().initial)) {
  if (const std::optional<Gaussian> gaussian = problem.model().initial->gaussian()) {
    Points peak(1, problem.model().parameters);
    peak.store(0, gaussian->mean);
    double logarithm = 0;
    problem.model().initial->evaluate_log(peak, {&logarithm, 1});
    entropy_ = problem.model().parameters / 2.0 - logarithm;
  }
  if (problem.model().initial->normalised()) return;
  if (problem.model().parameters > StartTable::most_parameters) {
    proposal_.emplace(problem);
    return;
  }
  proposal_.emplace(table_.emplace(problem));
  chooser_.emplace(table_->masses());
}

void Sampler::set_rare_parts(RareParts rare) {
  if (std::exchange(rare_, rare) == rare) return;
  strata_.clear();
  if (rare == RareParts::sought) strata_ = strata_of(*problem_.model().initial);
  if (!table_) return;
  proposal_.emplace(table_.emplace(problem_, rare));
  chooser_.emplace(table_->masses());
}

void Sampler::draw(const std::function<void(int, Vector)>& fill, Vector theta) const {
  std::vector<double> uniforms(uniforms_for_start(theta.size()));
  for (int attempt = 0; attempt < 10'000; ++attempt) {
    fill(attempt, uniforms);
    if (proposal_ && !table_) {
      if (proposal_->accepts(problem_, uniforms, theta)) return;
      continue;
    }
    if (table_) {
      table_->within((*chooser_)(uniforms.back()), uniforms, theta);
    } else {
      problem_.model().initial->draw(uniforms, theta);
    }
    if (may_start_at(problem_, theta)) return;
  }
  throw Refusal(Code::bad_start,
                "almost none of the initial density lies between `mesh.lower` and "
                "mesh.upper:\nmove them over it");
}

Points Sampler::random(std::uint64_t seed, std::size_t size, const Communicator& ranks) const {
  const WeightedSets* stored = problem_.model().initial->stored_points();
  const bool same = stored != nullptr && stored->size() == size &&
                    std::ranges::min(stored->weights) == std::ranges::max(stored->weights);
  const Random numbers(seed, size);
  const auto [first, last] = ranks.share(size);
  Points thetas(last - first, problem_.model().parameters);
  std::vector<double> theta(thetas.dimension());
  for (std::size_t k = first; k < last; ++k) {
    const auto fill = [&](int attempt, Vector uniforms) {
      numbers.fill(Stream::start, k, attempt, uniforms);
    };
    same ? stored->thetas.load(k, theta) : draw(fill, theta);
    thetas.store(k - first, theta);
  }
  return thetas;
}

bool Sampler::carries_on() const {
  const WeightedSets* stored = problem_.model().initial->stored_points();
  return stored != nullptr && stored->of_limit;
}

Sampler::Sample Sampler::sobol(int scrambling, std::size_t size, const Communicator& ranks) const {
  const Model& model = problem_.model();
  if (carries_on()) return carried_on(*model.initial->stored_points(), scrambling, size, ranks);
  Sample sample;
  const bool matched = matches_moments_ && !normals_.empty();
  if (proposal_ || (!strata_.empty() && !matched) || problem_.domain().any_periodic() ||
      !is_everything(model.parameters,
                     [&](ConstVector theta) { return model.potential->contains(theta); })) {
    ranks.agree([&] { sample = screened(scrambling, size, ranks); });
    return sample;
  }
  if (matched) {
    auto [thetas, masses] = normals_(problem_.scheme.seed, scrambling, size, ranks);
    sample = {std::move(thetas), std::move(masses), {}};
  } else {
    ranks.agree([&] { sample = plain(scrambling, size, ranks); });
  }
  if (!model.initial->has_density()) return sample;
  sample.log_densities.resize(sample.masses.size());
  model.initial->evaluate_log(sample.thetas, sample.log_densities);
  for (std::size_t k = 0; k < sample.masses.size() && entropy_; ++k)
    sample.entropy_correction += sample.masses[k] * (*entropy_ + sample.log_densities[k]);
  return sample;
}

Sampler::Sample Sampler::plain(int scrambling, std::size_t size, const Communicator& ranks) const {
  const Model& model = problem_.model();
  const auto [first, last] = ranks.share(size);
  Sample sample{Points(last - first, model.parameters),
                std::vector(last - first, 1.0 / static_cast<double>(size)),
                {}};
  std::vector<double> uniforms(uniforms_for_start(model.parameters));
  std::vector<double> theta(model.parameters);
  ScrambledSobol sequence(uniforms.size(), problem_.scheme.seed, scrambling);
  sequence.skip(first);
  for (std::size_t k = 0; k < last - first; ++k) {
    sequence.next(uniforms);
    model.initial->transform(uniforms, theta);
    sample.thetas.store(k, theta);
  }
  return sample;
}

/// Every rank goes through the whole sequence, since it cannot know which points the others skip.
Sampler::Sample Sampler::screened(int scrambling, std::size_t size,
                                  const Communicator& ranks) const {
  const Model& model = problem_.model();
  const auto [first, last] = ranks.share(size);
  Sample sample{Points(last - first, model.parameters), {}, {}};
  std::vector<double> uniforms(uniforms_for_start(model.parameters));
  Points point(1, model.parameters);
  ScrambledSobol sequence(uniforms.size(), problem_.scheme.seed, scrambling);
  std::vector<double> log_weights;
  double attempts = 0;
  // Stratified sampling: a component's weight is divided among the attempts that it has had.
  std::vector<double> shares;
  shares.reserve(strata_.size());
  for (const auto& part : strata_)
    shares.push_back(std::max(part.first, least_share(strata_.size())));
  const Chooser stratum_at(shares);
  std::vector<double> attempts_in(strata_.size());
  std::vector<std::size_t> strata;
  while (log_weights.size() < size) {
    if (++attempts > 1000 * (static_cast<double>(log_weights.size()) + 10)) {
      throw Refusal(Code::bad_start,
                    "almost none of the initial density lies where a point may start.\nMove "
                    "mesh.lower and mesh.upper over it");
    }
    sequence.next(uniforms);
    const double log_proposal = proposal_ ? proposal_->transform(uniforms, point.coordinates) : 0;
    const std::size_t stratum = strata_.empty() ? 0 : stratum_at(uniforms[0]);
    if (!strata_.empty()) {
      ++attempts_in[stratum];
      strata_[stratum].second->transform(Uniforms(uniforms).subspan(1), point.coordinates);
    } else if (!proposal_) {
      model.initial->transform(uniforms, point.coordinates);
    }
    if (!may_start_at(problem_, point.coordinates)) continue;
    double log_density = 0;
    if (model.initial->has_density()) model.initial->evaluate_log(point, {&log_density, 1});
    if (std::isinf(log_density)) continue;
    if (const std::size_t k = log_weights.size(); k >= first && k < last) {
      sample.thetas.store(k - first, point.coordinates);
      if (model.initial->has_density()) sample.log_densities.push_back(log_density);
    }
    log_weights.push_back(proposal_ ? log_density - log_proposal : 0);
    if (!strata_.empty()) strata.push_back(stratum);
  }
  for (std::size_t k = 0; k < strata.size(); ++k)
    log_weights[k] = std::log(strata_[strata[k]].first * attempts / attempts_in[strata[k]]);
  const double top = std::ranges::max(log_weights);
  double total = 0;
  for (const double log_weight : log_weights) total += std::exp(log_weight - top);
  for (std::size_t k = first; k < last; ++k)
    sample.masses.push_back(std::exp(log_weights[k] - top) / total);
  sample.log_total = top + std::log(total / attempts);
  for (double& log_density : sample.log_densities) log_density -= sample.log_total;
  return sample;
}

}  // namespace mirrorflow
