#include "run/checkpoint.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <petscviewer.h>
#include <xxhash.h>

#include <bit>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "case/case_file.hpp"
#include "formats/files.hpp"
#include "mesh/global_vector.hpp"

namespace mirrorflow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Snapshot, time, coefficients)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepperState, time, step, step_size, peak_step, rate, peak_rate,
                                   stiffness, change, retaken, linear_iterations, corrected,
                                   snapshots)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, solve_seconds, first_order_steps, warnings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Checkpoint, identity, stepping, clock, frame_times, tally,
                                   checksum)

namespace {

namespace fs = std::filesystem;

constexpr int format = 1;

std::string last_line(const std::string& description) {
  return fmt::format("\n{:016x} {:016x}\n", description.size(),
                     XXH64(description.data(), description.size(), 0));
}

std::size_t mass_bytes(const Mesh& mesh) {
  return sizeof(double) * Block{{}, mesh.partition().cells()}.size();
}

/// A sum over the cells of a hash of each one's place and bits, so the same on any ranks.
std::string checksum_of(const Mesh& mesh, const Plane& masses) {
  std::uint64_t sum = 0;
  const Index first = mesh.block().first;
  for_each(mesh.cells(), [&](int i, int j) {
    const auto bits = std::bit_cast<std::uint64_t>(masses(i, j));
    sum += XXH3_64bits_withSeed(&bits, sizeof bits,
                                (std::uint64_t{1} << 32) * (first[1] + j) + first[0] + i);
  });
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, mesh.ranks().handle());
  return fmt::format("{:016x}", sum);
}

void transfer(const fs::path& path, PetscFileMode mode, const Mesh& mesh, GlobalVector& vector) {
  const bool writing = mode == FILE_MODE_WRITE;
  const auto fault = [&](const char* reason) {
    return RunError(
        fmt::format("cannot {} {}: {}", writing ? "write" : "read", path.string(), reason));
  };
  // A rank that cannot open the file says so here, and not inside a collective call.
  mesh.ranks().agree([&] {
    const Descriptor file(path, writing ? O_WRONLY : O_RDONLY);
    if (file.number() < 0) throw fault(std::strerror(errno));
  });
  // PETSc expands "${...}" in a path, and ROMIO takes what precedes a colon for a kind of file
  // system. So they reach the folder through a descriptor, and never see its name.
  const Descriptor folder(path.parent_path(), O_PATH);
  const std::string name =
      fmt::format("/proc/self/fd/{}/{}", folder.number(), path.filename().string());
  // Closing the file is collective, so after an error the viewer is left open.
  PetscViewer viewer = nullptr;
  check(PetscViewerCreate(mesh.ranks().handle(), &viewer));
  check(PetscViewerSetType(viewer, PETSCVIEWERBINARY));
  check(PetscViewerBinarySetSkipInfo(viewer, PETSC_TRUE));
  check(PetscViewerBinarySetSkipHeader(viewer, PETSC_TRUE));
  check(PetscViewerBinarySetUseMPIIO(viewer, PETSC_TRUE));
  check(PetscViewerFileSetMode(viewer, mode));
  check(PetscViewerFileSetName(viewer, name.c_str()));
  errno = 0;
  try {
    check(writing ? VecView(vector, viewer) : VecLoad(vector, viewer));
    check(PetscViewerDestroy(&viewer));
  } catch (const RunError& failure) {
    // MPI has only a class of error, and the system's reason is plainer.
    const bool plain = errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO;
    throw fault(plain ? std::strerror(errno) : failure.what());
  }
  if (writing) mesh.ranks().agree([&] { sync_file(path); });
}

/// Tries for the room first, so that a full disk shows here, plainly, and not inside a collective
/// write. Not every file system can reserve room.
void reserve(const fs::path& path, std::size_t bytes) {
  const Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (file.number() < 0) fail_to_write(path);
  const int error = fallocate(file.number(), 0, 0, static_cast<off_t>(bytes)) == 0 ? 0 : errno;
  if (error == 0 || error == EOPNOTSUPP) return;
  fs::remove(path);
  errno = error;
  fail_to_write(path);
}

/// The JSON text, or nothing if the last line does not vouch for it.
std::string description_text(const fs::path& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  // A file that cannot be opened may be whole, so it must not pass for a damaged one.
  if (!file) throw RunError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  const auto before_end = [&](std::size_t skip, std::size_t count) {
    std::string text(count, '\0');
    file.seekg(-static_cast<std::streamoff>(skip + count), std::ios::end);
    file.read(text.data(), static_cast<std::streamsize>(count));
    return text;
  };
  const std::string line = before_end(0, last_line("").size());
  const std::size_t length = std::strtoull(line.c_str(), nullptr, 16);
  if (!file || length > std::min<std::size_t>(fs::file_size(path), 1 << 30)) return {};
  std::string text = before_end(line.size(), length);
  return last_line(text) == line ? text : "";
}

}  // namespace

void write_checkpoint(const Solver& solver, Checkpoint description, OutputFolder& folder) {
  const Mesh& mesh = solver.mesh();
  const fs::path path = folder.path() / checkpoint_names[0];
  const fs::path draft = draft_of(path);
  description.checksum = checksum_of(mesh, solver.masses());
  mesh.ranks().on_root([&] { reserve(draft, mass_bytes(mesh)); });
  {
    GlobalVector vector(mesh);
    vector.take(solver.masses());
    transfer(draft, FILE_MODE_WRITE, mesh, vector);
  }
  // MPI's file layers do not all report a failed write.
  if (!read_masses(draft, description, mesh)) {
    throw RunError("cannot write " + draft.string() +
                   ": it does not read back as written, so the disk may be full");
  }
  mesh.ranks().on_root([&] {
    nlohmann::json document = description;
    document["format"] = format;
    document["version"] = MIRRORFLOW_VERSION;
    document["cells"] = mesh.partition().cells();
    document["case"] = to_toml(solver.problem());
    const std::string text = document.dump(1, ' ', false, nlohmann::json::error_handler_t::replace);
    FileWriter file(draft, FileWriter::append);
    file.write(text + last_line(text));
    file.sync();
    if (fs::exists(path)) fs::rename(path, folder.path() / checkpoint_names[1]);
    fs::rename(draft, path);
  });
}

std::optional<Checkpoint> read_description(const fs::path& path, const Communicator& ranks) {
  std::string text;
  ranks.on_root([&] { text = description_text(path); });
  ranks.broadcast(text);
  if (text.empty()) return std::nullopt;
  const auto document = nlohmann::json::parse(text);
  if (document.at("format") > format) {
    throw InputError(
        fmt::format("{} has format {}, and this version of mirrorflow reads format {}: upgrade it",
                    path.string(), document.at("format").dump(), format));
  }
  return document.get<Checkpoint>();
}

std::optional<Plane> read_masses(const fs::path& path, const Checkpoint& description,
                                 const Mesh& mesh) {
  std::error_code error;
  if (mesh.ranks().any(mesh.ranks().is_root() &&
                       (fs::file_size(path, error) < mass_bytes(mesh) || error))) {
    return std::nullopt;
  }
  GlobalVector vector(mesh);
  transfer(path, FILE_MODE_READ, mesh, vector);
  Plane masses = mesh.make_plane();
  vector.give(masses);
  if (checksum_of(mesh, masses) != description.checksum) return std::nullopt;
  return masses;
}

}  // namespace mirrorflow
