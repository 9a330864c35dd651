// What a run says about itself: in words on the console, and in summary.json.
#pragma once

#include <string>
#include <vector>

#include "io/summary.hpp"
#include "run/console.hpp"
#include "solver/solver.hpp"

namespace mirrorflow {

std::string mesh_text(const Case& problem, const Partition& partition);
std::string field_text(const FieldReport& report);

/// Watches the records for results that should not be trusted, and warns of each kind once.
class Warnings {
 public:
  explicit Warnings(Console& console) : console_(console) {}

  void add(const std::string& text);
  void watch(const Solver& solver);
  const std::vector<std::string>& all() const { return all_; }

 private:
  Console& console_;
  std::vector<std::string> all_;
  bool piled_up_ = false;
  bool negative_ = false;
  bool first_order_ = false;
};

/// The solver's part of the summary. `traffic` is this rank's in the time loop. All ranks call it.
Json solver_details(Solver& solver, double setup_seconds, const Traffic& traffic);

}  // namespace mirrorflow
