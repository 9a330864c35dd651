#include "study/simplex_problem.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "core/codes.hpp"
#include "core/input_file.hpp"
#include "core/limits.hpp"
#include "input/table_options.hpp"
#include "input/tables/csv_table.hpp"
#include "input/toml_document.hpp"
#include "points/random.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

void require_size(const Section& section, std::string_view key, double entries) {
  if (entries <= limits::matrix_entries) return;
  section.fail(Code::over_limit, key,
               {"makes a matrix of {:.0f} entries, and the limit is `limit={}`", entries,
                limits::matrix_entries});
}

/// A has standard normal entries, and b = Ax for the x with equal weights on its first entries.
void draw(const Section& section, SimplexProblem& problem) {
  const long dimension = section.integer("dimension", 2, limits::matrix_entries);
  const long rows = section.integer("rows", 1, limits::matrix_entries);
  require_size(section, "dimension", 1.0 * dimension * rows);
  const long support = section.integer("support", 1, dimension, std::min(dimension, 5L));
  const Random random(section.integer("seed", 0, limits::seed, 0), 0);
  problem.matrix = Eigen::MatrixXd::NullaryExpr(rows, dimension, [&](long row, long column) {
    const auto u = random(Stream::matrix, row, column);
    return std::sqrt(-2 * std::log(u[0])) * std::cos(2 * std::numbers::pi * u[1]);
  });
  problem.target = problem.matrix.leftCols(support).rowwise().mean();
  problem.optimum = 0;
}

Eigen::MatrixXd read_matrix(const Section& section, std::string_view key, const fs::path& folder,
                            SimplexProblem& problem) {
  const fs::path given = section.text(key);
  std::error_code error;
  const bool from_here = section.overridden(key) && fs::exists(given, error);
  const fs::path path = fs::absolute(from_here ? given : folder / given);
  const CsvTable table = read_csv(path, read_table_options(section, "problem"));
  problem.files.push_back(path);
  problem.notes.push_back(
      {"{}. The {} is {}.", table.describe_rows(), key, describe_columns(table.columns)});
  section.table().set(key, Value::of(path.string()));
  require_size(section, key, 1.0 * table.rows() * table.columns.size());
  return Eigen::MatrixXd::NullaryExpr(
      table.rows(), table.columns.size(),
      [&](long row, long column) { return table.columns[column].values[row]; });
}

void read(const Section& section, const fs::path& folder, SimplexProblem& problem) {
  problem.matrix = read_matrix(section, "matrix", folder, problem);
  const Eigen::MatrixXd target = read_matrix(section, "target", folder, problem);
  const double largest = problem.matrix.cwiseAbs().maxCoeff();
  if (problem.matrix.cols() < 2) section.fail("matrix", "must have at least 2 columns");
  if (largest < 1e-100 || largest > 1e100) {
    section.fail(
        "matrix",
        "has `largest={:g}` as its largest entry, which must be from 1e-100 to 1e100 in size",
        largest);
  }
  if (target.cwiseAbs().maxCoeff() > 1e100) section.fail("target", "has an entry beyond 1e100");
  if (target.size() != problem.matrix.rows() || std::min(target.rows(), target.cols()) != 1) {
    section.fail("target",
                 "is {} x {}, but must be one column or row with a number for each of the matrix's "
                 "`rows={}` rows",
                 target.rows(), target.cols(), problem.matrix.rows());
  }
  problem.target = target.reshaped();
  if (section.has("optimum")) problem.optimum = section.non_negative("optimum");
}

}  // namespace

SimplexProblem load_simplex_problem(const fs::path& path,
                                    const std::vector<std::string>& overrides) {
  Value tree =
      read_document(read_input(path, "problem file", limits::case_file_bytes), path, overrides);
  const Section document(tree, "");
  if (!document.has("problem")) {
    document.fail(
        Code::missing_key, "",
        "the table [`table=problem`] is missing. `descend` takes a problem file, not a case");
  }
  document.allow({"format", "problem"});

  const Section section = document.section("problem");
  const Names random_keys{"dimension", "rows", "support", "seed"};
  const Names csv_keys{"matrix",    "target",   "optimum", "decimal",   "header",
                       "row_names", "comments", "ragged",  "skip_rows", "keep_rows"};
  Names keys{"type", "iterations"};
  for (const Names& more : {random_keys, csv_keys})
    keys.insert(keys.end(), more.begin(), more.end());
  section.allow(keys);
  const bool random = section.choice("type", {"random", "csv"}) == 0;
  section.rule_out(random ? csv_keys : random_keys, "type");

  SimplexProblem problem;
  problem.iterations = section.integer("iterations", 1, limits::iterations, 1000);
  random ? draw(section, problem) : read(section, path.parent_path(), problem);
  problem.resolved = fmt::format("format = {}\n\n[problem]\n", file_format);
  for (const Value& item : section.table().items) {
    problem.resolved += fmt::format("{} = {}\n", item.key, item.toml());
  }
  return problem;
}

}  // namespace mirrorflow
