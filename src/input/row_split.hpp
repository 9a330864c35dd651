#pragma once

#include <cstddef>
#include <vector>

#include "core/section.hpp"

namespace mirrorflow {

/// Each in the order of the file.
struct RowSplit {
  std::vector<std::size_t> training;
  std::vector<std::size_t> test;
};

/// Divides the rows by data.test_fraction, data.train_rows and data.seed. For one seed the test
/// rows do not depend on train_rows, and a smaller training set lies within a larger one.
RowSplit split_rows(const Section& data, std::vector<std::size_t> rows);

}  // namespace mirrorflow
