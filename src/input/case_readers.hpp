#pragma once

#include <functional>
#include <memory>

namespace mirrorflow {

class CaseDraft;
class InitialDensity;
class InputFiles;
class Section;

/// How a case gets at the files that it names.
struct CaseReaders {
  /// Without it, the files are read afresh.
  InputFiles* files = nullptr;
  /// The start that [initial] takes from a result folder. Without it, that is refused.
  std::function<std::shared_ptr<const InitialDensity>(const Section&, InputFiles&, CaseDraft&)>
      earlier_run{};
};

}  // namespace mirrorflow
