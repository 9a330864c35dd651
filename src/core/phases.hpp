#pragma once

#include <array>
#include <chrono>

namespace mirrorflow {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

enum class Phase { halo, field, convolution, tiles, reduce, diffusion, output, checkpoint };

inline constexpr std::array phase_names{"halo",   "field",     "convolution", "sweep",
                                        "reduce", "diffusion", "output",      "checkpoint"};

/// Wall time by phase. Each phase is also a PETSc log event, which `-log_view` shows.
class Phases {
 public:
  Phases();

  class Scope {
   public:
    Scope(Phases& phases, Phase phase);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Phases& phases_;
    int index_;
    Stopwatch watch_;
  };

  [[nodiscard]] Scope time(Phase phase) { return {*this, phase}; }
  const std::array<double, phase_names.size()>& seconds() const { return seconds_; }

 private:
  std::array<double, phase_names.size()> seconds_{};
  std::array<int, phase_names.size()> events_{};
};

}  // namespace mirrorflow
