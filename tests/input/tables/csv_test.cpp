#include <fmt/format.h>

#include <set>

#include "input/tables/csv_table.hpp"
#include "support/csv_cases.hpp"

namespace mirrorflow {
namespace {

using enum Code;
using Numbers = std::vector<double>;

class Csv : public CsvCase {
 protected:
  CsvTable matrix(const std::string& text) const {
    return read_csv(scratch().write("m.csv", text));
  }
};

TEST_F(Csv, EveryWayOfSavingGivesTheSameNumbers) {
  for (const char* text : {
           "x1,x2,y\n0.5,-1.25,1\n1234.5,2,-1\n",
           "x1,x2,y\r\n0.5,-1.25,1\r\n1234.5,2,-1",
           "x1,x2,y\r0.5,-1.25,1\r1234.5,2,-1\r",
           "\ufeff\"x1\",\"x2\",\"y\"\n\"0.5\",\"-1.25\",\"1\"\n\"1,234.5\",2,-1\n",
           "x1;x2;y\n0,5;-1,25;1\n1234,5;2;-1\n",
           "sep=;\nx1;x2;y\n0,5;-1,25;1\n1.234,5;2;-1\n",
           "x1;x2;y\n0,5;\u22121,25;+1\n1\u00a0234,5;2;-1\n",
           "x1,x2,y\n\"0,5\",\"-1,25\",1\n\"1234,5\",2,-1\n",
           "x1\tnote\tx2\ty\n5e-1\t\t-1.25\t1\n1234.5\ta, b\t2\t-1\n",
           "# x1 x2 y\n  0.5  -1.25  1\n# a remark here\n1234.5 2 -1 \n",
           "Run 7, 2024,,\n,,\n\nx1,x2,y,\n0.5,-1.25,1,\n\n,,,\n1234.5,2,-1,\n\n",
           " Y , X 1 ,X_2\n1, 0.5 , -1.25\n-1 ,1234.5,2\n",
           ",x1,note,x2,y\n0,0.5,\"a;\nb\",-1.25,1\n1,1234.5,5\" pipe,2,-1\n",
       }) {
    SCOPED_TRACE(text);
    const Samples read = samples(text);
    EXPECT_EQ(read.coordinates, (Numbers{0.5, -1.25, 1234.5, 2}));
    EXPECT_EQ(read.labels, (Numbers{1, -1}));
    EXPECT_EQ(read.weights, (Numbers{0.5, 0.5}));
  }
}

TEST_F(Csv, FaultsNameTheirRowAndColumn) {
  expect_refused("Title\r\n\r\nx1,x2,y\r\n1,2,3\r\n1,,3\r\n",
                 {missing_value, {{"row", 5}, {"column", 2}, {"name", "x2"}}});
  expect_refused("x1,x2,y\n1,2,3\n1,2\n", {missing_value, {{"row", 3}, {"column", 3}}});
  expect_refused("x1,x2,y\n1,2,3\n#N/A,2\n", {missing_value, {{"row", 3}, {"column", 1}}});
  expect_refused("x1,x2,y\n1,2,NaN\n", {missing_value, {{"row", 2}, {"column", 3}}});
  expect_refused("x1,x2,y\n1,2 kg,3\n",
                 {not_a_number, {{"row", 2}, {"column", 2}, {"value", "2 kg"}}});
  expect_refused("x1,x2,y\n1e999,2,3\n", {not_a_number, {{"row", 2}, {"column", 1}}});
  expect_refused("x1,x2,y\n1,2,oops\n1,2,3\n",
                 {not_a_number, {{"row", 2}, {"column", 3}, {"value", "oops"}}});
  expect_refused("x1,x2,y\n1,2,3\n1,2,oops\n",
                 {not_a_number, {{"row", 3}, {"column", 3}, {"value", "oops"}}});
  expect_refused("x1,x2,y\n1,5,2,5,3\n", {doubtful_row, {{"row", 2}, {"values", 5}}});
  expect_refused("x1,x2,y,note\n1,2,3,a\n1,2,3,\"b\n4,5,6,c\n", {open_quote, {{"row", 2}}});
  expect_refused("x1,x22,y\n1,2,3\n", {no_such_column, {{"name", "x2"}, {"names", "x1, x22, y"}}});
  expect_refused("x1,x2,x2,y\n1,2,3,4\n", {ambiguous_column, {{"column", 2}, {"other_column", 3}}});
  expect_refused("1,2,3\n4,5,6\n", {no_such_column, {{"name", "x1"}, {"columns", 3}}});
  expect_refused("x1,x2,y\n", {no_rows});
  expect_refused("", {no_rows});
  expect_refused(std::string("x\0001\0", 4), {not_text});
  expect_refused("x1,x2,y\n1,2," + std::string(5 << 20, '3'), {over_limit, {{"limit", 4}}});
  expect_refused("x1,x2,y\n1,2,3\n", {size_mismatch, {{"inputs", 2}}},
                 {"unit.type=two-layer", "model.parameters=2"});
}

TEST_F(Csv, AmbiguousNumbersNeedTheDecimalMark) {
  const std::string text = "x1;x2;y\n1,234;2;1\n";
  expect_refused(
      text,
      {bad_table, {{"row", 2}, {"column", 1}, {"value", "1,234"}, {"cure_key", "data.decimal"}}});
  expect_refused("x1;x2;y\n1.234;2;1\n",
                 {bad_table, {{"value", "1.234"}, {"cure_key", "data.decimal"}}});
  expect_refused("x1;x2;y\n0,5;2;1\n1.234;2;1\n",
                 {bad_table, {{"row", 3}, {"other_value", "0,5"}, {"other_row", 2}}});
  expect_refused("x1;x2;y\n0,5;2;1\n", {not_a_number, {{"value", "0,5"}}}, {"data.decimal=point"});
  EXPECT_EQ(samples(text, {"data.decimal=comma"}).coordinates[0], 1.234);
  EXPECT_EQ(samples(text, {"data.decimal=point"}).coordinates[0], 1234);
  EXPECT_EQ(samples(text + "0,5;2;1\n").coordinates[0], 1.234);
  EXPECT_EQ(samples("x1,x2,y\n1.234,2,1\n").coordinates[0], 1.234);
}

TEST_F(Csv, LabelsAreMappedOpenly) {
  const std::string pets = "x1,x2,y\n1,2,dog\n3,4,cat\n5,6,Dog\n";
  const std::string bits = "x1,x2,y\n1,2,0\n3,4,1\n";
  EXPECT_EQ(samples(pets).labels, (Numbers{1, -1, 1}));
  EXPECT_EQ(samples(pets, {"data.positive=CAT"}).labels, (Numbers{-1, 1, -1}));
  EXPECT_EQ(samples("x1,x2,y\n1,2,TRUE\n3,4,FALSE\n", {"data.positive=false"}).labels,
            (Numbers{-1, 1}));
  EXPECT_EQ(samples(bits).labels, (Numbers{0, 1}));
  EXPECT_EQ(samples(bits, {"data.positive=0"}).labels, (Numbers{1, -1}));
  EXPECT_EQ(samples(bits, {"loss.type=logistic"}).labels, (Numbers{-1, 1}));
  expect_refused(pets, {bad_value, {{"key", "data.positive"}, {"labels", "dog, cat"}}},
                 {"data.positive=cow"});
  expect_refused(pets + "7,8,cow\n", {bad_label, {{"row", 5}, {"third", "class"}}});
  expect_refused(bits + "5,6,0.5\n", {bad_label, {{"row", 4}, {"third", "value"}}},
                 {"loss.type=logistic"});
  expect_refused("x1,x2,y\n1,2,1\n3,4,2\n",
                 {bad_value, {{"key", "data.label"}, {"cure_key", "data.positive"}}},
                 {"loss.type=exponential"});
}

TEST_F(Csv, TheWordsOfANoteSayWhatTheLabelsBecame) {
  const auto note = [&](const std::string& rows) {
    return load("x1,x2,y\n" + rows, {"loss.type=logistic"}).notes.at(0).text();
  };
  EXPECT_NE(note("1,2,dog\n3,4,cat\n").find("\"dog\" is +1 and \"cat\" is -1"), std::string::npos);
  EXPECT_NE(note("1,2,0\n3,4,1\n").find("1 is +1 and 0 is -1"), std::string::npos);
}

TEST_F(Csv, WeightsSetTheDrawsAndTheStandardisation) {
  const std::string text = "x1,x2,y,w\n0,10,1,4\n99,99,2,0\n5,0,3,1\n";
  const Case problem = load(text, {"data.weight=w", "data.standardize=true"});
  const Samples read = problem.model().data->quadrature(1);
  EXPECT_EQ(read.weights, (Numbers{0.8, 0.2}));
  EXPECT_EQ(read.coordinates, (Numbers{-0.5, 0.5, 2, -2}));
  Point x{0, 0};
  const auto label_at = [&](const Case& of, double uniform) {
    double label = 0;
    of.model().data->draw(Numbers{uniform}, x, {&label, 1});
    return label;
  };
  EXPECT_EQ(label_at(problem, 0.79), 1);
  EXPECT_EQ(label_at(problem, 0.81), 3);
  EXPECT_EQ(x, (Point{2, -2}));
  EXPECT_EQ(label_at(load(text), 0.5), 2);
  expect_refused(text + "1,1,1,-2\n", {bad_weight, {{"row", 5}, {"column", 4}, {"value", -2}}},
                 {"data.weight=w"});
  expect_refused("x1,x2,y,w\n1,2,3,0\n", {bad_weight}, {"data.weight=w"});
}

TEST_F(Csv, WhichClassIsPositiveDependsOnNoQuoteAndNoOrderOfRows) {
  using Pair = std::pair<std::string, std::string>;
  for (const auto& [minus, plus] : {Pair{"'-1'", "'1'"},
                                    {"b'0'", "b'1'"},
                                    {"-ve", "+ve"},
                                    {"class -1", "class 1"},
                                    {"A\u2212", "A+"},
                                    {"'zero'", "'pos'"}}) {
    const auto labels = [&](const std::string& first, const std::string& second) {
      return samples(fmt::format("x1,x2,y\n1,2,{}\n3,4,{}\n", first, second),
                     {"loss.type=logistic"})
          .labels;
    };
    EXPECT_EQ(labels(minus, plus), (Numbers{-1, 1})) << plus;
    EXPECT_EQ(labels(plus, minus), (Numbers{1, -1})) << plus;
  }
  EXPECT_EQ(samples("x1,x2,y\n1,2,'-1'\n3,4,'1'\n", {R"(data.positive="'-1'")"}).labels,
            (Numbers{1, -1}));
}

TEST_F(Csv, ALossGetsTheLabelsThatItIsWrittenFor) {
  const auto other_label = [&](const std::string& formula, const char* labels) {
    const std::string loss = "loss={type='formula', formula='" + formula + "'}";
    return samples(std::string("x1,x2,y\n") + labels, {loss}).labels.at(0);
  };
  for (const char* labels : {"1,2,no\n3,4,yes\n", "1,2,-1\n3,4,1\n"}) {
    for (const char* formula :
         {"log(1 + exp(h)) - y*h", "(y - 1/(1 + exp(-h)))^2", "max(0, 1 - (2*y - 1)*h)",
          "3*y*log(1 + exp(-h)) + (1 - y)*log(1 + exp(h))", "y ? 2*exp(-h) : exp(h)",
          "(1 + 2*y)*(y - 1/(1 + exp(-h)))^2"}) {
      EXPECT_EQ(other_label(formula, labels), 0) << formula;
    }
    for (const char* formula : {"log(1 + exp(-y*h))", "(y - h)^2", "h^2/2 - y*h", "(y - tanh(h))^2",
                                "max(0.9*(y - h), 0.1*(h - y))", "(y > 0 ? 3 : 1)*exp(-y*h)"}) {
      EXPECT_EQ(other_label(formula, labels), -1) << formula;
    }
  }
  for (const char* data : {"data={type='teacher', labels='sign', units=[{theta=[0,1]}]}",
                           "data={type='gaussian-mixture', components=[{label=-1, mean=[0,1]}, "
                           "{label=1, mean=[1,0]}]}"}) {
    const Case problem =
        small_case_with({"loss={type='formula', formula='log(1 + exp(h)) - y*h'}", data});
    const Numbers labels = problem.model().data->quadrature(4).labels;
    EXPECT_EQ(std::set(labels.begin(), labels.end()), (std::set<double>{0, 1}));
  }
}

TEST_F(Csv, OrdinaryTablesAreRead) {
  const Numbers expected{0.5, 1, 2.5, 0};
  EXPECT_EQ(samples("x1,x2,y\n0.5,TRUE,3\n2.5,false,4\n").coordinates, expected);
  EXPECT_EQ(samples("x1  x2\ty\n0.5 1\t3\n2.5 0\t4\n").coordinates, expected);
  const Strings placed{"data.features=1,2", "data.label=3"};
  EXPECT_EQ(samples("0.5 1\t3\n2.5 0\t4\n", placed).coordinates, expected);
  EXPECT_EQ(
      samples("52.1 4.3\t0.5\t1\t3\n48.8 2.3\t2.5\t0\t4\n", {"data.features=2,3", "data.label=4"})
          .coordinates,
      expected);
  EXPECT_EQ(samples("x1,x2,y\n0.1,2,3\n0.1,4,4\n", {"data.standardize=true"}).coordinates,
            (Numbers{0, -1, 0, 1}));
  const Samples read = samples("x1,x2,y,w\n1,2,9,0\n1,2,0,1e308\n3,4,1,1e308\n",
                               {"data.weight=w", "loss.type=logistic"});
  EXPECT_EQ(read.labels, (Numbers{-1, 1}));
  EXPECT_EQ(read.weights, (Numbers{0.5, 0.5}));
}

TEST_F(Csv, ColumnsMayBeGivenByPosition) {
  const Samples read = samples("cat,1,2\ndog,3,4\n", {"data.features=3,2", "data.label=1"});
  EXPECT_EQ(read.coordinates, (Numbers{2, 1, 4, 3}));
  EXPECT_EQ(read.labels, (Numbers{-1, 1}));
}

TEST_F(Csv, APlainMatrixNeedsNoHeader) {
  for (const char* text : {"1.5,2\n3,4\n", "a,b\n1.5,2\n3,4", "1,5;2\n3;4\n", "1.5 2\n3   4\n",
                           "My matrix\n1.5, 2\n3, 4\n", ",a,b\n0,1.5,2\n1,3,4\n"}) {
    const CsvTable table = matrix(text);
    ASSERT_EQ(table.columns.size(), 2) << text;
    EXPECT_EQ(table.columns[0].values, (Numbers{1.5, 3})) << text;
    EXPECT_EQ(table.columns[1].values, (Numbers{2, 4})) << text;
  }
  EXPECT_EQ(matrix("b\n1\n2.5\n").columns.at(0).values, (Numbers{1, 2.5}));
  EXPECT_TRUE(refuses([&] { matrix("1,2\n3,4,5\n6,7,8\n"); },
                      {missing_value, {{"row", 1}, {"column", 3}}}));
  EXPECT_TRUE(refuses([&] { matrix("1,x\n3,4\n"); }, {not_a_number, {{"row", 1}, {"column", 2}}}));
}

TEST_F(Csv, ALongFileIsReadToItsEnd) {
  constexpr int rows = 50'000;
  std::string text = "x1;x2;y\r\n";
  for (int k = 0; k < rows; ++k) text += std::to_string(k) + ",5;\"2\";1\r\n";
  const Samples read = samples(text);
  ASSERT_EQ(read.size(), rows);
  for (int k = 0; k < rows; ++k) ASSERT_EQ(read.x(k)[0], k + 0.5);
  expect_refused(text + "1;?;1\r\n", {missing_value, {{"row", 50002}, {"column", 2}}});
}

}  // namespace
}  // namespace mirrorflow
