#include "study/train.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "case/case_file.hpp"
#include "case/identity.hpp"
#include "core/dense.hpp"
#include "core/failure.hpp"
#include "formats/history.hpp"
#include "formats/state.hpp"
#include "formats/summary.hpp"
#include "method/stop_risk.hpp"
#include "particles/ensemble_diagnostics.hpp"
#include "particles/particle_frames.hpp"
#include "study/risk_watch.hpp"

namespace mirrorflow {
namespace {

Json described(const Training& training) {
  const Optimizer optimizer = training.optimizer;
  Json settings{{"width", training.width},
                {"seed", training.seed},
                {"step", training.step},
                {"batch", training.batch},
                {"optimizer", optimizer_names[static_cast<std::size_t>(optimizer)]}};
  if (has_momentum(optimizer)) settings["momentum"] = training.momentum;
  if (has_decay(optimizer)) settings["decay"] = training.decay;
  if (has_damping(optimizer)) settings["damping"] = training.damping;
  return settings;
}

/// The training loop and what it writes.
class TrainingRun {
 public:
  TrainingRun(const Case& problem, const Training& training, const Job& job)
      : problem_(problem),
        training_(training),
        job_(job),
        ensemble_(problem, Sampler(problem), training, job.ranks),
        diagnostics_(ensemble_),
        total_(training.updates_by(problem.time.end)),
        folder_(job.output, job.existing, job.ranks) {
    diagnostics_.refine();
    diagnostics_.columns();  // a start that cannot be measured must not cost the earlier results
    std::vector<std::string> names = ParticleFrames::names(problem);
    names.insert(names.end(), {summary_name, "case.toml", History::name});
    folder_.start_afresh(names, inputs_of(problem, folder_.path() / "case.toml"));
    folder_.write("case.toml", to_toml(problem));
    history_.emplace(folder_, 0);
    if (problem.output.frames) frames_.emplace(problem, folder_);
    identity_ = training_identity(problem, training, job.ranks);
    if (problem.time.stop_risk) {
      risk_watch_.emplace(*problem.time.stop_risk, diagnostics_.risk());
      arrived_ = reached_stop_risk(problem, diagnostics_.risk());
    }
  }

  void operator()(std::optional<long> rows) {
    job_.console.line(fmt::format(
        "training  {} units by {}: {} updates {}, seed {}", training_.width,
        described(training_)["optimizer"].get<std::string>(), total_,
        training_.optimizer == Optimizer::lbfgs ? "on the full batch"
                                                : fmt::format("of {} sample(s)", training_.batch),
        training_.seed));
    summarise("running");
    job_.console.start_progress();
    try {
      // A row costs as much as one update for each example, which is much for a large table.
      march(rows.value_or(std::clamp<long>(1'000'000 / (diagnostics_.examples() + 1), 1, 100)));
    } catch (const SolverFailure& failure) {
      summarise(stopped_ ? "stopped" : "failed", failure.what());
      throw;
    } catch (const std::exception& error) {
      mark_failed(folder_, error.what(), Json::object());
      throw;
    }
    if (const double held = job_.ranks.sum(static_cast<double>(ensemble_.held_back())); held > 0) {
      warnings_.push_back(held_back_warning(held, 1.0 * total_ * training_.width));
      job_.console.warning(warnings_.back());
    }
    if (const std::string text =
            stop_risk_warning(problem_, final_.at("time"), final_.value("risk", 0.0));
        !text.empty())
      job_.console.warning(warnings_.emplace_back(text));
    summarise("finished");
    if (const std::optional<long> updates = ensemble_.converged_after())
      job_.console.line(
          fmt::format("converged after {} updates: no step lowers the energy", *updates));
    job_.console.line(fmt::format("finished  {}, trained in {}", state_, duration_text(seconds_)));
  }

 private:
  double time_now() const { return ensemble_.updates() * training_.step / training_.width; }

  void march(long rows) {
    const long gap = std::max(1L, (total_ + rows - 1) / rows);
    for (const double time : problem_.output.times) {
      const long due = training_.updates_by(time);
      for (long next = (ensemble_.updates() / gap + 1) * gap; next < due; next += gap) {
        watch_until(next);
        if (arrived_) return output(time_now());
        record(time_now());
      }
      watch_until(due);
      if (arrived_) return output(ensemble_.updates() == due ? time : time_now());
      diagnostics_.refine();
      output(time);
    }
  }

