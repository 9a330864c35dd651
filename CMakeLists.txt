cmake_minimum_required(VERSION 3.22)
# VTK's package configuration needs the C language.
project(mirrorflow VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Finite-volume solver for the mean-field limit of stochastic mirror descent")

option(MIRRORFLOW_TESTS "Build the tests" ON)
option(MIRRORFLOW_CUDA "Build the CUDA back end, which has not yet been run on a card" OFF)
option(MIRRORFLOW_BENCHMARKS "Build the kernel benchmarks" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Fused multiply-adds are written out in the kernels. One that the compiler chose could differ
# between a vector and a leftover lane, and so between rank counts.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-sign-compare;-ffp-contract=off;-fno-math-errno>")
add_link_options(LINKER:--as-needed)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

# What code inside the project sees. Programs that use the library see include/ alone.
add_library(mirrorflow_internal INTERFACE)
target_include_directories(mirrorflow_internal INTERFACE src)
target_compile_definitions(mirrorflow_internal INTERFACE MIRRORFLOW_VERSION="${PROJECT_VERSION}")
target_link_libraries(mirrorflow_internal INTERFACE
  MPI::MPI_CXX fmt::fmt Eigen3::Eigen nlohmann_json::nlohmann_json)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(REMOVE_ITEM library_sources ${program_sources})

add_library(mirrorflow SHARED ${library_sources})
add_library(mirrorflow::mirrorflow ALIAS mirrorflow)
set_target_properties(mirrorflow PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1
  BUILD_RPATH $ORIGIN INSTALL_RPATH $ORIGIN)  # where it finds the CUDA library
target_compile_features(mirrorflow PUBLIC cxx_std_20)
target_include_directories(mirrorflow PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(mirrorflow PRIVATE
  $<BUILD_INTERFACE:mirrorflow_internal> PkgConfig::PETSC PkgConfig::HWY
  PkgConfig::XXHASH ${FFTW_MPI_LIBRARY} PkgConfig::FFTW tomlplusplus::tomlplusplus ${VTK_LIBRARIES}
  PkgConfig::ZLIB PkgConfig::LIBZIP Boost::headers ${CMAKE_DL_LIBS})

add_executable(mirrorflow_program ${program_sources})
set_target_properties(mirrorflow_program PROPERTIES OUTPUT_NAME mirrorflow)
target_link_libraries(mirrorflow_program PRIVATE
  mirrorflow mirrorflow_internal Boost::program_options)

include(cmake/Cuda.cmake)
include(cmake/Install.cmake)

if(MIRRORFLOW_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(MIRRORFLOW_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
