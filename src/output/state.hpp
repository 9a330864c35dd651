// states/NUMBER.bin: the solution at an output time, from which `predict` and later runs start. It
// is laid out as a checkpoint is, and is read without the case's data files.
#pragma once

#include <filesystem>
#include <optional>

#include "input/case.hpp"
#include "input/table_description.hpp"
#include "model/stored_start.hpp"
#include "output/summary.hpp"

namespace mirrorflow {

/// When it is written, each rank has its share of every set, and of the mesh's rows.
struct State {
  /// They give h(x) = Σ weight σ(x, θ). Those of a mesh are its nodes, whose weights have any sign.
  WeightedSets points;
  std::optional<MeshMasses> mesh{};
};

/// All ranks call these two.
void write_state(OutputFolder& folder, long number, double time, const Case& problem,
                 const State& state);
void remove_states_after(OutputFolder& folder, long number);

/// How the case's table became examples, for summary.json and for a state. Null without a table.
Json table_details(const Case& problem);

/// One state of a run or a training. Every failure is an InputError. Nothing communicates.
class StoredState {
 public:
  /// That of an output time, or else the end. `time_name` is how the user gives a time.
  StoredState(const std::filesystem::path& folder, std::optional<double> time,
              const char* time_name);

  const std::filesystem::path& file() const { return file_; }
  double time() const { return description_.at("time"); }
  std::size_t parameters() const { return description_.at("parameters"); }
  /// Of the unit. Zero for a case without data.
  std::size_t inputs() const { return description_.at("inputs"); }
  /// Whether large sums may be in single precision.
  bool allows_single() const { return description_.at("allows_single"); }
  /// The keys of the table "unit" or "potential", as TOML.
  std::string part(const char* table) const { return description_.at(table); }
  /// Data from a distribution count as the table `examples.csv`, whose width is not known.
  TableDescription table() const;
  Outputs outputs() const;

  State read() const;

 private:
  std::filesystem::path file_;
  Json description_;
};

}  // namespace mirrorflow
