// What makes a stored result the result of this case and of no other.
#pragma once

#include <string>

#include "input/case.hpp"

namespace mirrorflow {

/// The keys on which the solution depends, with each file's hash in place of its path. The end
/// time, the step size, the output and the checkpoints are not among them.
Settings identity_of(const Case& problem);

/// The keys that set the step's size. A resumed run may change them, to get past a failure.
Settings stepping_of(const Case& problem);

/// For a diagnostic: the first `key` that differs, its values `from` and `to`, and whether those
/// are short enough to be `shown`. Empty if none does.
Diagnostic::Fields first_change(Settings earlier, const Settings& now);

/// Throws InputError, naming the first key that differs. `where` is the folder, for the message.
void require_same(const Settings& earlier, const Settings& now, const std::string& where);

/// The same for two identities, of which the keys that may change by now do not count.
void require_resumable(Settings stored, Settings now, const std::string& where, bool training);

}  // namespace mirrorflow
