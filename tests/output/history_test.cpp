#include "output/history.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "method/error_bounds.hpp"
#include "support/scratch.hpp"

namespace mirrorflow {
namespace {

TEST(History, KeepsItsHeaderWhenARowHasOtherColumns) {
  const Scratch scratch;
  const auto path =
      scratch.write("history.csv", "time,step,old,risk\n0,0,7,0.5\n1,1,7,0.4\n2,2,7,");
  OutputFolder folder(path.parent_path(), Existing::resume, Communicator::self());
  History history(folder, {{"time", 1}, {"step", 1}}, 1);
  EXPECT_TRUE(history.complete() && history.has_first_row());
  history.add({{"time", 2}, {"step", 2}, {"risk", 0.25}, {"made_up", 9}});
  EXPECT_EQ(stored_text(path), "time,step,old,risk\n0,0,7,0.5\n1,1,7,0.4\n2,2,,0.25\n");
}

TEST(History, ColumnsAndRecordsAreEachOthersInverse) {
  for (const std::size_t d : {1, 2, 3, 12}) {
    Record record;
    record.time = 2;
    record.step = 5;
    record.risk = 0.5;
    record.further_columns = {{"made_up", 9}};
    for (std::size_t i = 0; i < d; ++i) {
      record.mean.push_back(0.5 + i);
      for (std::size_t j = 0; j < d; ++j) {
        if (d <= 3 || i == j) record.covariance.push_back((1.0 + i) * (1.0 + j));
      }
    }
    const Columns columns = columns_of(record);
    EXPECT_EQ(value_in(columns, "var_" + std::to_string(d)), d * d);
    EXPECT_EQ(std::isnan(value_in(columns, "cov_12")), d == 1 || d > 3);
    EXPECT_EQ(columns_of(record_from(columns)), columns);
    EXPECT_EQ(record_from(columns).covariance, record.covariance);
  }
}

TEST(ErrorBounds, AreShownRoundedUp) {
  EXPECT_EQ(with_error(0.4136024, 3.2e-5), "0.41360 ± 0.00004");
  EXPECT_EQ(with_error(-1e-7, 2e-3), "0.000 ± 0.002");
  EXPECT_EQ(with_error(3.1e-7, 8e-6), "3e-07 ± 8e-06");
  EXPECT_EQ(with_error(1.2347e-5, 2.5e-8), "1.235e-05 ± 3e-08");
  EXPECT_EQ(with_error(0.4136024, 9.5e-8), "0.4136024 ± 0.0000001");
  EXPECT_EQ(with_error(12345.6, 210), "12300 ± 300");
  EXPECT_EQ(with_error(0.5, NAN), "0.5, with no error bound");
  EXPECT_EQ(rounded_bound(1.231e-7), 1.3e-7);
}

}  // namespace
}  // namespace mirrorflow
