#include "study/variants.hpp"

#include <set>

#include "support/cases.hpp"

namespace mirrorflow {
namespace {

TEST(Variants, TakeEveryCombination) {
  const Variants variants({"potential.p=1.5, 2", "time.end=1,2,3"});
  ASSERT_EQ(variants.all.size(), 6);
  EXPECT_EQ(variants.all[4].overrides, (Strings{"potential.p=2", "time.end=2"}));
  EXPECT_EQ(variants.all[4].label, "potential.p = 2, time.end = 2");
  EXPECT_EQ(variants.all[4].folder, "potential.p=2,time.end=2");
}

TEST(Variants, KeepBracketsAndQuotesWholeAndGiveEachASafeFolder) {
  const Strings values{
      "[1, 2]", "{a = 1, b = 2}", "max(r, 1)", R"("a\", b")", "'c,'",
      "../r/2", "..*r*2",         "A",         "B",           std::string(300, 'r')};
  std::string option = "key=";
  for (const std::string& value : values) option += value + ",";
  option.pop_back();
  const Variants variants({option});
  ASSERT_EQ(variants.all.size(), values.size());
  std::set<std::string> folders;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::string& folder = variants.all[k].folder;
    EXPECT_EQ(variants.all[k].values[0], values[k]);
    EXPECT_EQ(folder.find_first_of("/\\ \"'*"), std::string::npos);
    EXPECT_LT(folder.size(), 128);
    EXPECT_TRUE(folders.insert(folder).second);
  }
}

TEST(Variants, RefuseMistakes) {
  const auto refused = [](const Strings& options, const Diagnostic::Fields& fields) {
    return refuses([&] { const Variants variants(options); }, {Code::bad_option, fields});
  };
  for (const char* option : {"p", "p=", "=1,2", "p=1,,2"})
    EXPECT_TRUE(refused({option}, {{"expected", "KEY=VALUE,VALUE,..."}}));
  EXPECT_TRUE(refused({"p=1,2,1"}, {{"repeated", "value"}}));
  EXPECT_TRUE(refused({"p=1", "p=2"}, {{"repeated", "key"}}));
  const std::string ten = "=0,1,2,3,4,5,6,7,8,9";
  EXPECT_TRUE(refused({"a" + ten, "b" + ten, "c" + ten, "d=1,2"}, {{"runs", 2000}}));
}

}  // namespace
}  // namespace mirrorflow
