#include "study/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/failure.hpp"
#include "core/value.hpp"
#include "finite_volume/velocity/shared_set_up.hpp"
#include "input/case_file.hpp"
#include "input/chosen_keys.hpp"
#include "input/identity.hpp"
#include "method/error_bounds.hpp"
#include "output/checkpoint.hpp"
#include "output/state.hpp"
#include "run/methods.hpp"
#include "run/resume.hpp"
#include "run/run_case.hpp"
#include "study/member_queue.hpp"
#include "study/study_folder.hpp"
#include "study/sweep_tables.hpp"

namespace mirrorflow {
namespace {

using Variant = Variants::Variant;

constexpr const char* start_key = "initial.folder";

/// Whether one rank holds it with ease.
bool is_small(const Case& problem, const std::optional<Training>& training) {
  constexpr double most_cells = 512 * 512;
  constexpr double most_coordinates = 1 << 20;
  if (!training && problem.scheme.method == SchemeMethod::upwind)
    return problem.mesh.cell_count() <= most_cells;
  const double points = training ? training->width : problem.scheme.points;
  return points * problem.model().parameters <= most_coordinates;
}

/// Does the work, and names the member in any error.
template <class Work>
auto for_member(const Variant& variant, const Work& work) {
  const auto named = [&](const std::exception& error) {
    Diagnostic cause = cause_of(error);
    cause.member = "with " + excerpt(variant.label);
    return cause;
  };
  try {
    return work();
  } catch (const InputError& error) {
    throw Refusal(named(error));
  } catch (const RunError& error) {
    throw Failure(named(error));
  }
}

class Sweep {
 public:
  Sweep(const SweepPlan& plan, const Job& job)
      : plan_(plan), all_(plan.variants.all), job_(job), folder_(job, "sweep") {}

  bool operator()() {
    remember_members();
    std::vector<std::string> names{summary_name, sweep_table_name, histories_name};
    for (const Variant& variant : all_) {
      names.push_back(variant.folder + '/');
      for_member(variant, [&] { survey(variant); });
    }
    const auto chains = std::ranges::count_if(all_, [](const Variant& v) { return !v.follows; });
    const int ranks = job_.ranks.size();
    const bool apart = ranks > 1 && chains >= ranks && all_small_ && !plan_.share_ranks;
    if (apart) {
      job_.ranks.agree([&] {
        for (std::size_t k = job_.ranks.rank(); k < all_.size(); k += ranks)
          check(all_[k], Communicator::self());
      });
    } else {
      for (const Variant& variant : all_) check(variant, job_.ranks);
    }
    // A member that is no longer asked for must be of this case too.
    for (const std::string& name : folder_.stored_members()) {
      if (overrides_.contains(name) && std::ranges::find(names, name + '/') == names.end())
        check_dropped(name);
    }
    folder_.begin(names, inputs_);
    if (!folder_.summary()) save("running");
    try {
      apart ? run_apart() : run_together();
    } catch (const std::exception& error) {
      mark_failed(folder_, error.what(), Json::object());
      throw;
    }
    job_.ranks.on_root([&] { write_histories(folder_.path(), plan_.variants, finished_); });
    save(finished_.size() == all_.size() ? "finished" : "stopped");
    return finished_.size() == all_.size();
  }

 private:
  /// The overrides of each member so far, and whom it follows, by its folder.
  void remember_members() {
    if (folder_.summary()) {
      overrides_ = folder_.summary()->at("overrides");
      follows_ = folder_.summary()->at("follows");
    }
    for (const std::string& name : folder_.stored_members()) {
      // The summary may be lost, or may not list it. Plain overrides are their folder's name.
      if (!overrides_.contains(name) && !Variants::is_abridged(name))
        overrides_[name] = split(name, ',');
    }
    for (const Variant& variant : all_) {
      overrides_[variant.folder] = variant.overrides;
      if (!variant.follows) continue;
      follows_[variant.folder] = *variant.follows;
      followed_.insert(*variant.follows);
    }
  }

  Case load(const Variant& variant, const Communicator& ranks, bool with_start = true) const {
    std::vector<std::string> overrides = variant.case_overrides();
    if (variant.follows && with_start) {
      const auto start = std::filesystem::absolute(folder_.path() / *variant.follows);
      overrides.push_back(
          fmt::format("initial={{type = \"run\", folder = {}}}", Value::of(start.string()).toml()));
    }
    return plan_.load(overrides, ranks);
  }

  Json summary_of(const std::string& name, const Communicator& ranks) const {
    std::string text = ranks.is_root() ? stored_text(folder_.path() / name / summary_name) : "";
    ranks.broadcast(text);
    return parse_summary(text);
  }

