#pragma once

#include <functional>

#include "case/case.hpp"
#include "run/job.hpp"
#include "study/variants.hpp"

namespace mirrorflow {

/// Loads the case, on all ranks, with some more overrides.
using CaseLoader = std::function<Case(const std::vector<std::string>& overrides)>;

/// The whole of `mirrorflow sweep`. False if it stopped early. All ranks call it.
bool sweep(const CaseLoader& load, const Variants& variants, const Job& job);

}  // namespace mirrorflow
