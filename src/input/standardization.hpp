// The means and deviations by which a table is standardised: those of the given rows.
#pragma once

#include "input/data_file.hpp"

namespace mirrorflow {

/// Fills in those of the features.
void standardize(const DataFile& file, const std::vector<std::size_t>& rows,
                 TableDescription& description, std::vector<Message>& notes);

void standardize_labels(const DataFile& file, const std::vector<std::size_t>& rows,
                        Outputs& outputs, std::vector<Message>& notes);

}  // namespace mirrorflow
