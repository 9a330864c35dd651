# Finds every system library. A missing one is named, with the command that installs it.

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/debian-packages.txt MIRRORFLOW_DEBIAN_PACKAGES)
list(JOIN MIRRORFLOW_DEBIAN_PACKAGES " " MIRRORFLOW_DEBIAN_PACKAGES)

function(mirrorflow_require found library package)
  if(NOT ${found})
    message(FATAL_ERROR
      "mirrorflow needs ${library}, which was not found. On Debian or Ubuntu:\n"
      "  sudo apt-get install ${package}\n"
      "or, for all that the solver needs:\n"
      "  sudo apt-get install ${MIRRORFLOW_DEBIAN_PACKAGES}\n"
      "Without root, see docs/cluster.md.")
  endif()
endfunction()

find_package(PkgConfig QUIET)
mirrorflow_require(PKG_CONFIG_FOUND pkg-config pkg-config)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS C CXX)
mirrorflow_require(MPI_CXX_FOUND MPI "libopenmpi-dev openmpi-bin")

if(DEFINED ENV{PETSC_DIR})
  set(ENV{PKG_CONFIG_PATH} "$ENV{PETSC_DIR}/$ENV{PETSC_ARCH}/lib/pkgconfig:$ENV{PKG_CONFIG_PATH}")
endif()
pkg_check_modules(PETSC QUIET IMPORTED_TARGET PETSc>=3.18)
mirrorflow_require(PETSC_FOUND "PETSc 3.18 or later" libpetsc-real-dev)

find_package(VTK QUIET COMPONENTS CommonCore CommonDataModel IOXML IOXMLParser IOLegacy)
mirrorflow_require(VTK_FOUND VTK libvtk9-dev)
find_package(Eigen3 QUIET NO_MODULE)
mirrorflow_require(Eigen3_FOUND Eigen libeigen3-dev)
find_package(Boost QUIET CONFIG COMPONENTS program_options)
mirrorflow_require(Boost_FOUND Boost.Program_options libboost-program-options-dev)
find_package(tomlplusplus QUIET)
mirrorflow_require(tomlplusplus_FOUND toml++ libtomlplusplus-dev)
find_package(fmt QUIET)
mirrorflow_require(fmt_FOUND fmt libfmt-dev)
find_package(nlohmann_json QUIET)
mirrorflow_require(nlohmann_json_FOUND nlohmann/json nlohmann-json3-dev)
pkg_check_modules(HWY QUIET IMPORTED_TARGET libhwy)
mirrorflow_require(HWY_FOUND Highway libhwy-dev)
pkg_check_modules(MUPARSER QUIET IMPORTED_TARGET muparser)
mirrorflow_require(MUPARSER_FOUND muParser libmuparser-dev)
pkg_check_modules(XXHASH QUIET IMPORTED_TARGET libxxhash)
mirrorflow_require(XXHASH_FOUND xxHash libxxhash-dev)
pkg_check_modules(FFTW QUIET IMPORTED_TARGET fftw3)
find_library(FFTW_MPI_LIBRARY fftw3_mpi HINTS ${FFTW_LIBRARY_DIRS})
mirrorflow_require(FFTW_MPI_LIBRARY "FFTW with MPI" libfftw3-mpi-dev)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
mirrorflow_require(RANDOM123_INCLUDE_DIR Random123 librandom123-dev)
find_library(CSV_LIBRARY csv)
find_path(CSV_INCLUDE_DIR csv.h)
mirrorflow_require(CSV_LIBRARY libcsv libcsv-dev)
mirrorflow_require(CSV_INCLUDE_DIR libcsv libcsv-dev)
add_library(libcsv::libcsv UNKNOWN IMPORTED)
set_target_properties(libcsv::libcsv PROPERTIES
  IMPORTED_LOCATION ${CSV_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${CSV_INCLUDE_DIR})
