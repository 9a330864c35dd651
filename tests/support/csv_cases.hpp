// The small case, with its data in a CSV file that a test writes.
#pragma once

#include "support/cases.hpp"
#include "support/scratch.hpp"

namespace mirrorflow {

class CsvCase : public testing::Test {
 protected:
  Case load(const std::string& text, const Strings& more = {}) const {
    scratch_.write("d.csv", text);
    Strings overrides{"data={type='csv', file='d.csv', features=['x1','x2'], label='y'}"};
    overrides.insert(overrides.end(), more.begin(), more.end());
    return parse_case(small_case, scratch_.path() / "case.toml", overrides);
  }
  Samples samples(const std::string& text, const Strings& more = {}) const {
    return load(text, more).model().data->quadrature(1);
  }
  void expect_refused(const std::string& text, const Diagnostic& cause,
                      const Strings& more = {}) const {
    EXPECT_TRUE(refuses([&] { load(text, more); }, cause)) << text.substr(0, 200);
  }
  const Scratch& scratch() const { return scratch_; }

 private:
  Scratch scratch_;
};

}  // namespace mirrorflow
