#include "study/converge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/command.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow::cli {
namespace {

void describe(po::options_description_easy_init add) {
  add("cells", po::value<std::string>()->value_name("N,N,..."),
      "the cells along the first side, for each level");
  add("substeps", po::value<std::string>()->value_name("K,K,..."),
      "in place of --cells: divide the time step by each K, on the case's mesh");
  add("target", po::value<double>()->value_name("E"),
      "add levels until the uncertainty of the risk, or else of the energy, is below E");
  add("successive", "measure between levels even if there is an exact solution");
}

std::vector<int> levels(const Invocation& call, const std::string& option) {
  if (call.options.count(option) == 0) return {};
  std::vector<int> amounts = call.numbers(option);
  std::sort(amounts.begin(), amounts.end());
  if (amounts.size() < 2 || std::adjacent_find(amounts.begin(), amounts.end()) != amounts.end())
    throw InputError(fmt::format("--{} takes two or more levels, all different", option));
  return amounts;
}

int execute(const Invocation& call) {
  Refinement refinement{levels(call, "cells"), levels(call, "substeps"),
                        call.options.count("successive") > 0};
  if (call.options.count("target") > 0) {
    refinement.target = call.options["target"].as<double>();
    if (!(*refinement.target > 0 && std::isfinite(*refinement.target)))
      throw InputError("--target takes a positive number, such as 1e-6");
    if (!refinement.substeps.empty())
      throw InputError("--target refines the mesh and the step together, so leave out --substeps");
    if (refinement.cells.empty()) refinement.cells = {32, 64, 128};
  }
  if (refinement.cells.empty() == refinement.substeps.empty()) {
    throw InputError(
        "converge needs either --cells, such as 64,128,256, or --target, such as 1e-6, or "
        "--substeps, such as 1,2,4,8");
  }
  const bool finished = converge(call.load(), refinement, call.job);
  call.job.console.line("results   " + call.job.output.string());
  return finished ? done : stopped;
}

}  // namespace

Command converge_command() {
  return {"converge", "CASE",   "Measure the order of convergence, and extrapolate the risk",
          true,       describe, execute};
}

}  // namespace mirrorflow::cli
