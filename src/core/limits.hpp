// The largest inputs that are accepted. docs/case-file.md lists the same figures.
#pragma once

#include <cstddef>

namespace mirrorflow::limits {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

inline constexpr std::size_t case_file_bytes = 8 * mebibyte;
inline constexpr std::size_t mesh_file_bytes = 256 * mebibyte;
/// Brackets within brackets, and the parts of a dotted key.
inline constexpr int nesting = 16;

/// The coordinates of θ.
inline constexpr std::size_t parameters = 2048;
/// Particles times parameters.
inline constexpr double particle_numbers = 1e9;
inline constexpr long scramblings = 1024;

inline constexpr int fewest_cells = 4;
inline constexpr int cells_a_side = 1 << 20;
inline constexpr double grading = 1e6;
inline constexpr std::size_t frames = 100'000;
/// The steps that a run may still have ahead of it.
inline constexpr double steps = 1e8;

/// The least that may be asked for.
inline constexpr double field_tolerance = 1e-13;
inline constexpr double time_tolerance = 1e-13;

/// The components of a mixture, and the units of a teacher.
inline constexpr std::size_t components = 10'000;
inline constexpr int quadrature_order = 200;
inline constexpr std::size_t quadrature_points = 20'000'000;

/// Of `train`, `compare`, `sweep` and `descend`. docs/case-file.md lists these.
inline constexpr std::size_t width = 10'000'000;
inline constexpr int batch = 1'000'000;
inline constexpr double samples = 1e10;
inline constexpr long seed = 1'000'000'000'000'000;
inline constexpr long history_rows = 10'000'000;
inline constexpr std::size_t compared_ensembles = 100'000;
inline constexpr std::size_t swept_runs = 1'000;
inline constexpr long matrix_entries = 10'000'000;
inline constexpr long iterations = 100'000'000;

inline constexpr std::size_t csv_rows = 20'000'000;
inline constexpr std::size_t csv_columns = 100'000;
inline constexpr std::size_t csv_bytes = 4096 * mebibyte;
inline constexpr std::size_t csv_row_bytes = 4 * mebibyte;

}  // namespace mirrorflow::limits
