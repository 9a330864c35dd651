#include "input/identity.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "input/chosen_keys.hpp"
#include "input/migration.hpp"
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
    Json summary{{"identity", entry.value().get<Settings>()}};
    migrate_summary(summary);
    const auto stored = summary.at("identity").get<Settings>();
    const Case problem = load_case(folder / entry.key());
    const Settings now = identity_of(with_chosen(problem, stored));
    EXPECT_NO_THROW(require_same(stored, now, "out")) << entry.key();
  }
}

TEST(Identity, AKeyThatWasLeftOutCountsAsItsDefault) {
  const Settings stored{{"scheme.order", "2"}};
  const auto with_key = [&](const char* value) {
    return [=] { require_same(stored, {{"scheme.order", "2"}, {"data.missing", value}}, "out"); };
  };
  EXPECT_NO_THROW(with_key("\"refuse\"")());
  EXPECT_TRUE(refuses(
      with_key("\"drop\""),
      {Code::other_case, {{"key", "data.missing"}, {"from", "\"refuse\""}, {"to", "\"drop\""}}}));
  EXPECT_NO_THROW(require_same(stored, stored, "out"));
}

}  // namespace
}  // namespace mirrorflow
