#include "run/checkpoint_observer.hpp"

#include "output/checkpoint.hpp"

namespace mirrorflow {

CheckpointObserver::CheckpointObserver(const Case& problem, const Job& job, OutputFolder* folder,
                                       const Record& first, bool resumed, Describe describe,
                                       Poll& poll)
    : problem_(problem),
      job_(job),
      folder_(folder),
      first_step_(first.step),
      saved_(resumed ? first.step : -1, first.time),
      describe_(std::move(describe)),
      poll_(poll),
      signalled_(poll.add([&job] { return job.stop.asked(); })),
      must_stop_(poll.add([&job] { return job.stop.due(); })),
      overdue_(poll.add([this] {
        const double every = problem_.checkpoint.wall_seconds;
        return every > 0 && since_saved_.seconds() >= every;
      })) {}

bool CheckpointObserver::due(const Method& method) const {
  const CheckpointSettings& every = problem_.checkpoint;
  const long step = method.measure().step;
  // The last state is kept so that the run can be continued to a later time.
  if (at_end(problem_, method)) return every.steps > 0 || every.wall_seconds > 0;
  return (every.steps > 0 && step > 0 && step % every.steps == 0) || poll_[overdue_];
}

void CheckpointObserver::observe(Method& method) {
  // However little time it has, a job takes one step, so that resubmitting it comes to an end.
  const bool stop = poll_[method.measure().step > first_step_ ? must_stop_ : signalled_];
  stopping_ = stop && !at_end(problem_, method);
  if (stopping_ || due(method)) save(method);
}

void CheckpointObserver::save(Method& method) {
  const std::pair now{method.measure().step, method.measure().time};
  if (folder_ == nullptr || saved_ == now) return;
  const auto timer = method.phases().time(Phase::checkpoint);
  write_checkpoint(*folder_, [&](const std::filesystem::path& file) {
    Json description = describe_();
    description.update(method.save(file), true);
    return description;
  });
  saved_ = now;
  since_saved_ = {};
}

}  // namespace mirrorflow
