#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/phases.hpp"
#include "input/case.hpp"
#include "method/error_bounds.hpp"
#include "method/warnings.hpp"
#include "mirrorflow/run.hpp"
#include "output/summary.hpp"

namespace mirrorflow {

class Poll;
struct State;

/// A way to solve a case, as the time loop sees it. It starts at time zero. All ranks call every
/// function but the accessors.
class Method {
 public:
  /// The frames that NAME.pvd lists. Each is the file frames/NAME_NUMBER, with this extension.
  struct Series {
    std::string name;
    std::string extension;
  };
  using Say = std::function<void(const std::string& line)>;

  virtual ~Method() = default;

  /// Reports on the set-up.
  virtual void describe(const Say& say, Warnings& warnings) const = 0;
  /// Any long work ahead of the first step, after `restore`. False if `stop` ended it.
  virtual bool prepare(const Say& /*say*/, const std::function<bool()>& /*stop*/) { return true; }

  /// Takes one step, which does not pass an output time. If it throws SolverFailure, the state is
  /// still good to save.
  virtual void advance() = 0;
  /// A method whose steps end with a reduction may let the poll join it, until it gets a null one.
  virtual void set_poll(Poll* /*poll*/) {}
  /// Takes the last step again, so that it ends at an earlier time, or before that if the step
  /// control says so. It may be called repeatedly, but only for a case with time.stop_risk.
  virtual void shorten_step(double /*time*/) {}
  /// The present state.
  virtual const Record& measure() const = 0;
  /// The history's latest row, and how many came before it. A method may leave some steps without
  /// a row, but none at an output time or at the end.
  virtual Columns row() const { return columns_of(measure()); }
  virtual long row_number() const { return measure().step; }
  /// What the set-up and the steps since time zero have cost, in seconds of a nominal core. It is
  /// made of counts, so it is the same on any machine, on any ranks and after a resumption.
  virtual double work() const { return 0; }
  /// Whether time.steady_tolerance is met.
  virtual bool steady() const { return false; }
  /// Warns if the present state should not be trusted.
  virtual void monitor(Warnings& warnings) = 0;
  /// At the end, unless output.errors is off or it is a training. For a number without a bound, a
  /// warning must name the cause and the cure. Empty if `stop` ended the work.
  virtual std::optional<ErrorBounds> estimate_errors(Warnings& /*warnings*/,
                                                     const std::function<bool()>& /*stop*/) {
    return ErrorBounds{};
  }

  /// Writes the state with `write_numbers`, and returns its part of the checkpoint's description,
  /// in which `clock` must hold `time` and `step`. It is the same on any number of ranks.
  virtual Json save(const std::filesystem::path& file) const = 0;
  /// False, with the state as it was, if the numbers are damaged.
  virtual bool restore(const std::filesystem::path& file, const Json& description) = 0;

  virtual std::vector<Series> series() const = 0;
  /// Claims and writes the files of a frame, whose names start with `stem`.
  virtual void write_frame(const Series& series, OutputFolder& folder, const std::string& stem) = 0;
  /// This rank's share of the solution, for `write_state`.
  virtual State state() = 0;
  /// h at the given inputs, one after the other.
  virtual std::vector<double> predict(std::span<const double> inputs) = 0;
  /// Its part of summary.json.
  virtual Json details() = 0;
  virtual Phases& phases() = 0;
};

}  // namespace mirrorflow
