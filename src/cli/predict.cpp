#include "study/predict.hpp"

#include "cli/training_options.hpp"

namespace mirrorflow::cli {
namespace {

void describe(po::options_description_easy_init add) {
  add("data", po::value<std::string>()->value_name("FILE")->required(),
      "a table of inputs, in the units of the training data");
  add("time", po::value<std::string>()->value_name("T"), "an output time (default: the end)");
  add("output,o", po::value<std::string>()->value_name("FILE")->required(),
      "the CSV file to write, with the column `prediction`");
  add("set", po::value<std::vector<std::string>>()->value_name("KEY=VALUE"),
      "how to read the table, as in data.header=false; may be repeated");
  add("overwrite", "replace the file if it exists");
}

int execute(const Invocation& call) {
  predict({call.file, call.options["data"].as<std::string>(),
           real_option(call, "time", "zero or positive", [](double time) { return time >= 0; }),
           call.overrides},
          call.job);
  return done;
}

}  // namespace

Command predict_command() {
  return {"predict", "FOLDER", "Give the predictions of a run or a training for new inputs",
          false,     describe, execute,
          false};
}

}  // namespace mirrorflow::cli
