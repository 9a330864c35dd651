#include <gtest/gtest.h>

#include "core/failure.hpp"
#include "output/summary.hpp"

namespace mirrorflow {
namespace {

TEST(Diagnostic, EveryCodeHasANameOfItsOwn) {
  for (int k = 0; k <= static_cast<int>(Code::failed); ++k) {
    const Diagnostic each{static_cast<Code>(k)};
    EXPECT_EQ(code_named(each.name()), each.code) << k;
  }
}

TEST(Diagnostic, OnlyItsMomentsMoveToAnotherClock) {
  const Diagnostic wall{Code::wall, {{"time", 4}, {"percent", 4}, {"given_box", true}}};
  const std::string words = wall.retimed([](double time) { return time / 8; }).message();
  EXPECT_TRUE(words.starts_with("at t = 0.5, 4 % of the mass")) << words;
  EXPECT_TRUE(words.ends_with("leave them out to have them chosen")) << words;
}

TEST(Diagnostic, AUsersTextStaysTextAndOutlivesStorage) {
  Diagnostics study;
  add_of_member(study, "p = {0}", {{Code::one_class, {{"rows", 3}, {"label", "<a?{b}|c>"}}}});
  add_of_member(study, "quiet", {{Code::no_density}}, false);
  const Diagnostics restored = diagnostics_in(diagnostic_details(study));
  ASSERT_EQ(restored.size(), 1);
  EXPECT_EQ(restored[0].code, Code::one_class);
  EXPECT_TRUE(restored[0].message().starts_with("p = {0}: the 3 training row(s)"));
  EXPECT_NE(restored[0].message().find("<a?{b}|c>"), std::string::npos);
}

TEST(Diagnostic, OnlyTheProgramsOwnWordsNameThings) {
  const std::string typed = "`--resume`\n{}";
  const Refusal refusal(Code::other_case,
                        "{{{0:>3}}} {1} in {2}: `time.end` is {0:.1f}:\nuse `--step {0}`", 2.0,
                        typed, cited("a`b"));
  EXPECT_STREQ(refusal.what(), "{  2} `--resume`\n{} in a`b: time.end is 2.0: use --step 2");
  const Json event = json_of(refusal.cause);
  EXPECT_EQ(event.at("fields"),
            Json({{"cure", "use --step 2"}, {"file", "a`b"}, {"key", "time.end"}}));
  EXPECT_EQ(event.at("parts").back(),
            Json({{"kind", "option"}, {"text", "--step 2"}, {"name", "step"}, {"value", "2"}}));
  EXPECT_EQ(json_of(diagnostic_from(event)), event);
}

TEST(Diagnostic, MarkedValuesAreFieldsAndReadAsTheyAre) {
  const Refusal refusal(Code::bad_table,
                        "row `row={}` has `value=\"{}\"` and {}.\nSet `data.decimal` to `mark={}`",
                        3, "12", "`a=b`", "point");
  EXPECT_STREQ(refusal.what(), "row 3 has \"12\" and `a=b`. Set data.decimal to point");
  EXPECT_EQ(json_of(refusal.cause).at("fields"), Json({{"cure", "Set data.decimal to point"},
                                                       {"cure_key", "data.decimal"},
                                                       {"mark", "point"},
                                                       {"row", 3},
                                                       {"value", "12"}}));
}

TEST(Diagnostic, AllRanksGetTheCauseAsAnInputError) {
  const std::string name = "not \xff UTF-8";
  try {
    Communicator::world().on_root([&] { throw Refusal(Code::in_the_way, "{}", cited(name)); });
    FAIL();
  } catch (const InputError& error) {
    EXPECT_EQ(cause_of(error).code, Code::in_the_way);
    EXPECT_EQ(error.what(), name);
  }
  EXPECT_EQ(cause_of(InputError("a program's `own`")).message(), "a program's `own`");
}

TEST(Diagnostic, TheWordsOfAnEarlierReleaseAreKept) {
  const Diagnostics found = diagnostics_in(
      parse_summary(R"({"warnings": ["this start has no density, so", "anything {else}"]})"));
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].concerns(), Concerns::entropy);
  EXPECT_EQ(found[1].message(), "anything {else}");
}

}  // namespace
}  // namespace mirrorflow