  /// Stops short where the risk has fallen to time.stop_risk.
  void watch_until(long updates) {
    if (!risk_watch_) return advance_to(updates);
    while (!arrived_ && ensemble_.updates() < updates) {
      advance_to(std::min(updates, risk_watch_->next_update()));
      const double risk = diagnostics_.risk();
      risk_watch_->note(ensemble_.updates(), risk);
      arrived_ = reached_stop_risk(problem_, risk);
    }
  }

  void output(double time) {
    record(time);
    if (frames_) frames_->add(time, ensemble_, diagnostics_);
    if (!frames_ && !arrived_ && time < problem_.time.end) return;
    const Points& thetas = ensemble_.thetas();
    write_state(folder_, states_++, time, problem_,
                {{thetas, std::vector(thetas.size(), 1.0 / static_cast<double>(training_.width))}});
  }

  void advance_to(long updates) {
    const Stopwatch watch;
    stopped_ = !ensemble_.advance_to(updates, [&] {
      job_.console.progress(1.0 * ensemble_.updates() / total_, state_);
      return !job_.stop.due();
    });
    seconds_ += watch.seconds();
    if (!stopped_) return;
    throw SolverFailure(
        fmt::format("stopped by a signal after {} of {} updates, with no checkpoint",
                    ensemble_.updates(), total_));
  }

  void record(double time) {
    const EnsembleDiagnostics::Columns columns = diagnostics_.columns();
    Columns row{{"time", time}, {"step", ensemble_.updates()}};
    row.insert(row.end(), columns.begin(), columns.end());
    history_->add(row);
    final_ = {{"time", time}, {"step", ensemble_.updates()}};
    for (const auto& [name, value] : columns) final_[name] = value;
    state_ = fmt::format("t = {:.6g}  {} {:.7g}", time, columns[0].first, columns[0].second);
  }

  void summarise(std::string_view status, const std::string& error = {}) {
    Json details = described(training_);
    details.update({{"steps", ensemble_.updates()},
                    {"solve_seconds", seconds_},
                    {"instruction_set", instruction_set()},
                    {"examples", diagnostics_.examples()},
                    {"quadrature_error", diagnostics_.quadrature_error()},
                    {"final", final_},
                    {"notes", problem_.notes},
                    {"identity", identity_},
                    {"warnings", warnings_}});
    if (ensemble_.converged_after()) details["converged_after"] = *ensemble_.converged_after();
    if (problem_.table) details["data"] = table_details(problem_);
    if (!error.empty()) details["error"] = error;
    write_summary(folder_, "train", status, details);
  }

  const Case& problem_;
  const Training& training_;
  const Job& job_;
  Ensemble ensemble_;
  EnsembleDiagnostics diagnostics_;
  long total_;
  OutputFolder folder_;
  std::optional<History> history_;
  std::optional<ParticleFrames> frames_;
  Json final_ = Json::object();
  std::string state_;
  std::vector<std::string> warnings_;
  double seconds_ = 0;
  bool stopped_ = false;
  Settings identity_;
  std::optional<RiskWatch> risk_watch_;
  bool arrived_ = false;  // at time.stop_risk
  long states_ = 0;
};

}  // namespace

Settings training_identity(const Case& problem, const Training& training,
                           const Communicator& ranks) {
  Settings identity = identity_of(problem, ranks);
  // Unlike a run, it cannot go on to another end.
  for (const auto& [key, value] : settings_of(problem)) {
    if (key == "time.end" || key == "time.stop_risk") identity[key] = value;
  }
  const Json options = described(training);
  for (const auto& [name, value] : options.items()) identity["--" + name] = value.dump();
  return identity;
}

std::vector<std::string> notes_of(const Case& problem, const Training& training) {
  std::vector<std::string> notes = problem.notes;
  if (training.optimizer != Optimizer::mirror)
    notes.emplace_back("this optimizer ignores the potential, and the PDE is not its limit");
  return notes;
}

void train(const Case& problem, const Training& training, std::optional<long> rows,
           const Job& job) {
  require_trainable(problem, training);
  // A sweep says what its members have in common only once.
  if (job.existing != Existing::resume_member) {
    for (const std::string& note : notes_of(problem, training))
      job.console.line("note      " + note);
  }
  TrainingRun(problem, training, job)(rows);
}

}  // namespace mirrorflow
