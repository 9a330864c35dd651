#include "mirrorflow/session.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "core/communicator.hpp"
#include "core/petsc.hpp"

namespace mirrorflow {
namespace {

/// PETSc's BLAS would otherwise start a thread for every core in every rank.
void keep_to_one_thread() {
  for (const char* wish : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}) {
    if (std::getenv(wish) != nullptr) return;
  }
  // These libraries read the environment before main, so they are told directly, if loaded.
  for (const char* name :
       {"openblas_set_num_threads", "omp_set_num_threads", "MKL_Set_Num_Threads"}) {
    if (void* setter = dlsym(RTLD_DEFAULT, name)) reinterpret_cast<void (*)(int)>(setter)(1);
  }
  if (void* stop_pool = dlsym(RTLD_DEFAULT, "blas_thread_shutdown_")) {
    reinterpret_cast<int (*)()>(stop_pool)();
  }
}

// The user's own settings take precedence over those below, and other MPI libraries ignore them.

/// One node needs no network, the search for which takes longer than a small run.
void do_without_network() {
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "^ofi,openib,uct,usnic", 0);
}

void start_mpi_under_launcher() {
  const char* all = std::getenv("OMPI_COMM_WORLD_SIZE");
  const char* here = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  if (all != nullptr && here != nullptr && std::string_view(all) == here) do_without_network();
  MPI_Init(nullptr, nullptr);
}

void start_mpi_without_launcher() {
  // A run without a launcher needs no daemon, and no scratch folder: all such runs would share one,
  // and one that ends would remove it under another that is starting.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
  do_without_network();
  // Nor does it need a survey of the machine's devices and displays.
  setenv("HWLOC_COMPONENTS", "-linux:pci,-linux:io,-pci,-gl,-opencl", 0);
  // Open MPI 5 makes its scratch folder all the same, in TMPDIR, and never removes it.
  const char* given = std::getenv("TMPDIR");
  const std::string usual = given != nullptr ? given : "/tmp";
  std::string scratch = usual + "/mirrorflow-XXXXXX";
  const bool made = mkdtemp(scratch.data()) != nullptr;
  if (made) setenv("TMPDIR", scratch.c_str(), 1);
  MPI_Init(nullptr, nullptr);
  setenv("TMPDIR", usual.c_str(), 1);
  std::error_code ignored;
  if (made) std::filesystem::remove_all(scratch, ignored);
}

}  // namespace

Session::Session(const std::vector<std::string>& petsc_options)
    : words_{"mirrorflow", "-no_signal_handler", "true"} {
  keep_to_one_thread();
  int mpi_running = 0;
  MPI_Initialized(&mpi_running);
  if (mpi_running == 0) {
    if (std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr) {
      start_mpi_under_launcher();
    } else {
      start_mpi_without_launcher();
    }
    owns_mpi_ = true;
  }
  if (PetscInitializeCalled) return;

  words_.insert(words_.end(), petsc_options.begin(), petsc_options.end());
  for (std::string& word : words_) arguments_.push_back(word.data());
  arguments_.push_back(nullptr);
  int count = static_cast<int>(words_.size());
  char** arguments = arguments_.data();
  // Before the start too, or a bad option would get a stack trace from every rank.
  check(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
  check(PetscInitialize(&count, &arguments, nullptr, nullptr));
  owns_petsc_ = true;
}

Session::~Session() {
  if (owns_petsc_) (void)PetscFinalize();
  if (owns_mpi_) MPI_Finalize();
}

int Session::rank() const { return Communicator::world().rank(); }
int Session::ranks() const { return Communicator::world().size(); }

}  // namespace mirrorflow
