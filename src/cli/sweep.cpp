#include "study/sweep.hpp"

#include "cli/command.hpp"
#include "input/input_files.hpp"
#include "run/run_case.hpp"

namespace mirrorflow::cli {
namespace {

void describe(po::options_description_easy_init add) {
  add("vary", po::value<Words>()->value_name("KEY=V,V,...")->required(),
      "a key, or an option of `train` below, and its values; if repeated, every combination is "
      "run. With a width each run is a training, and width=inf is the limit");
  add("warm-start", "start each run from the end of the one before, along the last key");
  add("share-ranks", "let all ranks work on each run, even if the runs are small");
  describe_one_training(add);
}

/// As `train` would read it, had it been given the varied options too.
std::optional<Training> training_with(const Invocation& call,
                                      const Variants::TrainingOptions& varied) {
  po::variables_map options = call.options;
  for (const auto& [name, value] : varied) {
    if (!options.emplace(name, po::variable_value(value, false)).second)
      throw Refusal(Code::option_conflict, "`--{0}` is given, and {0} is also varied", name);
  }
  if (options.count("width") > 0) {
    if (options["width"].as<std::string>() == "inf") return std::nullopt;
    return training_of({options, call.file, call.overrides, call.job, call.device});
  }
  for (const std::string_view name : Variants::training_keys) {
    if (options.count(std::string(name)) == 0) continue;
    throw Refusal(
        Code::option_conflict,
        "{} is an option of a training, which needs `--width` or `--vary width=N,N,...`{}", name,
        name == "seed" ? "; the seeds of a run are data.seed and scheme.seed" : "");
  }
  return std::nullopt;
}

bool execute(const Invocation& call) {
  InputFiles files;
  files.results = call.job.output;
  const auto load = [&](const Words& more, const Communicator& ranks) {
    Words all = call.overrides;
    all.insert(all.end(), more.begin(), more.end());
    return load_on_all(call.file, all, {}, ranks, call.device, &files);
  };
  return sweep(
      {Variants(call.options["vary"].as<Words>(), call.has("warm-start")), load,
       [&](const Variants::TrainingOptions& varied) { return training_with(call, varied); },
       call.has("share-ranks")},
      call.job);
}

}  // namespace

Command sweep_command() {
  return {"sweep", "CASE",   "Solve or train one case for each of several values of some keys",
          true,    describe, execute};
}

}  // namespace mirrorflow::cli