  /// Empty if the member has none that can be read.
  Settings stored_identity(const std::string& name, const Communicator& ranks) const {
    if (const Json summary = summary_of(name, ranks); summary.contains("identity"))
      return summary.at("identity");
    return read_description(folder_.path() / name / checkpoint_names[0], ranks)
        .value_or(Json::object())
        .value("identity", Settings());
  }

  /// Whether it has finished, but lacks the state from which another is to start.
  bool has_lost_its_end(const Variant& variant, const Communicator& ranks) const {
    if (!followed_.contains(variant.folder) ||
        summary_of(variant.folder, ranks).value("status", "") != "finished")
      return false;
    try {
      ranks.on_root([&] { StoredState(folder_.path() / variant.folder, std::nullopt, "").read(); });
      return false;
    } catch (const InputError&) {
      return true;
    }
  }

  /// Whether the member started from the end of the same one as now, but that is gone or has moved
  /// on. If so, it is run again.
  bool is_outdated(const Variant& variant, const Communicator& ranks) const {
    if (!variant.follows) return false;
    const std::string start = '/' + *variant.follows + "\"\n";
    const auto stored_case = folder_.path() / variant.folder / case_name;
    if (!ranks.any(ranks.is_root() && stored_text(stored_case).find(start) != std::string::npos))
      return false;
    const Settings stored = stored_identity(variant.folder, ranks);
    if (!stored.contains(start_key)) return false;
    try {
      return load(variant, ranks).file_hashes.at(start_key) != stored.at(start_key);
    } catch (const InputError&) {
      return true;  // any other cause comes up again when it is loaded without that start
    }
  }

  /// Throws InputError if the member was stored for another case.
  void require_same_member(const std::string& name, const Case& problem,
                           const std::optional<Training>& training,
                           const Communicator& ranks) const {
    Settings stored = stored_identity(name, ranks);
    if (stored.empty()) return;
    Settings now =
        training ? identity_of(problem, &*training) : identity_of(with_chosen(problem, stored));
    for (Settings* settings : {&stored, &now}) {
      std::erase_if(*settings, [&](const auto& entry) {
        // A start from units also changes the defaults of keys that a training does not use.
        const std::string& key = entry.first;
        return outdated_.contains(name) &&
               (key.starts_with("initial.") ||
                (training && (key.starts_with("scheme.") || key.starts_with("mesh."))));
      });
    }
    require_resumable(stored, now, folder_.path() / name, training.has_value());
  }

  bool is_stored(const Variant& variant) const {
    return folder_.stored_members().contains(variant.folder);
  }

  bool has_start(const Variant& variant) const {
    return is_stored(variant) && !outdated_.contains(variant.folder);
  }

  /// Reads the member's case, for its notes, its size and its input files.
  void survey(const Variant& variant) {
    if (is_stored(variant) && is_outdated(variant, job_.ranks)) outdated_.insert(variant.folder);
    const Case problem = load(variant, job_.ranks, has_start(variant));
    const std::optional<Training> training = plan_.training(variant.training_options());
    std::vector<Message> notes = problem.notes;
    if (training && !note_on(*training).empty()) notes.emplace_back(note_on(*training));
    for (const Message& note : notes) {
      if (notes_.insert(note.text()).second) job_.console.note(note);
    }
    all_small_ = all_small_ && is_small(problem, training);
    std::ranges::copy(inputs_of(problem), std::back_inserter(inputs_));
  }

  /// A member whose start does not exist yet is tried with the case's own.
  void check(const Variant& variant, const Communicator& ranks) const {
    for_member(variant, [&] {
      const Case problem = load(variant, ranks, has_start(variant));
      const std::optional<Training> training = plan_.training(variant.training_options());
      if (training) preflight(problem, ranks, &*training);
      if (!training && !outdated_.contains(variant.folder)) {
        folder_.check_on(ranks, variant.folder, problem);
      } else if (is_stored(variant)) {
        require_same_member(variant.folder, problem, training, ranks);
      }
    });
  }

  void check_dropped(const std::string& name) {
    Variant variant{.values = {}, .overrides = overrides_.at(name), .label = name, .folder = name};
    if (follows_.contains(name)) variant.follows = follows_.at(name).get<std::string>();
    if (is_outdated(variant, job_.ranks)) outdated_.insert(name);
    const Case problem = load(variant, job_.ranks, has_start(variant));
    const std::optional<Training> training = plan_.training(variant.training_options());
    if (training || outdated_.contains(name))
      return require_same_member(name, problem, training, job_.ranks);
    folder_.stored_case(name, problem);
  }

