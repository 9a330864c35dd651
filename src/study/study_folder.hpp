#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "input/case.hpp"
#include "method/job.hpp"
#include "output/summary.hpp"

namespace mirrorflow {

struct Solver;

/// The folder of a command whose members are runs. A study checks every member, then calls `begin`,
/// and only then writes, so that a refusal changes nothing. All ranks call every function.
class StudyFolder : public OutputFolder {
 public:
  /// Throws InputError if it is to resume the results of another command.
  StudyFolder(const Job& job, std::string_view command);

  /// Whether it carries on from earlier results, which it can also without their summary.
  bool resumed() const { return resumed_; }
  const std::optional<Json>& summary() const { return summary_; }
  /// The earlier members that have got as far as a summary or a checkpoint, if it is resumed.
  const std::set<std::string>& stored_members() const { return stored_members_; }

  /// The case with what a stored member chose. Throws InputError if that is a run of another case.
  Case stored_case(const std::string& name, const Case& problem) const;

  /// Throws the InputError that the member's run would throw before its first step. Where no
  /// results are at stake, a quick trial does. Otherwise it sets the method up in full, hands it to
  /// `inspect`, and returns the case with what that chose. A study without `inspect` skips finished
  /// members.
  Case check(const std::string& name, const Case& problem,
             const std::function<void(const Solver&)>& inspect = {}) const {
    return check_on(ranks(), name, problem, inspect);
  }
  /// The same by the ranks that will run the member. Only they call it.
  Case check_on(const Communicator& ranks, const std::string& name, const Case& problem,
                const std::function<void(const Solver&)>& inspect = {}) const;

  /// Removes the earlier results unless it is resumed, and claims the names.
  void begin(const std::vector<std::string>& names,
             const std::vector<std::filesystem::path>& inputs);

 private:
  const Job& job_;
  std::optional<Json> summary_;
  bool resumed_ = false;
  bool holds_results_;
  std::set<std::string> stored_members_;
};

}  // namespace mirrorflow
