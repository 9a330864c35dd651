#include "study/predict.hpp"

#include "cli/command.hpp"

namespace mirrorflow::cli {
namespace {

void describe(po::options_description_easy_init add) {
  add("data", takes("FILE")->required(), "a table of inputs, in the units of the training data");
  add("time", takes("T"), "an output time (default: the end)");
  add("output,o", takes("FILE")->required(), "the CSV file to write, with the column `prediction`");
  add("set", po::value<Words>()->value_name("KEY=VALUE"),
      "how to read the table, as in data.header=false; may be repeated");
  add("overwrite", "replace the file if it exists");
}

bool execute(const Invocation& call) {
  const auto time = call.real("time", "zero or positive", [](double t) { return t >= 0; });
  call.job.ranks.on_root(
      [&] { predict(call.file, time, call.text("data"), call.overrides, call.job); });
  return true;
}

}  // namespace

Command predict_command() {
  return {"predict", "FOLDER", "Give the predictions of a run or a training for new inputs",
          false,     describe, execute,
          false};
}

}  // namespace mirrorflow::cli
