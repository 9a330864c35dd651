#include "points/trainer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "method/stop_risk.hpp"
#include "output/state.hpp"
#include "points/ensemble_diagnostics.hpp"
#include "points/particle_frames.hpp"
#include "points/risk_watch.hpp"

namespace mirrorflow {
namespace {

long next_multiple(long of, long after) { return (after / of + 1) * of; }

class Trainer final : public Method {
 public:
  Trainer(Case problem, const Training& training, const Communicator& ranks, Console& console)
      : problem_(std::move(problem)),
        training_(training),
        console_(console),
        ensemble_(std::make_unique<Ensemble>(problem_, Sampler(problem_), training, ranks)),
        diagnostics_(*ensemble_) {
    diagnostics_.refine();
    take_row(0);
    if (problem_.times().stop_risk) watch_.emplace(*ensemble_, training_, record_.risk);
    // A row costs as much as one update for each example, which is much for a large table.
    const long rows =
        training.rows.value_or(std::clamp<long>(1'000'000 / (diagnostics_.examples() + 1), 1, 100));
    row_gap_ = std::max(1L, (training.updates_by(problem_.times().end) + rows - 1) / rows);
  }

  void describe(const Say& say, Warnings& /*warnings*/) const override {
    if (const std::string note = note_on(training_); !note.empty()) say("note      " + note);
    say(fmt::format("training  {} units by {}: {} updates {}, seed {}", training_.width,
                    optimizer_names[static_cast<std::size_t>(training_.optimizer)],
                    training_.updates_by(problem_.times().end),
                    training_.optimizer == Optimizer::lbfgs
                        ? "on the full batch"
                        : fmt::format("of {} sample(s)", training_.batch),
                    training_.seed));
  }

  /// Goes to the next row, look at the risk or checkpoint, or else for some milliseconds. The state
  /// at an output time is the one after the last update before it.
  void advance() override {
    const long done = ensemble_->updates();
    const double output = *std::ranges::upper_bound(problem_.times().outputs, record_.time);
    const long output_update = training_.updates_by(output);
    const long row_update = std::min(output_update, next_multiple(row_gap_, done));
    long last = std::min(row_update, done + ensemble_->burst());
    if (const long every = problem_.checkpoint.steps; every > 0)
      last = std::min(last, next_multiple(every, done));
    const std::optional<long> look = watch_ ? watch_->next_look(done, last) : std::nullopt;
    last = look.value_or(last);
    update_until(last);

    const bool arrived = watch_ && last > done && (look || last == row_update) && has_arrived();
    if (last == output_update && !arrived) diagnostics_.refine();
    record_.step = last;
    record_.time = last == output_update ? output : last * training_.step / training_.width;
    if (last == row_update || arrived) take_row(row_number_ + 1);
  }

  const Record& measure() const override { return record_; }
  Columns row() const override { return row_; }
  long row_number() const override { return row_number_; }

  void monitor(Warnings& warnings) override {
    if (record_.time < problem_.times().end && !reached_stop_risk(problem_, record_.risk)) return;
    const double held = ensemble_->ranks().sum(static_cast<double>(ensemble_->log().held_back));
    if (held > 0) warnings.add(held_back_warning(held, 1.0 * record_.step * training_.width));
  }

  Json save(const std::filesystem::path& file) const override {
    Json description = ensemble_->save(file);
    description["clock"]["time"] = record_.time;
    description.update({{"row", row_},
                        {"row_number", row_number_},
                        {"update_seconds", seconds_},
                        {"quadrature", diagnostics_.order()},
                        {"quadrature_error", diagnostics_.quadrature_error()}});
    if (watch_) description["risk_watch"] = watch_->save();
    return description;
  }

  bool restore(const std::filesystem::path& file, const Json& description) override {
    if (!ensemble_->restore(file, description)) return false;
    diagnostics_.restore(description.at("quadrature"), description.at("quadrature_error"));
    set_row(description.at("row").get<Columns>(), description.at("row_number"));
    record_.time = description.at("clock").at("time");
    record_.step = ensemble_->updates();
    seconds_ = description.at("update_seconds");
    if (watch_) watch_.emplace(*ensemble_, training_, diagnostics_.risk());
    if (watch_ && description.contains("risk_watch")) watch_->restore(description.at("risk_watch"));
    return true;
  }

  std::vector<Series> series() const override { return {{"particles", ".pvtp"}}; }

  void write_frame(const Series& /*series*/, OutputFolder& folder,
                   const std::string& stem) override {
    write_point_frame(folder, stem, ensemble_->thetas(), ensemble_->omegas());
  }

  State state() override { return {{ensemble_->thetas(), ensemble_->units().masses}}; }

  std::vector<double> predict(std::span<const double> inputs) override {
    return diagnostics_.predict(inputs);
  }

  Json details() override {
    Json details = options_of(training_);
    details.update({{"solve_seconds", seconds_},
                    {"examples", diagnostics_.examples()},
                    {"quadrature_error", diagnostics_.quadrature_error()}});
    if (const std::optional<long> updates = ensemble_->log().converged_after)
      details["converged_after"] = *updates;
    return details;
  }

  Phases& phases() override { return phases_; }

 private:
  void update_until(long updates) {
    const std::optional<long> before = ensemble_->log().converged_after;
    const Stopwatch watch;
    ensemble_->advance_to(updates);
    seconds_ += watch.seconds();
    if (const std::optional<long> now = ensemble_->log().converged_after; now && !before)
      console_.line(fmt::format("converged after {} updates: no step lowers the energy", *now));
  }

  bool has_arrived() {
    const double risk = diagnostics_.risk();
    watch_.value().note(ensemble_->updates(), risk);
    return reached_stop_risk(problem_, risk);
  }

  void take_row(long number) {
    const auto timer = phases_.time(Phase::reduce);
    Columns row = diagnostics_.columns();
    row.insert(row.begin(), {{"time", record_.time}, {"step", record_.step}});
    set_row(std::move(row), number);
  }

  void set_row(Columns row, long number) {
    row_ = std::move(row);
    row_number_ = number;
    record_.risk = value_in(row_, "risk");
    record_.energy = value_in(row_, "energy");
  }

  Phases phases_;
  const Case problem_;
  Training training_;
  Console& console_;
  std::unique_ptr<Ensemble> ensemble_;
  EnsembleDiagnostics diagnostics_;
  std::optional<RiskWatch> watch_;
  long row_gap_ = 1;    // in updates
  double seconds_ = 0;  // of the updates alone
  Columns row_;
  long row_number_ = 0;
  Record record_;  // the present time and step, with the risk and the energy of the row
};

}  // namespace

std::unique_ptr<Method> make_trainer(const Case& problem, const Training& training,
                                     const Communicator& ranks, Console& console) {
  return std::make_unique<Trainer>(problem, training, ranks, console);
}

}  // namespace mirrorflow
