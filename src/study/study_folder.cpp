#include "study/study_folder.hpp"

#include <algorithm>

#include "mirrorflow/error.hpp"
#include "output/checkpoint.hpp"
#include "run/methods.hpp"
#include "run/resume.hpp"
#include "run/run.hpp"

namespace mirrorflow {

StudyFolder::StudyFolder(const Job& job, std::string_view command)
    : OutputFolder(job.output, job.existing, job.ranks),
      job_(job),
      holds_results_(!claimed().empty()) {
  if (!job.resumes()) return;
  summary_ = read_summary(*this, command);
  resumed_ = holds_results_;
  for (const std::string& name : claimed()) {
    if (name.ends_with('/') && (has(name + summary_name) || has(name + checkpoint_names[0])))
      stored_members_.insert(name.substr(0, name.size() - 1));
  }
}

Case StudyFolder::stored_case(const std::string& name, const Case& problem) const {
  OutputFolder member(path() / name, Existing::resume_member, ranks());
  return StoredRun(member, problem).problem();
}

Case StudyFolder::check_on(const Communicator& ranks, const std::string& name, const Case& problem,
                           const std::function<void(const Solver&)>& inspect) const {
  std::error_code absent;
  const bool there = ranks.any(ranks.is_root() && exists(symlink_status(path() / name, absent)));
  if (!holds_results_ && !there) {
    preflight(problem, ranks);
    return problem;
  }
  std::optional<OutputFolder> member;
  std::optional<StoredRun> stored;
  if (there) member.emplace(path() / name, Existing::resume_member, ranks);
  if (member && resumed_) stored.emplace(*member, problem);
  const Case& level = stored ? stored->problem() : problem;
  require_method_fits(level, ranks);
  if (stored && stored->finished() && !inspect) return level;

  Console silent(ranks, true);
  const Solver solver =
      make_solver(level, {.ranks = ranks, .console = silent, .shared = job_.shared});
  if (member) member->require_free(Run::file_names(solver));
  if (stored) stored->require_restorable(*solver.method);
  if (inspect) inspect(solver);
  return solver.problem;
}

void StudyFolder::begin(const std::vector<std::string>& names,
                        const std::vector<std::filesystem::path>& inputs) {
  resumed_ ? claim(names) : start_afresh(names, inputs);
}

}  // namespace mirrorflow
