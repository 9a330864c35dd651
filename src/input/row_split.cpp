// Random choices of rows. They use only the raw numbers of std::mt19937_64, which the C++ standard
// fixes, so a seed means the same everywhere.
#include "input/row_split.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/codes.hpp"
#include "core/limits.hpp"
#include "input/case_sections.hpp"
#include "model/catalogue.hpp"
#include "model/distributions.hpp"

namespace mirrorflow {
namespace {

std::uint64_t read_seed(const Section& data) { return data.integer("seed", 0, limits::seed, 0); }

Samples drawn(const DataSource& source, std::size_t count, std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  return drawn_sample(source, count, [&](std::size_t /*row*/, Vector uniforms) {
    for (double& uniform : uniforms) uniform = static_cast<double>(engine() >> 11 | 1) * 0x1p-53;
  });
}

}  // namespace

RowSplit split_rows(const Section& data, std::vector<std::size_t> rows) {
  if (!data.has("test_fraction") && !data.has("train_rows")) {
    if (data.has("seed"))
      data.fail(Code::key_conflict, "seed",
                "has nothing to choose without data.test_fraction or data.train_rows");
    return {std::move(rows), {}};
  }
  // The shuffle of Fisher and Yates (Knuth 1997, section 3.4.2).
  std::mt19937_64 engine(read_seed(data));
  for (std::size_t k = rows.size(); k > 1; --k) std::swap(rows[k - 1], rows[engine() % k]);

  const auto count = static_cast<long>(rows.size());
  long tested = 0;
  if (data.has("test_fraction")) {
    const double fraction = data.number("test_fraction");
    data.require(fraction >= 0 && fraction < 1, "test_fraction",
                 "at least `lowest=0` and below `below=1`");
    tested = std::lround(fraction * count);
    if (tested == count || (tested == 0 && fraction > 0)) {
      data.fail(Code::empty_split, "test_fraction",
                {"leaves none of the `rows={}` rows for `empty={}`", count,
                 tested == 0 ? "testing" : "training"});
    }
  }
  long trained = count - tested;
  if (data.has("train_rows")) {
    const long asked = data.integer("train_rows", 1, limits::csv_rows);
    if (asked > trained) {
      data.fail("train_rows", "is {}, but the table has only `rows={}` rows{}", asked, trained,
                tested > 0 ? " beside the test rows" : "");
    }
    trained = asked;
  }
  const auto middle = rows.begin() + tested;
  RowSplit split{{middle, middle + trained}, {rows.begin(), middle}};
  std::ranges::sort(split.training);
  std::ranges::sort(split.test);
  return split;
}

void draw_rows(const Section& data, CaseDraft& problem) {
  if (!data.has("train_rows")) {
    for (const char* key : {"seed", "test_rows"}) {
      if (data.has(key)) data.fail(key, "goes with data.train_rows, which is not given");
    }
    return;
  }
  Model& model = problem.model();
  const long most = 2 * limits::csv_rows / std::max<std::size_t>(model.data->inputs(), 2);
  const long trained = data.integer("train_rows", 1, most);
  const long tested = data.integer("test_rows", 0, most, 1000);
  const std::uint64_t seed = read_seed(data);
  if (tested > 0) model.test = std::make_shared<Samples>(drawn(*model.data, tested, 2 * seed + 1));
  model.data = table_of(drawn(*model.data, trained, 2 * seed), model.data->outputs());
  problem.notes.push_back(
      {"Drew {} rows for training and {} for the test, by seed {}.", trained, tested, seed});
}

}  // namespace mirrorflow
