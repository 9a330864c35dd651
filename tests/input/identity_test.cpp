#include "input/identity.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "input/chosen_keys.hpp"
#include "support/cases.hpp"

namespace mirrorflow {
namespace {

/// It fails when a key with a default is added without the value that earlier releases implied.
TEST(Identity, EveryCaseOfFormat1IsStillTheSameCase) {
  const std::filesystem::path folder =
      MIRRORFLOW_SOURCE_DIR "/tests/fixtures/folders-format-1/cases";
  const auto identities = nlohmann::json::parse(std::ifstream(folder / "identities.json"));
  ASSERT_GE(identities.size(), 20);
  for (const auto& entry : identities.items()) {
    const auto stored = entry.value().get<Settings>();
    const Case problem = load_case(folder / entry.key());
    const Settings now = identity_of(with_chosen(problem, stored));
    EXPECT_EQ(first_change(stored, now), "") << entry.key();
  }
}

TEST(Identity, ANewKeyCountsAsTheValueThatEarlierReleasesImplied) {
  const Settings stored{{"scheme.order", "2"}};
  const CaseTable rules[]{
      {"scheme", "", {{"scheme.made_up", "", "", "", OnResume::fixed, "\"off\""}}}};
  const auto with_new_key = [&](const char* value) {
    return first_change(stored, {{"scheme.order", "2"}, {"scheme.made_up", value}}, rules);
  };
  EXPECT_EQ(with_new_key("\"off\""), "");
  EXPECT_EQ(with_new_key("\"on\""), "scheme.made_up has changed from \"off\" to \"on\"");
  EXPECT_EQ(first_change(stored, stored, rules), "");
}

}  // namespace
}  // namespace mirrorflow
