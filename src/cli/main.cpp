#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "cli/command.hpp"
#include "cli/failure.hpp"
#include "cli/serve.hpp"
#include "core/device.hpp"
#include "core/failure.hpp"
#include "core/petsc_options.hpp"
#include "core/text.hpp"
#include "mirrorflow/session.hpp"

namespace mirrorflow::cli {
namespace {

/// Exit statuses.
constexpr int done = 0;
constexpr int failed = 1;
constexpr int bad_input = 2;
constexpr int stopped = 75;

std::vector<Command> commands() {
  return {
      run_command(),     converge_command(), sweep_command(), train_command(), predict_command(),
      compare_command(), descend_command(),  init_command(),  list_command(),
  };
}

volatile std::sig_atomic_t stop_signal = 0;

void catch_stop_signals() {
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1}) {
    struct sigaction action {};
    action.sa_handler = [](int) { stop_signal = 1; };
    // A second Ctrl-C ends the program at once.
    action.sa_flags = signal == SIGINT ? SA_RESTART | SA_RESETHAND : SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

int show(const std::string& text) {
  if (Communicator::world().is_root()) std::fputs(text.c_str(), stdout);
  return done;
}

std::string overview() {
  std::string text =
      "mirrorflow solves the mean-field limit of stochastic mirror descent,\n"
      "    d(rho)/dt + div(rho H^-1 v) = 0,\n"
      "and states the error of its answer. It runs with or without mpirun.\n\n"
      "Usage: mirrorflow COMMAND [OPTIONS] [-- PETSC_OPTIONS]\n\n";
  for (const Command& command : commands()) {
    text += fmt::format("  {:<17}{}\n", fmt::format("{} {}", command.name, command.operand),
                        command.summary);
  }
  return text +
         "\n`mirrorflow COMMAND --help` lists a command's options.\n"
         "Exit status: 0 done, 1 failed while running, 2 bad input, 75 stopped with a "
         "checkpoint.\n";
}

po::options_description options_of(const Command& command) {
  po::options_description options("Options", 100);
  command.describe(options.add_options());
  auto add = options.add_options();
  if (command.writes_results) {
    add("output,o", takes("DIR"), "the result folder (default: under results/)");
    add("set", po::value<Words>()->value_name("KEY=VALUE"),
        "override a key of the file; may be repeated");
    add("overwrite", "replace the results that the folder holds");
  }
  if (command.resumable) {
    add("resume", "carry on from what the folder holds, if anything");
    add("max-wall-time", takes("TIME"),
        "save and exit with status 75 after this long: 90, 90s, 45m, 2h, 1d or HH:MM:SS");
    add("device", takes("NAME"), "cpu (the default), or cuda in a build that has it");
  }
  add("quiet,q", "print only warnings and errors");
  add("events", "print everything as lines of JSON, for a program to read");
  add("help,h", "show this text");
  add("version", "show the version");
  return options;
}

double wall_seconds(const std::string& text) {
  const Refusal error(Code::bad_option,
                      "`--max-wall-time` takes a time such as 90, 45m, 2h or 01:30:00, not \"{}\"",
                      excerpt(text));
  const std::size_t unit =
      text.empty() ? std::string::npos : std::string_view("smhd").find(text.back());
  const Words parts =
      split(unit == std::string::npos ? text : text.substr(0, text.size() - 1), ':');
  if (parts.empty() || parts.size() > (unit == std::string::npos ? 3 : 1)) throw Refusal(error);
  double count = 0;
  for (const std::string& part : parts) {
    const std::optional<double> number = to_number(part);
    if (!number || *number < 0) throw Refusal(error);
    count = 60 * count + *number;
  }
  return count * (unit == std::string::npos ? 1 : std::array{1, 60, 3600, 86400}[unit]);
}

po::variables_map parse(const Command& command, const po::options_description& options,
                        const Words& words) {
  po::options_description all;
  all.add(options).add_options()("operand", po::value<Words>());
  po::variables_map given;
  try {
    po::store(
        po::command_line_parser(words)
            .options(all)
            .positional(po::positional_options_description().add("operand", -1))
            .style(po::command_line_style::default_style & ~po::command_line_style::allow_guessing)
            .run(),
        given);
    if (given.count("help") + given.count("version") == 0) po::notify(given);
  } catch (const po::error& error) {
    throw Refusal(Code::bad_usage, "{}.\nSee `mirrorflow {} --help`", error.what(), command.name);
  }
  return given;
}

/// Where srun and the MPI library share no interface, each task takes itself for the whole job.
void require_tasks_joined(const Communicator& ranks) {
  // The mpirun of Open MPI or MPICH starts its daemons by srun, whose variables the ranks inherit.
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("MPI_LOCALNRANKS") != nullptr)
    return;
  // SLURM_NTASKS is also set for a batch script's own commands, which srun has not started.
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  if (tasks == nullptr || to_number(tasks) == ranks.size()) return;
  throw Refusal(
      Code::bad_usage,
      "Slurm started {} tasks, but MPI has {} rank(s) here, so each task would repeat the whole "
      "run.\nTell srun the interface of your MPI, as in srun --mpi=pmix (srun --mpi=list shows the "
      "choices). If the tasks are meant to be separate runs, unset SLURM_STEP_NUM_TASKS",
      excerpt(tasks), ranks.size());
}

int execute(const Command& command, const Words& words, const Stopwatch& since_start) {
  const po::options_description options = options_of(command);
  const po::variables_map given = parse(command, options, words);
  const auto has = [&](const char* option) { return given.count(option) > 0; };
  const std::string usage =
      fmt::format("mirrorflow {} {} [OPTIONS]", command.name, command.operand);
  if (has("version")) return show("mirrorflow " MIRRORFLOW_VERSION "\n");
  if (has("help")) {
    std::ostringstream text;
    text << command.summary << ".\n\nUsage: " << usage << "\n\n" << options;
    return show(text.str());
  }

  const Words operands = has("operand") ? given["operand"].as<Words>() : Words();
  if (operands.size() > 1)
    throw Refusal(Code::bad_usage, "\"{}\" is one argument too many.\nUsage: {}",
                  excerpt(operands[1]), usage);
  // An operand in brackets may be left out.
  if (operands.empty() && command.operand[0] != '[')
    throw Refusal(Code::bad_usage, "{} is missing.\nUsage: {}", command.operand, usage);
  if (has("resume") && has("overwrite"))
    throw Refusal(Code::option_conflict, "`--resume` and `--overwrite` exclude each other");

  const std::filesystem::path file = operands.empty() ? "" : operands[0];
  const std::string suffix =
      command.name == std::string("run") ? "" : std::string("-") + command.name;
  const std::string output = has("output") ? given["output"].as<std::string>()
                                           : "results/" + file.stem().string() + suffix;
  if (output.empty()) throw Refusal(Code::bad_option, "`-o` needs the name of a folder");
  StopRule stop{&stop_signal, std::nullopt, since_start};
  if (has("max-wall-time"))
    stop.max_wall_seconds = wall_seconds(given["max-wall-time"].as<std::string>());
  const Communicator ranks = Communicator::world();
  if (command.writes_results) require_tasks_joined(ranks);
  Console console(ranks, has("quiet"), has("events"));
  const Existing existing = has("resume")      ? Existing::resume
                            : has("overwrite") ? Existing::overwrite
                                               : Existing::refuse;
  const Device device =
      open_device(has("device") ? given["device"].as<std::string>() : "cpu", ranks);
  const bool finished = command.execute({given,
                                         file,
                                         has("set") ? given["set"].as<Words>() : Words(),
                                         {ranks, console, output, existing, stop},
                                         device});
  if (command.writes_results && !has("dry-run")) console.line("results   " + output);
  if (!finished && !has("events"))
    console.line("Stopped early. Run the same command with --resume to go on.");
  for (const std::string& option : unused_petsc_options())
    console.warning({Code::unused_petsc_option, {{"option", option}}});
  return finished ? done : stopped;
}

int dispatch(const Words& words, const Stopwatch& since_start) {
  if (words.empty()) throw Refusal(Code::bad_usage, "no command was given{}", "\n\n" + overview());
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") return show(overview());
  if (words[0] == "--version") return show("mirrorflow " MIRRORFLOW_VERSION "\n");
  if (words[0] == "--serve")
    return serve([](const Words& request) { return dispatch(request, {}); }, stop_signal);
  Names names;
  for (const Command& command : commands()) {
    if (words[0] == command.name)
      return execute(command, {words.begin() + 1, words.end()}, since_start);
    names.emplace_back(command.name);
  }
  throw Refusal(Code::bad_usage, "unknown command \"{}\"; did you mean \"{}\"? The commands are {}",
                excerpt(words[0]), nearest(words[0], names), listed(names));
}

int run_program(const Words& arguments) {
  const Stopwatch since_start;
  catch_stop_signals();
  std::signal(SIGXFSZ, SIG_IGN);  // so that a write past a quota fails with its reason
  std::signal(SIGPIPE, SIG_IGN);  // so that a run outlives the reader of its log
  const auto divider = std::find(arguments.begin(), arguments.end(), "--");
  const Words for_petsc(divider == arguments.end() ? divider : divider + 1, arguments.end());
  const Session session(for_petsc);
  catch_stop_signals();  // again, since some network libraries install handlers as MPI starts
  const FailureChannel failures(std::find(arguments.begin(), divider, "--events") != divider);
  try {
    check_petsc_words(for_petsc);
    return dispatch({arguments.begin(), divider}, since_start);
  } catch (const std::exception& error) {
    const int status = dynamic_cast<const InputError*>(&error) != nullptr ? bad_input : failed;
    failures.report(cause_of(error), status);
    return status;
  }
}

}  // namespace
}  // namespace mirrorflow::cli

int main(int argc, char** argv) {
  try {
    return mirrorflow::cli::run_program({argv + 1, argv + argc});
  } catch (const std::exception& error) {  // PETSc could not start
    std::fprintf(stderr, "mirrorflow: error: %s\n", error.what());
    return mirrorflow::cli::bad_input;
  }
}