  /// False if it stopped early.
  bool run_member(const Variant& variant, const Communicator& ranks) {
    const Job job{ranks,     job_.console, job_.output / variant.folder, Existing::resume_member,
                  job_.stop, job_.shared};
    return for_member(variant, [&] {
      const Case problem = load(variant, ranks);
      if (is_outdated(variant, ranks) || has_lost_its_end(variant, ranks)) {
        job_.console.note("Its start has changed or its last state is lost, so it is run again.");
        OutputFolder(job.output, job.existing, ranks).start_afresh({}, inputs_of(problem));
      }
      const std::optional<Training> training = plan_.training(variant.training_options());
      return run_case(problem, job, {.brief = true}, training ? &*training : nullptr).finished;
    });
  }

  void announce(std::size_t k) const { job_.console.member(k, all_.size(), all_[k].label); }

  void collect(std::size_t k, const Communicator& ranks) {
    Json summary = summary_of(all_[k].folder, ranks);
    summary.erase("identity");
    summary.erase("error_sources");
    summary.erase("refinement");
    finished_[k] = std::move(summary);
  }

  void report(std::size_t k) const {
    const Json& summary = finished_.at(k);
    const Json& last = summary.at("final");
    const std::string name = last.value("risk", Json(0)) != 0 ? "risk" : "energy";
    if (!last.value(name, Json()).is_number()) return;
    const double value = last.at(name);
    const Json error = summary.value("errors", Json::object()).value(name, Json());
    job_.console.line(
        fmt::format("{:9} {}", name,
                    error.is_number() ? with_error(value, error) : fmt::format("{:.7g}", value)));
  }

  void run_together() {
    // The table is written whole, so a long one is written less often.
    constexpr double seconds_for_each_row = 1e-3;
    Stopwatch since_saved;
    for (std::size_t k = 0; k < all_.size(); ++k) {
      announce(k);
      if (!run_member(all_[k], job_.ranks)) return;
      collect(k, job_.ranks);
      report(k);
      if (job_.ranks.any(since_saved.seconds() < seconds_for_each_row * static_cast<double>(k)))
        continue;
      save("running");
      since_saved = {};
    }
  }

  void run_apart() {
    job_.console.line(
        fmt::format("ranks     each of the {} takes runs of its own", job_.ranks.size()));
    std::vector<double> done(all_.size());
    std::exception_ptr failure;
    MemberQueue queue(folder_, all_.size());
    try {
      bool mine = false;
      for (std::size_t k = 0; k < all_.size(); ++k) {
        // A member that starts from another goes with it.
        if (!all_[k].follows) mine = queue.take(k);
        if (!mine) continue;
        announce(k);
        if (!run_member(all_[k], Communicator::self())) break;
        done[k] = 1 + job_.ranks.rank();
        collect(k, Communicator::self());
        report(k);
      }
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    job_.ranks.sum(done);
    queue.clear();
    for (std::size_t k = 0; k < all_.size(); ++k) {
      if (done[k] > 0) collect(k, job_.ranks);
      if (done[k] <= 1) continue;  // the root has spoken of its own
      announce(k);
      for (const Diagnostic& each : diagnostics_in(finished_[k])) job_.console.warning(each);
      report(k);
    }
    save("running");
    job_.ranks.agree([&] {
      if (failure) std::rethrow_exception(failure);
    });
  }

  void save(std::string_view status) {
    Diagnostics diagnostics;
    for (const auto& [k, summary] : finished_)
      add_of_member(diagnostics, all_[k].label, diagnostics_in(summary));
    folder_.write(sweep_table_name, sweep_table(plan_.variants, finished_));
    Json details{{"keys", plan_.variants.keys},
                 {"runs", all_.size()},
                 {"finished_runs", finished_.size()},
                 {"overrides", overrides_},
                 {"follows", follows_}};
    details.update(diagnostic_details(diagnostics));
    write_summary(folder_, "sweep", status, details);
  }

  const SweepPlan& plan_;
  const std::vector<Variant>& all_;
  const Job& job_;
  StudyFolder folder_;
  Json overrides_ = Json::object();
  Json follows_ = Json::object();
  std::set<std::string> followed_;
  std::set<std::string> outdated_;  // the members whose start is gone, or is another by now
  std::vector<std::filesystem::path> inputs_;
  std::set<std::string> notes_;  // those that have been printed
  bool all_small_ = true;
  MemberSummaries finished_;
};

}  // namespace

bool sweep(const SweepPlan& plan, Job job) {
  SharedSetUp shared;
  job.shared = &shared;
  return Sweep(plan, job)();
}

}  // namespace mirrorflow
