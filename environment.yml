# Everything that builds and runs mirrorflow, without root. See docs/cluster.md.
name: mirrorflow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.22
  - ninja
  - pkg-config
  - openmpi
  - petsc >=3.18 *real*
  - fftw * mpi_openmpi_*
  - vtk
  - vtk-io-ffmpeg  # VTK's CMake files name it
  - eigen
  - libboost-devel
  - tomlplusplus
  - fmt
  - nlohmann_json
  - libhwy
  - muparser
  - xxhash
  - gtest
