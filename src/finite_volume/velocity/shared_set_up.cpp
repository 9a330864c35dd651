#include "finite_volume/velocity/shared_set_up.hpp"

namespace mirrorflow {

CompressedRisk SharedSetUp::risk(const std::string& key,
                                 const std::function<CompressedRisk()>& make) {
  if (key_ == key) return risk_;
  *this = {};  // before the next is made, so that the two never take memory together
  risk_ = make();
  key_ = key;
  return risk_;
}

std::shared_ptr<FeatureTable> SharedSetUp::table(const Coupling& coupling, const Points& thetas,
                                                 UnitTable::Kind kind, std::size_t budget_bytes,
                                                 Device device) {
  if (&coupling != risk_.coupling.get())
    return std::make_shared<FeatureTable>(coupling, thetas, kind, budget_bytes, device);
  Table& kept = tables_.at(kind);
  if (!kept.table || kept.thetas != thetas.coordinates) {
    kept = {};
    kept = {thetas.coordinates,
            std::make_shared<FeatureTable>(coupling, thetas, kind, budget_bytes, device)};
  }
  return kept.table;
}

}  // namespace mirrorflow
