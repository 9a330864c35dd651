#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "velocity/feature_table.hpp"

namespace mirrorflow {

/// The risk by some modes, with its measured error. The coupling is null if modes do not pay.
struct CompressedRisk {
  std::shared_ptr<Coupling> coupling;
  double error = 0;
};

/// The modes and the tables of the last run of a study, which the next one takes over if it would
/// compute the very same. So no result depends on what was kept, nor on the order of the runs.
/// Only the last are kept, since tables may take hundreds of megabytes.
class SharedSetUp {
 public:
  /// The key must tell apart all that the result depends on, and be the same on all ranks.
  CompressedRisk risk(const std::string& key, const std::function<CompressedRisk()>& make);

  /// It is kept if the coupling is the one that `risk` last gave.
  std::shared_ptr<FeatureTable> table(const Coupling& coupling, const Points& thetas,
                                      UnitTable::Kind kind, std::size_t budget_bytes,
                                      Device device);

 private:
  struct Table {
    std::vector<double> thetas;
    std::shared_ptr<FeatureTable> table;
  };

  std::optional<std::string> key_;
  CompressedRisk risk_;
  std::array<Table, 2> tables_;  // by their kind
};

}  // namespace mirrorflow
