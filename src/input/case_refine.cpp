// The table [refine], and which of the numerical keys a case gives.
#include <algorithm>

#include "input/case_sections.hpp"

namespace mirrorflow {

RefineSettings read_refine(const Section& document) {
  const Section section = document.section("refine");
  section.allow({"tolerance", "columns", "budget"});
  RefineSettings refine;
  if (section.has("tolerance")) {
    refine.tolerance = section.number("tolerance");
    section.require(*refine.tolerance >= 1e-9 && *refine.tolerance <= 0.5, "tolerance",
                    "from 1e-9 to 0.5");
  }
  if (section.has("columns")) {
    refine.columns = section.texts("columns");
    if (refine.columns.empty()) section.fail("columns", "is empty.\nLeave it out to have them all");
  }
  refine.budget = section.positive("budget", refine.budget);

  for (const std::string table : {"mesh", "scheme", "field", "time"}) {
    for (const Value& value : document.section(table).table().items) {
      const bool of_problem = table == "time" && value.key != "method" &&
                              value.key != "tolerance" && value.key != "max_step";
      const bool left_open = value.kind == Value::Kind::text && folded(value.text) == "auto";
      if (!of_problem && !left_open) refine.given.push_back(table + '.' + value.key);
    }
  }
  std::ranges::sort(refine.given);
  return refine;
}

}  // namespace mirrorflow
