#pragma once

#include <optional>
#include <string>
#include <vector>

#include "input/tables/csv_table.hpp"
#include "method/job.hpp"
#include "output/state.hpp"

namespace mirrorflow {

/// The function h(x) that a run or a training has learnt. Every fault is a Refusal.
class Predictor {
 public:
  /// At an output time, or else at the end.
  Predictor(const std::filesystem::path& folder, std::optional<double> time);

  /// Those options, for finding the features in a table of new rows.
  CsvOptions for_features(CsvOptions options = {}) const;
  /// The outputs of one row after the other, in the units of the training data.
  std::vector<double> operator()(const CsvTable& rows) const;

  const Outputs& outputs() const { return outputs_; }
  double time() const { return stored_.time(); }

 private:
  StoredState stored_;
  std::shared_ptr<const Unit> unit_;
  TableDescription table_;
  Outputs outputs_;
  WeightedSets points_;
};

/// The whole of `mirrorflow predict`, which writes the file `job.output`. The overrides say how the
/// table `data` is read. Only the root calls it.
void predict(const std::filesystem::path& folder, std::optional<double> time,
             const std::filesystem::path& data, const std::vector<std::string>& overrides,
             const Job& job);

}  // namespace mirrorflow
