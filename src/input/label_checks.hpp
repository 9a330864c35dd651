// Whether a table's labels suit the loss and the case's keys.
#pragma once

#include "input/csv_labels.hpp"
#include "input/data_file.hpp"

namespace mirrorflow {

/// For several labels, or one that is `scaled`. Throws InputError.
void check_plain_labels(const Section& data, const Loss& loss, bool scaled);

/// Those labels, row by row, which are the numbers that they are. Throws InputError.
std::vector<double> plain_labels(const DataFile& file, const std::vector<std::size_t>& rows,
                                 const Loss& loss);

/// Warns if the table has two classes, of which the training rows lack one.
void check_classes(const DataFile& file, const std::vector<std::size_t>& rows,
                   const std::vector<std::size_t>& training, const LabelMap& map,
                   CaseDraft& problem);

}  // namespace mirrorflow
