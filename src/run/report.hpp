// What a run says about itself: in words on the console, and in summary.json.
#pragma once

#include <string>
#include <vector>

#include "formats/summary.hpp"
#include "run/console.hpp"
#include "upwind/solver.hpp"

namespace mirrorflow {

std::string mesh_text(const Case& problem, const Partition& partition);
std::string field_text(const FieldReport& report);

/// Watches the records for results that should not be trusted, and warns of each kind once.
class Warnings {
 public:
  explicit Warnings(Console& console) : console_(console) {}

  /// Without a kind, the text is its own.
  void add(const std::string& text, const std::string& kind = {});
  void watch(const Solver& solver);
  std::vector<std::string> all() const;
  const std::vector<std::pair<std::string, std::string>>& by_kind() const { return given_; }

 private:
  bool given(std::string_view kind) const;

  Console& console_;
  std::vector<std::pair<std::string, std::string>> given_;
};

/// A row of the history, by its columns' names.
Json record_details(const Record& record);

/// The solver's part of the summary. `traffic` is this rank's in the time loop. All ranks call it.
Json solver_details(Solver& solver, double setup_seconds, const Traffic& traffic);

}  // namespace mirrorflow
