// −Σ w ∂₂ℓ(y, h(x)) ∇σ(x, θ) over the examples, where h(x) = Σ mass · σ(x, θ) over the points.
#include <algorithm>

#include "backend/lattice_sums.hpp"
#include "backend/single_row_sums.hpp"
#include "core/device.hpp"
#include "velocity/moments.hpp"
#include "velocity/rounding_check.hpp"
#include "velocity/terms.hpp"

namespace mirrorflow {
namespace {

class RiskTerm final : public CoupledTerm {
 public:
  RiskTerm(const Model& model, const Summation& summation, Precision precision)
      : unit_(*model.unit),
        loss_(*model.loss),
        summation_(summation),
        ranks_(summation.ranks),
        workload_{summation.examples.empty() ? 1 : summation.examples.front().size(),
                  summation.points, summation.device, false, ranks_.size()},
        direct_(backend_for(unit_, workload_)),
        single_row_(single_row_sums(unit_)) {
    if (summation.full_precision) precision = Precision::full;
    if (precision == Precision::automatic &&
        RoundingCheck::worthwhile(unit_, workload_.rows,
                                  std::max(summation.points, summation.run_points),
                                  summation.interpolation))
      rounding_.emplace(unit_, summation.examples.front(), summation.interpolation);
    const std::optional<UnitForm> form = form_of(unit_);
    workload_.single = form && !form->width && (precision == Precision::single || rounding_);
    if (workload_.single) single_ = backend_for(unit_, workload_);
    if (summation.interpolation > 0 && !summation.examples.empty())
      lattice_ = LatticeSums::of(unit_, summation.examples.at(0), summation.interpolation,
                                 workload_, ranks_.rank(), (single_ ? single_ : direct_)->cost);
  }

  double add(const Request& request, PointSet& set) override {
    const Samples& examples =
        summation_.examples.at(summation_.examples.size() > 1 ? request.set : 0);
    Backend& backend = request.direct ? *direct_ : quickest(set.thetas);
    set.interpolated = &backend == lattice_.get();
    set.single = &backend == single_.get();
    set.predictions.assign(request.predictions.begin(), request.predictions.end());
    const bool held = request.kinks_at != nullptr && !unit_.smooth();
    if (held)
      set.predictions =
          predictions_of(backend, unit_.outputs(), examples.xs(), set.thetas, set.masses, ranks_);
    add_sums(backend, examples, held ? *request.kinks_at : set.thetas, set.masses, 1,
             request.curvature, set.predictions, set.velocities);
    const bool curved = request.curvature != nullptr;
    // A card has no lattice, but its work is counted as if it had.
    if (summation_.device != Device::cpu) return seconds(summation_.points, request.direct, curved);
    return (held ? 1.5 : 1) * backend.cost.seconds(workload_.rows, workload_.points, curved);
  }

  void add_estimate(Draw& draw, double weight, const Points& thetas, Points& sums) override {
    equal_masses_.resize(thetas.size(), 1 / static_cast<double>(summation_.points));
    drawn_predictions_.clear();
    add_sums(draw.examples.labels.size() == 1 ? *single_row_ : quickest(thetas), draw.examples,
             thetas, equal_masses_, weight, nullptr, drawn_predictions_, sums);
  }

  double seconds(std::size_t points, bool direct, bool curved) const override {
    const auto of = [&](const Cost& cost) { return cost.seconds(workload_.rows, points, curved); };
    const double summed = of((single_ && !direct ? single_ : direct_)->cost);
    return lattice_ && !direct ? std::min(summed, of(lattice_->usual_cost())) : summed;
  }

 private:
  /// Of those whose error is within the tolerance at these points. All ranks get the same.
  Backend& quickest(const Points& thetas) {
    if (lattice_ && summation_.device == Device::cpu && lay_lattice(thetas)) return *lattice_;
    return single_ && (!rounding_ || rounding_->allows(thetas, summation_.points, ranks_))
               ? *single_
               : *direct_;
  }

  bool lay_lattice(const Points& thetas) {
    std::vector<double> reach = lattice_->reach_of(thetas);
    ranks_.max(reach);
    const std::span<unsigned char> marks = lattice_->mark_nodes(reach, thetas);
    if (marks.empty()) return false;
    MPI_Allreduce(MPI_IN_PLACE, marks.data(), static_cast<int>(marks.size()), MPI_UNSIGNED_CHAR,
                  MPI_BOR, ranks_.handle());
    return lattice_->select_nodes();
  }

  void add_over_ranks(std::span<double> parts) const {
    if (!parts.empty()) ranks_.sum(parts);
  }

  /// Adds `weight` times the velocity. The predictions are found on the way if they come in empty.
  void add_sums(Backend& backend, const Samples& examples, const Points& thetas,
                std::span<const double> masses, double weight, Curvature* curvature,
                std::vector<double>& predictions, Points& velocities) {
    const bool own = predictions.empty();
    const std::size_t outputs = unit_.outputs();
    predictions.resize(examples.labels.size());
    backend.start(thetas, own ? masses : std::span<const double>(), curvature);
    if (own) add_over_ranks(backend.node_masses());
    std::size_t each = backend.block_rows(true);
    if (each < examples.size()) {  // the blocks are then made about equal
      const std::size_t blocks = (examples.size() + each - 1) / each;
      each = std::min(each, ((examples.size() + blocks - 1) / blocks + 7) / 8 * 8);
    }
    for (std::size_t first = 0, rows = 0; first < examples.size(); first += rows) {
      rows = std::min(each, examples.size() - first);
      const auto wanted = std::span(predictions).subspan(first * outputs, rows * outputs);
      coefficients_.resize(wanted.size());
      backend.predict(examples.xs().part(first, rows), own ? wanted : coefficients_, true);
      if (own) add_over_ranks(wanted);
      weigh_slopes(loss_, examples, wanted, first, coefficients_);
      for (double& entry : coefficients_) entry *= weight;
      backend.pull_back(coefficients_, velocities);
    }
    add_over_ranks(backend.node_velocities());
    backend.finish(velocities);
  }

  const Unit& unit_;
  const Loss& loss_;
  const Summation& summation_;
  const Communicator& ranks_;
  Workload workload_;
  std::unique_ptr<Backend> direct_;  // in double precision
  std::unique_ptr<Backend> single_row_;
  std::unique_ptr<Backend> single_;
  std::optional<RoundingCheck> rounding_;  // unless the case asks for a precision
  std::unique_ptr<LatticeSums> lattice_;
  // A training's updates are too brief to allocate these anew.
  std::vector<double> coefficients_;
  std::vector<double> equal_masses_;
  std::vector<double> drawn_predictions_;
};

}  // namespace

std::unique_ptr<CoupledTerm> risk_term(const Model& model, const Summation& summation,
                                       Precision precision) {
  return std::make_unique<RiskTerm>(model, summation, precision);
}

}  // namespace mirrorflow
