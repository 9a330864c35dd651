// The distributions that a case may name as its data. Each throws InputError.
#pragma once

#include "model/catalogue.hpp"

namespace mirrorflow {

Shared<DataSource> mixture_data(const Section& section, const DataContext& context);
Shared<DataSource> teacher_data(const Section& section, const DataContext& context);

/// The label of the class that is not +1.
double other_class(const Section& section, const DataContext& context);

}  // namespace mirrorflow
