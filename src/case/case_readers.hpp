#pragma once

#include <filesystem>
#include <functional>
#include <memory>

namespace mirrorflow {

struct Case;
struct CsvOptions;
struct CsvTable;
class InitialDensity;
class Section;

/// How a case gets at the files that it names.
struct CaseReaders {
  /// Without it, every rank reads a table for itself.
  std::function<CsvTable(const std::filesystem::path&, const CsvOptions&)> table{};
  /// The start that [initial] takes from a result folder. Without it, that is refused.
  std::function<std::shared_ptr<const InitialDensity>(const Section&, Case&)> earlier_run{};
};

}  // namespace mirrorflow
