#pragma once

#include "core/section.hpp"
#include "input/case.hpp"

namespace mirrorflow {

class CaseDraft;
class InputFiles;

/// The start that [initial] takes from a result folder. The folder's absolute path and the time are
/// written into the section. Throws InputError. It does not communicate.
std::shared_ptr<const InitialDensity> read_earlier_run(const Section& initial, InputFiles& files,
                                                       CaseDraft& problem);

}  // namespace mirrorflow
