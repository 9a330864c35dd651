#include "run/recorder.hpp"

#include "case/case_file.hpp"
#include "case/identity.hpp"

namespace mirrorflow {
namespace {

constexpr const char* case_name = "case.toml";

OutputFolder& prepared(OutputFolder& folder, const Case& problem, bool resumed) {
  std::vector<std::string> names = Frames::names(problem);
  names.insert(names.end(), {summary_name, case_name, History::name});
  names.insert(names.end(), checkpoint_names.begin(), checkpoint_names.end());
  if (resumed) {
    folder.claim(names);
  } else {
    folder.start_afresh(names);
  }
  folder.write(case_name, to_toml(problem));
  return folder;
}

}  // namespace

Recorder::Recorder(Solver& solver, OutputFolder& folder, const Checkpoint* resumed)
    : solver_(solver),
      folder_(prepared(folder, solver.problem(), resumed != nullptr)),
      identity_(identity_of(solver.problem(), folder.ranks())),
      history_(folder, solver.clock().step),
      frames_(solver.problem(), folder,
              resumed != nullptr ? resumed->frame_times : std::vector<double>()),
      saved_step_(resumed != nullptr ? solver.clock().step : -1) {}

void Recorder::record() {
  const auto timer = solver_.phases().time(Phase::output);
  history_.add(solver_.record());
  if (solver_.at_output_time()) frames_.add(solver_);
}

bool Recorder::checkpoint_due() const {
  const CheckpointSettings& every = solver_.problem().checkpoint;
  const long step = solver_.clock().step;
  // The last state is kept so that the run can be continued to a later time.
  if (solver_.finished()) return every.steps > 0 || every.wall_seconds > 0;
  return (every.steps > 0 && step > 0 && step % every.steps == 0) ||
         (every.wall_seconds > 0 && since_saved_.seconds() >= every.wall_seconds);
}

void Recorder::checkpoint(const Tally& tally) {
  if (saved_step_ == solver_.clock().step) return;
  const auto timer = solver_.phases().time(Phase::checkpoint);
  history_.sync();
  write_checkpoint(
      solver_, {identity_, stepping_of(solver_.problem()), solver_.clock(), frames_.times(), tally},
      folder_);
  saved_step_ = solver_.clock().step;
  since_saved_ = {};
}

void Recorder::summarise(std::string_view status, Json details) {
  frames_.list_all();
  details["identity"] = identity_;
  details["stepping"] = stepping_of(solver_.problem());
  write_summary(folder_, "run", status, details);
}

}  // namespace mirrorflow
