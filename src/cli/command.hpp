// What the commands share. Each command is one file, and one line in the table in main.cpp.
#pragma once

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/variables_map.hpp>
#include <functional>
#include <string>
#include <vector>

#include "core/failure.hpp"
#include "input/case.hpp"
#include "method/job.hpp"
#include "points/training.hpp"

namespace mirrorflow::cli {

namespace po = boost::program_options;

using Words = std::vector<std::string>;

/// For an option's value, which the help calls `name`.
inline auto* takes(const char* name) { return po::value<std::string>()->value_name(name); }

struct Invocation {
  const po::variables_map& options;
  std::filesystem::path file;  ///< the case or the problem
  Words overrides;
  Job job;
  Device device;

  /// The case with the user's overrides and then the given ones.
  Case load(const Words& more = {}) const;

  bool has(const std::string& option) const { return options.count(option) > 0; }
  std::string text(const std::string& option) const { return options[option].as<std::string>(); }
  // An option's value, if it was given. Each throws a Refusal that quotes the rule.
  std::optional<double> real(const std::string& option, const std::string& rule,
                             const std::function<bool(double)>& holds) const;
  std::optional<double> positive(const std::string& option) const;
  std::optional<long> whole(const std::string& option, long lowest, long highest) const;
  /// Those of an option such as --cells 64,128.
  std::vector<int> numbers(const std::string& option) const;
};

struct Command {
  const char* name;
  const char* operand;  ///< such as "CASE"; null if it takes none
  const char* summary;
  bool resumable;  ///< whether it takes --resume, --max-wall-time and --device
  void (*describe)(po::options_description_easy_init add);
  bool (*execute)(const Invocation& invocation);  ///< false if it stopped early
  bool writes_results = true;                     ///< whether it takes -o, --set and --overwrite
};

Command run_command();
Command converge_command();
Command sweep_command();
Command train_command();
Command predict_command();
Command compare_command();
Command descend_command();
Command list_command();
Command init_command();

/// --seed, --step and --batch, which `train` and `compare` share.
void describe_training(po::options_description_easy_init add);
Training read_training(const Invocation& call);

/// All the options that describe a training.
void describe_one_training(po::options_description_easy_init add);
Training training_of(const Invocation& call);

/// What `train` shares with `run`, whose training is null.
void describe_run(po::options_description_easy_init add);
bool execute_run(const Invocation& call, const Training* training);

}  // namespace mirrorflow::cli
