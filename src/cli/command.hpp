// What the commands share. Each command is one file, and one line in the table in main.cpp.
#pragma once

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/variables_map.hpp>
#include <string>
#include <vector>

#include "input/case.hpp"
#include "method/job.hpp"

namespace mirrorflow::cli {

namespace po = boost::program_options;

/// Exit statuses.
inline constexpr int done = 0;
inline constexpr int failed = 1;
inline constexpr int bad_input = 2;
inline constexpr int stopped = 75;

struct Invocation {
  const po::variables_map& options;
  std::filesystem::path file;  ///< the case or the problem
  std::vector<std::string> overrides;
  Job job;
  Device device;

  /// The case with the user's overrides and then the given ones.
  Case load(const std::vector<std::string>& more = {}) const;

  /// The whole numbers in an option such as --cells 64,128. Throws InputError.
  std::vector<int> numbers(const std::string& option) const;
};

struct Command {
  const char* name;
  const char* operand;  ///< such as "CASE"; null if it takes none
  const char* summary;
  bool resumable;  ///< whether it takes --resume, --max-wall-time and --device
  void (*describe)(po::options_description_easy_init add);
  int (*execute)(const Invocation& invocation);
  bool writes_results = true;  ///< whether it takes -o, --set and --overwrite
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

}  // namespace mirrorflow::cli
