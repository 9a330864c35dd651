// Files that could be read in two ways: each is refused, and the key in the message settles it.
#include "support/csv_cases.hpp"

namespace mirrorflow {
namespace {

using enum Code;
using Numbers = std::vector<double>;

const std::string by_position = "data={type='csv', file='d.csv', features=[1, 2], label=3}";

class CsvDoubt : public CsvCase {
 protected:
  Numbers inputs(const std::string& text, const Strings& more = {}) const {
    return samples(text, more).coordinates.edit();
  }
};

TEST_F(CsvDoubt, RowsOfAnotherLength) {
  const std::string text = "id,x1,x2,y,temp\na,1,2,3,20\nb,4,5,6\nc,7,8,9,21\n";
  expect_refused(
      text,
      {doubtful_row,
       {{"row", 3}, {"values", 4}, {"other_row", 2}, {"columns", 5}, {"cure_key", "data.ragged"}}});
  EXPECT_EQ(inputs(text, {"data.ragged=true"}), (Numbers{1, 2, 4, 5, 7, 8}));
  expect_refused(
      "cost,x1,x2,y,note\n9,1,2,3,\n1,250,4,5,6,\n8,7,8,9,\n",
      {doubtful_row, {{"row", 3}, {"values", 6}, {"columns", 5}, {"cure_key", "data.ragged"}}});
  expect_refused("x1,x2,y,t,site\n1,2,3,20,a\n4,6,21,b\n7,8,9,22,c\n",
                 {doubtful_row, {{"row", 3}, {"values", 4}, {"cure_key", "data.ragged"}}});
  // A note that is left off, or a separator too many, moves no number.
  EXPECT_EQ(inputs("x1,x2,y,note\n1,2,3\n4,5,6,late\n7,8,9,,\n"), (Numbers{1, 2, 4, 5, 7, 8}));
  EXPECT_EQ(inputs("id,x1,x2,y,note\na,1,2,3\n"), (Numbers{1, 2}));
}

TEST_F(CsvDoubt, NamesWithTheSeparatorInThem) {
  EXPECT_EQ(inputs("Time (s)  x1  x2  y  drift\n0  1  2  3  4\n"), (Numbers{1, 2}));
  EXPECT_EQ(inputs("x1 x2  y  note\n1 2 3\n"), (Numbers{1, 2}));
  expect_refused("Time (s) x1 x2 y drift\n0 1 2 3 4\n",
                 {doubtful_row, {{"row", 1}, {"names", 6}, {"cure_key", "data.ragged"}}});
  expect_refused("Length, mm,x1,x2,y,drift\n0,1,2,3,4\n",
                 {doubtful_row, {{"row", 1}, {"names", 6}, {"values", 5}}});
  EXPECT_EQ(inputs("\"Time (s)\" x1 x2 y drift\n0 1 2 3 4\n"), (Numbers{1, 2}));
}

TEST_F(CsvDoubt, AHeaderOfNumbers) {
  const std::string text = "0,1,2\n5,6,7\n";
  expect_refused(text, {doubtful_row, {{"row", 1}, {"cure_key", "data.header"}}}, {by_position});
  expect_refused("2019,2020,2021\n0.5,6,7\n", {doubtful_row, {{"cure_key", "data.header"}}},
                 {by_position});
  EXPECT_EQ(inputs(text, {by_position, "data.header=true"}), (Numbers{5, 6}));
  EXPECT_EQ(inputs(text, {by_position, "data.header=false"}), (Numbers{0, 1, 5, 6}));
  EXPECT_EQ(inputs(text, {"data.features=['1', '0']", "data.label='2'", "data.header=true"}),
            (Numbers{6, 5}));
  expect_refused(text, {no_such_column, {{"position", 0.0}, {"nearest", "0"}}},
                 {"data.features=[0, 1]", "data.label=2", "data.header=true"});
  EXPECT_EQ(inputs(",0,1,2\n0,5,6,7\n", {"data.features=[2, 3]", "data.label=4"}), (Numbers{5, 6}));
  EXPECT_EQ(inputs("id,2,1,y\na,5,6,7\n", {"data.features=[1, 2]"}), (Numbers{6, 5}));
  expect_refused("x1,x2,y\n1,2,3\n", {no_such_column, {{"key", "data.header"}}},
                 {"data.header=false"});
  expect_refused("a,b,c\n5,6,7\n", {not_a_number, {{"row", 1}, {"value", "a"}}},
                 {by_position, "data.header=false"});
}

TEST_F(CsvDoubt, AFaultyFirstRowIsNoTitle) {
  for (const auto& [first, code] : {std::pair{"5,oat", not_a_number},
                                    {"5,,oat", missing_value},
                                    {"NA,NA,oat", missing_value},
                                    {"<5,<6,oat", not_a_number},
                                    {"5", missing_value}}) {
    expect_refused(first + std::string("\n1,3,rye\n2,4,oat\n"), {code, {{"row", 1}}},
                   {by_position});
  }
  const std::string titled = "Year,2024\n1,3,rye\n2,4,oat\n";
  expect_refused(titled, {not_a_number, {{"row", 1}, {"cure_key", "data.skip_rows"}}},
                 {by_position});
  EXPECT_EQ(inputs(titled, {by_position, "data.skip_rows=1"}), (Numbers{1, 3, 2, 4}));
  EXPECT_EQ(inputs("a,2019,c\n5,6,7\n", {by_position, "data.header=true"}), (Numbers{5, 6}));
}

TEST_F(CsvDoubt, RowNamesWithoutATitle) {
  EXPECT_EQ(inputs("\"x1\" \"x2\" \"y\"\n\"1\" 0.5 2 3\n\"2\" 4 5 6\n"), (Numbers{0.5, 2, 4, 5}));
  const std::string unquoted = "x1\tx2\ty\n1\t0.5\t2\t3\n";
  expect_refused(unquoted, {doubtful_row, {{"row", 2}, {"cure_key", "data.row_names"}}});
  EXPECT_EQ(inputs(unquoted, {"data.row_names=true"}), (Numbers{0.5, 2}));
  expect_refused("\"x1\",\"x2\",\"y\"\n\"1\",\"2\",\"3\",\"4\"\n",
                 {doubtful_row, {{"cure_key", "data.row_names"}}});
}

TEST_F(CsvDoubt, Totals) {
  const std::string rows = "id,x1,x2,y\na,1,2,3\nb,0.5,1,2\nc,1,1,1\n";
  for (const char* last : {"Total,2,4,6", "Mean (n = 3):,0.83,1.33,2", "Gesamt,2.5,4,6", ",2.5,4,6",
                           "North Total,2,4,6\nd,1,1,1"}) {
    expect_refused(rows + last, {doubtful_row, {{"row", 5}, {"cure_key", "data.skip_rows"}}});
  }
  EXPECT_EQ(inputs(rows + "Total,2.5,4,6", {"data.skip_rows=[5]"}).size(), 6);
  EXPECT_EQ(inputs(rows + "Total,2.5,4,6", {"data.keep_rows=[5]"}).size(), 8);
  expect_refused(rows, {key_conflict, {{"key", "data.keep_rows"}, {"other", "data.skip_rows"}}},
                 {"data.keep_rows=2", "data.skip_rows=2"});
  expect_refused(rows, {bad_value, {{"key", "data.skip_rows"}, {"rule", "a list of row numbers"}}},
                 {"data.skip_rows=0"});
  EXPECT_EQ(inputs("x1,x2,y\n0,0,0\n0,1,1\n1,0,1\n1,1,2\n").size(), 8);
  EXPECT_EQ(inputs("pooling,x1,x2,y\nmean,1,2,3\nmax,1,2,3\nmean,1,2,3\n").size(), 6);
}

TEST_F(CsvDoubt, RowsThatStartWithAHash) {
  for (const char* row : {"# b,4,5,6\n", "#b,4,5,6\n"}) {
    const std::string text = std::string("id,x1,x2,y\na,1,2,3\n") + row;
    expect_refused(text, {doubtful_row, {{"row", 3}, {"cure_key", "data.comments"}}});
    EXPECT_EQ(inputs(text, {"data.comments=true"}), (Numbers{1, 2}));
    EXPECT_EQ(inputs(text, {"data.comments=false"}), (Numbers{1, 2, 4, 5}));
  }
  EXPECT_EQ(inputs("id,x1,x2,y\n# 1,1,2,3\n# 2,4,5,6\n"), (Numbers{1, 2, 4, 5}));
  expect_refused("id,x1,x2,y\n# 1,1,2\n# 2,4,5,6\n",
                 {doubtful_row, {{"row", 2}, {"cure_key", "data.comments"}}});
  EXPECT_EQ(inputs("id,x1,x2,y\n#N/A,1,2,3\nb,4,5,6\n# so, and, so, on\n"), (Numbers{1, 2, 4, 5}));
  EXPECT_EQ(inputs("x1,x2,y\n1,2,3\n# 4,5,6\n"), (Numbers{1, 2}));
}

TEST_F(CsvDoubt, QuotesThatSwallowRows) {
  const std::string text = "x1,x2,y,site\n1,2,3,\"\n4,5,6,\"\n7,8,9,c\n";
  expect_refused(text, {doubtful_row, {{"row", 2}, {"cure_key", "data.keep_rows"}}});
  EXPECT_EQ(inputs(text, {"data.keep_rows=2"}), (Numbers{1, 2, 7, 8}));
  expect_refused("x1,x2,y,\"site\n1,2,3,a\"\n4,5,6,b\n",
                 {doubtful_row, {{"row", 1}, {"cure_key", "data.keep_rows"}}});
  EXPECT_EQ(inputs("x1,x2,y,site\n1,2,3,\"Big\" farm\n4,5,6,\"b\"\n"), (Numbers{1, 2, 4, 5}));
  EXPECT_EQ(inputs("x1,x2,y,site\n1,2,3,\"a\nb, c, d, e\"\n"), (Numbers{1, 2}));
}

TEST_F(CsvDoubt, ACommaBesideASpaceIsNoDecimalMark) {
  EXPECT_EQ(inputs("12, 3, 7\n2, 9, 4\n0.5, 4, 6\n", {by_position}),
            (Numbers{12, 3, 2, 9, 0.5, 4}));
  EXPECT_EQ(inputs("12 ,3 ,7\n2 ,9 ,4\n", {by_position}), (Numbers{12, 3, 2, 9}));
  EXPECT_EQ(inputs("1,5 3 7\n2,5 9 4\n", {by_position}), (Numbers{1.5, 3, 2.5, 9}));
  EXPECT_EQ(inputs("12,;3,;7\n2,;9,5;4\n", {by_position}), (Numbers{12, 3, 2, 9.5}));
}

TEST_F(CsvDoubt, TheWordsOfADoubtGiveTheLineToType) {
  const auto says = [&](const std::string& text, const Strings& pieces, const Strings& more = {}) {
    return refuses_in_words([&] { load(text, more); }, pieces);
  };
  EXPECT_TRUE(says("id,x1,x2,y\na,1,2,3\nTotal,1,2,3\n",
                   {"row 3", "total", "data.skip_rows = [3]", "data.keep_rows = [3]"}));
  EXPECT_TRUE(says("Year,2024\n1,3,rye\n2,4,oat\n", {"data.skip_rows = [1]"}, {by_position}));
  EXPECT_TRUE(says("x1,x2,y,site\n1,2,3,\"\n4,5,6,\"\n", {"quote", "data.keep_rows = [2]"}));
  EXPECT_TRUE(says("cost,x1,x2,y,note\n9,1,2,3,\n1,250,4,5,6,\n8,7,8,9,\n", {"needs quotes"}));
  EXPECT_TRUE(says("x1,x2,y\n1,,3\n", {"d.csv, row 2, column 2 (\"x2\"): the value is missing"}));
}

TEST_F(CsvDoubt, TheLabelIsNoFeature) {
  expect_refused("x1,x2,y\n1,2,3\n",
                 {key_conflict, {{"key", "data.label"}, {"other", "data.features"}}},
                 {"data.features=[1, 3]"});
}

TEST_F(CsvDoubt, TheWordsOfANoteSayWhatWasUsed) {
  const std::string text = "Title\nx2,w,y,x1\n1,1,5,2\n# no\n3,0,6,4\nNA,1,7,8\n5,1,8,6\nend\n";
  const Case problem = load(text, {"data.weight=w", "data.missing=drop", "data.skip_rows=8"});
  EXPECT_EQ(problem.notes.back().text(),
            "d.csv: read 3 rows, from row 3 to row 7, below the header in row 2, and left out 1 "
            "comment(s) and 1 in skip_rows and 1 with a missing value. Features: columns 4 "
            "(\"x1\"), 1 (\"x2\"). Label: column 3 (\"y\"). Weight: column 2 (\"w\"), which is 0 "
            "in 1 of the rows.");
  EXPECT_EQ(problem.model().data->quadrature(1).coordinates, (Numbers{2, 1, 6, 5}));
  expect_refused("x1,x2,y\n1,,3\n", {missing_value}, {"data.missing=drop"});
}

}  // namespace
}  // namespace mirrorflow
