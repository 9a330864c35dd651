#pragma once

#include "input/case_sections.hpp"
#include "model/catalogue.hpp"

namespace mirrorflow {

/// The training examples in the file that `[data]` names. Also fills `table` and the model's
/// `test`.
TableRows read_table_rows(const Section& data, InputFiles& files, CaseDraft& problem);

}  // namespace mirrorflow
