// Two classes are labelled −1 and +1, or 0 and 1, whichever the loss is written for.
#pragma once

#include "core/section.hpp"
#include "mirrorflow/model.hpp"

namespace mirrorflow {

/// The label, −1 or 0, that the loss expects of the class that is not +1.
double negative_label_of(const Loss& loss);

/// The same, unless data.negative says otherwise. A 0 is written into the section.
double read_negative_label(const Section& data, const Loss& loss);

}  // namespace mirrorflow
