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
      "Without root, see docs/install.md.")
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
include(CheckSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${PETSC_INCLUDE_DIRS})
set(CMAKE_REQUIRED_QUIET ON)
foreach(setting PETSC_USE_COMPLEX PETSC_USE_REAL_DOUBLE)
  unset(${setting} CACHE)  # Another PETSc may have been chosen since.
  check_symbol_exists(${setting} petscconf.h ${setting})
endforeach()
unset(CMAKE_REQUIRED_INCLUDES)
if(PETSC_USE_COMPLEX OR NOT PETSC_USE_REAL_DOUBLE)
  # Forget this one, so that the next attempt searches again.
  unset(PETSC_FOUND CACHE)
  message(FATAL_ERROR
    "mirrorflow needs a PETSc with real double-precision scalars, which the one in "
    "${PETSC_PREFIX} does not have. Choose another with PETSC_DIR and PETSC_ARCH, or configure it "
    "--with-scalar-type=real --with-precision=double.")
endif()

find_package(VTK QUIET COMPONENTS CommonCore CommonDataModel IOCore IOXML IOXMLParser IOLegacy)
mirrorflow_require(VTK_FOUND VTK libvtk9-dev)
find_package(Eigen3 QUIET NO_MODULE)
mirrorflow_require(Eigen3_FOUND Eigen libeigen3-dev)
find_package(Boost QUIET CONFIG COMPONENTS program_options)
mirrorflow_require(Boost_FOUND Boost.Program_options libboost-program-options-dev)
find_package(tomlplusplus QUIET)
mirrorflow_require(tomlplusplus_FOUND toml++ libtomlplusplus-dev)
find_package(fmt QUIET)
mirrorflow_require(fmt_FOUND fmt libfmt-dev)
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)
  # From this version on, fmt/core.h declares fmt::format only on request.
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(nlohmann_json QUIET)
mirrorflow_require(nlohmann_json_FOUND nlohmann/json nlohmann-json3-dev)
pkg_check_modules(HWY QUIET IMPORTED_TARGET libhwy)
mirrorflow_require(HWY_FOUND Highway libhwy-dev)
pkg_check_modules(XXHASH QUIET IMPORTED_TARGET libxxhash)
mirrorflow_require(XXHASH_FOUND xxHash libxxhash-dev)
pkg_check_modules(ZLIB QUIET IMPORTED_TARGET zlib)
mirrorflow_require(ZLIB_FOUND zlib zlib1g-dev)
pkg_check_modules(LIBZIP QUIET IMPORTED_TARGET libzip)
mirrorflow_require(LIBZIP_FOUND libzip libzip-dev)
pkg_check_modules(FFTW QUIET IMPORTED_TARGET fftw3)
find_library(FFTW_MPI_LIBRARY fftw3_mpi HINTS ${FFTW_LIBRARY_DIRS})
mirrorflow_require(FFTW_MPI_LIBRARY "FFTW with MPI" libfftw3-mpi-dev)
