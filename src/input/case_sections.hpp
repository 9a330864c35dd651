// The readers of a case file's tables, and what they share with its writer.
#pragma once

#include <filesystem>
#include <vector>

#include "core/section.hpp"
#include "input/case.hpp"
#include "input/case_readers.hpp"

namespace mirrorflow {

/// A case while it is read, which is the only time that its problem can change.
class CaseDraft : public Case {
 public:
  CaseDraft() { posed = open_; }

  Model& model() { return open_->model; }
  Domain& domain() { return open_->domain; }
  TimeSpan& times() { return open_->times; }

 private:
  std::shared_ptr<Problem> open_ = std::make_shared<Problem>();
};

/// The words for each enumeration, in its order.
namespace words {
inline const Names coordinates{"primal", "mirror"};
inline const Names boundary{"closed", "periodic"};
inline const Names integrator{"auto", "runge-kutta"};
inline const Names scheme_method{"upwind", "characteristics"};
inline const Names drift{"auto", "transport", "diffusion"};
inline const Names field_method{"auto", "direct"};
inline const Names precision{"auto", "single", "double"};
inline const Names time_method{"march", "picard", "steady"};
}  // namespace words

/// The tables from which the model is built, in the order in which they are written.
inline const Names model_tables{"model",  "potential", "unit",    "loss", "data",
                                "energy", "velocity",  "initial", "exact"};
inline const Names numerical_tables{"mesh", "scheme", "field",     "refine",
                                    "time", "output", "checkpoint"};

template <class Enum>
Enum read_enum(const Section& section, std::string_view key, const Names& names, Enum fallback) {
  return static_cast<Enum>(section.choice(key, names, static_cast<std::size_t>(fallback)));
}

/// A key's path: relative to the case file, or first to the working folder if an override gave it.
std::filesystem::path named_path(const Section& section, InputFiles& files, const Case& problem,
                                 std::string_view key);

/// The absolute path of the file that the key names, which must exist. The path takes the key's
/// place.
std::filesystem::path locate_file(const Section& section, InputFiles& files, const Case& problem,
                                  std::string_view key = "file");

/// Fills `model` and `model_settings`.
void read_model(const Section& document, const CustomParts& parts, const CaseReaders& readers,
                CaseDraft& problem);

/// With data.train_rows, replaces a distribution by tables of rows drawn from it.
void draw_rows(const Section& data, CaseDraft& problem);

Energy read_energy(const Section& section, std::size_t parameters);
/// Throws InputError if a schedule fails at some time of the run.
void check_schedules(const Energy& energy, double end);

/// Call it before the other numerical tables are read, which fills in their defaults.
RefineSettings read_refine(const Section& document);

/// Fills `mesh`, and checks the box against the model's potential.
void read_mesh(const Section& section, InputFiles& files, CaseDraft& problem);
/// Along each side of a mesh, unless the case says otherwise.
int usual_cells(int parameters);

/// Fills the method of `scheme` and the keys of the characteristics, once the rest is read.
void read_method(const Section& document, CaseDraft& problem);

/// Fills `scheme`, `field`, `time`, `output` and `checkpoint`.
void read_numerics(const Section& document, CaseDraft& problem);

/// After that: the learning rate, the risk at which to stop, and the observed formulas.
void read_experiment(const Section& document, CaseDraft& problem);

/// 0, the multiples of `interval` before `end`, and `end`.
std::vector<double> interval_times(double interval, double end);

/// 0, those of the increasing `times` that lie before `end`, and `end`.
std::vector<double> times_until(const std::vector<double>& times, double end);

}  // namespace mirrorflow
