// Test rows, sample sizes, and one class against the rest.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "input/table_description.hpp"
#include "support/cases.hpp"
#include "support/scratch.hpp"

namespace mirrorflow {
namespace {

using enum Code;
using Numbers = std::vector<double>;

class TestRows : public testing::Test {
 protected:
  Case load(const std::string& text, const Strings& more = {}) const {
    scratch.write("d.csv", text);
    Strings overrides{"data={type='csv', file='d.csv', label='y'}"};
    overrides.insert(overrides.end(), more.begin(), more.end());
    return parse_case(small_case, scratch.path() / "case.toml", overrides);
  }
  Case with_test(const std::string& text, const std::string& test, Strings more = {}) const {
    scratch.write("t.csv", test);
    more.emplace_back("data.test_file=t.csv");
    return load(text, more);
  }
  /// Row k has the label k.
  static std::string numbered(int rows) {
    std::string text = "a,b,y\n";
    for (int k = 0; k < rows; ++k) text += fmt::format("{},{},{}\n", k * k, k % 3, k);
    return text;
  }
  static Samples training(const Case& problem) { return problem.model().data->quadrature(1); }

  Scratch scratch;
};

TEST_F(TestRows, FeaturesAreTheOtherColumnsButAnIndex) {
  const Case problem = load(",a,y,w,b\n0,1,7,1,2\n1,3,8,3,4\n", {"data.weight=w"});
  EXPECT_EQ(training(problem).coordinates, (Numbers{1, 2, 3, 4}));
  EXPECT_EQ(training(problem).weights, (Numbers{0.25, 0.75}));
  EXPECT_EQ(problem.model_settings.at("data.features"), R"(["a", "b"])");
  EXPECT_EQ(to_toml(parse_case(to_toml(problem))), to_toml(problem));
  EXPECT_FALSE(problem.model().signed_labels);
  EXPECT_EQ(training(load("5,7,2\n3,8,4\n", {"data.label=2"})).coordinates, (Numbers{5, 2, 3, 4}));
  EXPECT_TRUE(refuses([&] { load("y\n1\n2\n"); },
                      {size_mismatch, {{"key", "data.features"}, {"inputs", 0.0}}}));
}

TEST_F(TestRows, ATestFileGetsTheTrainingRowsScalingAndClasses) {
  const Case problem = with_test("a,b,y\n1,10,cat\n3,30,dog\n", "y,b,a\nDOG,50,2\ncat,20,0\n",
                                 {"data.standardize=true"});
  EXPECT_EQ(problem.model().test->coordinates, (Numbers{0, 3, -2, 0}));
  EXPECT_EQ(problem.model().test->labels, (Numbers{1, -1}));
  EXPECT_EQ(problem.model().test->weights, (Numbers{0.5, 0.5}));
  EXPECT_EQ(problem.table->means, (Numbers{2, 20}));
  EXPECT_TRUE(problem.model().signed_labels);
}

TEST_F(TestRows, ColumnsMatchByNameIfBothTablesHaveNamesAndOtherwiseByPosition) {
  const auto inputs = [&](const std::string& text, const std::string& test, const Strings& more) {
    return with_test(text, test, more).model().test->coordinates;
  };
  const std::string named = "y,a,b\n1,2,3\n4,5,6\n";
  const Strings placed{"data.features=[2, 3]", "data.label=1"};
  EXPECT_EQ(inputs(named, "B,A,y\n8,7,1\n", placed), (Numbers{7, 8}));
  EXPECT_EQ(inputs(named, "1,7,8\n", {}), (Numbers{7, 8}));
  EXPECT_EQ(inputs("1,2,3\n4,5,6\n", "p,q,r\n1,7,8\n", placed), (Numbers{7, 8}));
  EXPECT_TRUE(
      refuses([&] { inputs(named, "y,a,c\n1,7,8\n", placed); }, {no_such_column, {{"name", "b"}}}));
  EXPECT_TRUE(refuses([&] { inputs(named, "0,1,7,8\n", {}); }, {size_mismatch, {{"columns", 4}}}));
}

TEST_F(TestRows, ATestFileThatDoesNotFitIsRefused) {
  const auto refused = [&](const std::string& labels, const std::string& test, Diagnostic cause) {
    const std::string text = fmt::format("a,b,y\n1,2,{}\n3,4,{}\n", labels[0], labels[1]);
    cause.fields["file"] = (scratch.path() / "t.csv").string();
    return refuses([&] { with_test(text, test); }, cause);
  };
  EXPECT_TRUE(refused("pq", "a,y\n1,p\n", {no_such_column, {{"name", "b"}}}));
  EXPECT_TRUE(refused("pq", "a,b,y\n1,2,p\n1,2,r\n",
                      {bad_label, {{"row", 3}, {"label", "r"}, {"labels", "p, q"}}}));
  EXPECT_TRUE(refused("pq", "a,b,y\n1,2,1\n", {bad_label, {{"row", 2}}}));
  EXPECT_TRUE(refused("01", "a,b,y\n1,2,-1\n", {bad_label, {{"row", 2}}}));
  EXPECT_TRUE(refused("57", "a,b,y\n1,2,p\n", {bad_label, {{"row", 2}}}));
  EXPECT_TRUE(refused("57", "a,b,y\n1,NaN,5\n", {missing_value, {{"row", 2}}}));
  EXPECT_TRUE(refused("57", "a,b,y\ncm,g,k\n1,2,5\n",
                      {not_a_number, {{"row", 2}, {"cure_key", "data.test_skip_rows"}}}));
}

TEST_F(TestRows, SplitsAreDisjointNestedAndEven) {
  Numbers times_tested(20);
  for (int seed = 0; seed < 200; ++seed) {
    Strings keys{"data.test_fraction=0.25", fmt::format("data.seed={}", seed)};
    const Case all = load(numbered(20), keys);
    keys.emplace_back("data.train_rows=6");
    const Case few = load(numbered(20), keys);
    const Numbers trained = training(all).labels;
    std::multiset<double> rows(trained.begin(), trained.end());
    rows.insert(all.model().test->labels.begin(), all.model().test->labels.end());
    ASSERT_EQ(std::set<double>(rows.begin(), rows.end()).size(), 20);
    ASSERT_EQ(trained.size(), 15);
    ASSERT_EQ(few.model().test->labels, all.model().test->labels);
    ASSERT_EQ(training(few).size(), 6);
    ASSERT_TRUE(std::ranges::includes(trained, training(few).labels));
    for (const double row : all.model().test->labels) ++times_tested[static_cast<std::size_t>(row)];
  }
  // Each is binomial, with the mean 50 and the deviation 6.1.
  for (const double count : times_tested) EXPECT_NEAR(count, 50, 25);
}

TEST_F(TestRows, OnlyTheTrainingRowsSetTheStandardisation) {
  const Case problem = load(numbered(20), {"data.test_fraction=0.5", "data.standardize=true"});
  const Numbers rows = training(problem).labels;
  EXPECT_DOUBLE_EQ(problem.table->means[0],
                   std::inner_product(rows.begin(), rows.end(), rows.begin(), 0.0) / 10);
}

TEST_F(TestRows, ImpossibleSplitsAreRefused) {
  const auto refused = [&](const Strings& keys, const Diagnostic& cause) {
    return refuses([&] { load(numbered(8), keys); }, cause);
  };
  EXPECT_TRUE(
      refused({"data.test_fraction=0.01"}, {empty_split, {{"rows", 8}, {"empty", "testing"}}}));
  EXPECT_TRUE(
      refused({"data.test_fraction=0.99"}, {empty_split, {{"rows", 8}, {"empty", "training"}}}));
  EXPECT_TRUE(refused({"data.test_fraction=20"},
                      {bad_value, {{"key", "data.test_fraction"}, {"below", 1}}}));
  EXPECT_TRUE(refused({"data.test_fraction=0.5", "data.train_rows=5"},
                      {bad_value, {{"key", "data.train_rows"}, {"rows", 4}}}));
  EXPECT_TRUE(
      refused({"data.test_fraction=0.5", "data.test_file=d.csv"},
              {key_conflict, {{"key", "data.test_fraction"}, {"other", "data.test_file"}}}));
  EXPECT_TRUE(refused({"data.seed=1"}, {key_conflict, {{"key", "data.seed"}}}));
}

TEST_F(TestRows, OneClassStandsAgainstTheRest) {
  EXPECT_EQ(training(load("a,b,y\n1,2,u\n3,4,v\n5,6,w\n", {"data.positive=v"})).labels,
            (Numbers{-1, 1, -1}));
  EXPECT_EQ(training(load(numbered(4), {"data.positive=3"})).labels, (Numbers{-1, -1, -1, 1}));
}

TEST_F(TestRows, ADistributionGivesASampleOfAnySize) {
  const Case few = small_case_with({"data.train_rows=10"});
  const Case many = small_case_with({"data.train_rows=4000"});
  ASSERT_TRUE(many.model().data->finite());
  EXPECT_EQ(few.model().test->coordinates, many.model().test->coordinates);
  const Samples rows = training(many);
  EXPECT_EQ(training(few).coordinates,
            Numbers(rows.coordinates.begin(), rows.coordinates.begin() + 20));
  double mean = 0;
  for (std::size_t q = 0; q < rows.size(); ++q) mean += rows.weights[q] * rows.x(q)[1];
  EXPECT_NEAR(mean, 0.5, 4 * 0.2 / std::sqrt(4000));
}

}  // namespace
}  // namespace mirrorflow
